import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from sk_eventdet.encoding._kmeans import fit_kmeans, nearest_centres


@settings(max_examples=25)
@given(st.integers(0, 1200), st.integers(1, 40), st.integers(1, 9), st.sampled_from([0, 1e4]))
def test_nearest_centres_are_nearest(n_rows, n_centres, n_features, offset):
    rng = np.random.default_rng(0)
    X, centres = (np.float32(rng.normal(offset, size=(n, n_features))) for n in (n_rows, n_centres))
    distances = cdist(X, centres, "sqeuclidean")
    chosen = distances[np.arange(n_rows), nearest_centres(X, centres)]
    assert_allclose(chosen, distances.min(axis=1), atol=1e-5)


@pytest.mark.parametrize("deviation", [0.3, 10])
def test_inertia_is_within_two_percent_of_sklearn(deviation):
    X, _ = make_blobs(10_000, 16, centers=30, cluster_std=deviation, random_state=0)
    inertia = cdist(X, fit_kmeans(X, 30, random_state=0), "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.02 * KMeans(30, random_state=0).fit(X).inertia_


def test_few_distinct_rows_all_become_centres():
    distinct = np.float32([[0, 0], [1, 5], [7, 2]])
    centres = fit_kmeans(np.repeat(distinct, 4, axis=0), 5, random_state=0)
    assert_allclose(np.unique(centres, axis=0), distinct)


def test_half_precision_is_never_converted_whole():
    X = np.tile(np.float16([[0] * 32, [300] * 32]), (100_000, 1))
    fit_kmeans(X[:2], 2, random_state=0)  # Compiling takes memory of its own.
    tracemalloc.start()
    centres = fit_kmeans(X, 2, random_state=0)
    labels = nearest_centres(X, centres)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(centres[labels[:2]], X[:2])


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match=r"5 clusters .* got 4"):
        fit_kmeans(np.eye(4), 5, random_state=0)
