import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sk_eventdet.descriptors._planes import mean_5x5, mean_7x7, warp

SHAPES = st.tuples(st.integers(8, 40), st.integers(8, 40))


@given(SHAPES, st.integers(0, 9))
def test_means_match_opencv_up_to_the_edges(shape, seed):
    plane = np.random.default_rng(seed).random(shape, np.float32)
    np.testing.assert_allclose(mean_5x5(plane), cv2.blur(plane, (5, 5)), atol=1e-6)
    np.testing.assert_allclose(mean_7x7(plane), cv2.blur(plane, (7, 7)), atol=1e-6)


@given(SHAPES, st.sampled_from([0, 0.3, 3, 1e12]))
def test_warping_matches_scipy_and_falls_back_outside_the_picture(shape, reach):
    rng = np.random.default_rng(0)
    plane, outside = rng.random((2, *shape), np.float32)
    flow = (reach * rng.normal(size=(2, *shape))).astype(np.float32)
    places = np.indices(shape, np.float32) + flow[::-1]
    expected = ndimage.map_coordinates(plane, places, order=1, cval=np.nan)
    expected = np.where(np.isnan(expected), outside, expected)
    np.testing.assert_allclose(warp(plane, flow, outside), expected, atol=1e-5)
