"""Harris-Laplace interest points (Mikolajczyk and Schmid, 2004), in OpenCV's keypoint form."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import kernel

Image = NDArray[Any]

# The same ladder of scales as OpenCV's SIFT, which describes the points.
BASE_SIGMA = 1.6
LAYERS_PER_OCTAVE = 3
MIN_OCTAVE_PIXELS = 16
CAMERA_SIGMA = 0.5
DERIVATIVE_SHARE = 0.7  # Of the scale over which gradients are pooled.

# The defaults of van de Sande's ColorDescriptor, for intensities in [0, 1].
HARRIS_K = 0.06
MIN_CORNERNESS = 1e-9
MIN_LAPLACIAN = 0.03

N_DIRECTIONS = 36
DIRECTION_WINDOW = 1.5  # In units of the point's scale.


def harris_laplace(grey: NDArray[np.uint8]) -> list[cv2.KeyPoint]:
    """Find the corners at whose scale the Laplacian peaks, each with its main direction."""
    keypoints = []
    for octave, (image, blur) in enumerate(_octaves(grey)):
        layers = range(-1, LAYERS_PER_OCTAVE + 1)
        sigmas = {layer: BASE_SIGMA * 2 ** (layer / LAYERS_PER_OCTAVE) for layer in layers}
        laplacians = {
            layer: sigma**2 * np.abs(cv2.Laplacian(_smooth(image, blur, sigma), cv2.CV_32F))
            for layer, sigma in sigmas.items()
        }
        for layer in range(LAYERS_PER_OCTAVE):
            sigma = sigmas[layer]
            dx, dy = _scaled_gradients(image, blur, DERIVATIVE_SHARE * sigma)
            rival = np.maximum(laplacians[layer - 1], laplacians[layer + 1])
            at_own_scale = laplacians[layer] > np.maximum(rival, MIN_LAPLACIAN)
            ys, xs = np.nonzero(_corners(dx, dy, sigma) & at_own_scale)
            angles = _main_directions(*cv2.cartToPolar(dx, dy), xs, ys, DIRECTION_WINDOW * sigma)
            zoom, packed_octave = 2.0**octave, octave | layer << 8
            keypoints += [
                cv2.KeyPoint(x * zoom, y * zoom, 2 * sigma * zoom, angle, 0, packed_octave)
                for x, y, angle in zip(xs, ys, angles, strict=True)
            ]
    return keypoints


def _octaves(grey: NDArray[np.uint8]) -> Iterator[tuple[Image, float]]:
    """Yield the image at ever half the size, with the blur that it carries."""
    image: Image = grey.astype(np.float32) / 255
    blur = CAMERA_SIGMA
    while min(image.shape) >= MIN_OCTAVE_PIXELS:
        yield image, blur
        image, blur = _smooth(image, blur, BASE_SIGMA)[::2, ::2], BASE_SIGMA / 2


def _smooth(image: Image, blur: float, sigma: float) -> Image:
    """Raise an image's blur to ``sigma``."""
    return cv2.GaussianBlur(image, (0, 0), math.sqrt(sigma**2 - blur**2))


def _scaled_gradients(image: Image, blur: float, sigma: float) -> tuple[Image, Image]:
    """Return derivatives at a scale, multiplied by it so that all scales compare."""
    smooth = _smooth(image, blur, sigma)
    return (
        cv2.Sobel(smooth, cv2.CV_32F, 1, 0, ksize=1, scale=sigma / 2),
        cv2.Sobel(smooth, cv2.CV_32F, 0, 1, ksize=1, scale=sigma / 2),
    )


def _corners(dx: Image, dy: Image, sigma: float) -> NDArray[np.bool_]:
    """Mark the local maxima of Harris's measure, but for those that the border mirrors."""
    xx, xy, yy = (cv2.GaussianBlur(a, (0, 0), sigma) for a in (dx * dx, dx * dy, dy * dy))
    cornerness = xx * yy - xy * xy - HARRIS_K * (xx + yy) ** 2
    highest_nearby = cv2.dilate(cornerness, np.ones((3, 3), dtype=np.uint8))
    corners = (cornerness >= highest_nearby) & (cornerness > MIN_CORNERNESS)
    corners[[0, -1], :] = corners[:, [0, -1]] = False
    return corners


@kernel
def _main_directions(
    magnitudes: Image, angles: Image, xs: NDArray[np.intp], ys: NDArray[np.intp], sigma: float
) -> NDArray[np.float64]:
    """Return the commonest gradient direction around each point, in degrees."""
    height, width = magnitudes.shape
    radius = round(3 * sigma)
    directions = np.empty(len(xs))
    votes = np.empty(N_DIRECTIONS)
    for i in range(len(xs)):
        votes[:] = 0
        for y in range(max(ys[i] - radius, 0), min(ys[i] + radius + 1, height)):
            for x in range(max(xs[i] - radius, 0), min(xs[i] + radius + 1, width)):
                nearness = math.exp(-((x - xs[i]) ** 2 + (y - ys[i]) ** 2) / (2 * sigma**2))
                nearest = round(angles[y, x] * N_DIRECTIONS / (2 * math.pi))
                for offset in range(-2, 3):  # A triangle smooths the histogram.
                    share = (3 - abs(offset)) * nearness
                    votes[(nearest + offset) % N_DIRECTIONS] += share * magnitudes[y, x]
        directions[i] = votes.argmax() * 360 / N_DIRECTIONS
    return directions
