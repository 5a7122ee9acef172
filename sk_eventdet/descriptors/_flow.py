"""Dense optical flow: coarse-to-fine Lucas-Kanade on contrast-normalised pictures."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel
from ._planes import HALF, Field, Plane, gradient, mean_5x5, mean_7x7, warp

COARSEST_SIDE = 12
NOISE_LEVEL = np.float32(3)  # Grey levels. Detail fainter than this is not amplified.
ITERATIONS = 2
COARSEST_ITERATIONS = 4  # That level starts from rest.
# Where a window has less squared gradient than this, the earlier estimate wins.
DAMPING = np.float32(0.01)
MEDIAN_SIDE = 5


def build_pyramid(frame: NDArray[np.uint8], n_skipped: int) -> list[Plane]:
    """Return a frame's detail at halving sizes, finest first, after ``n_skipped`` halvings."""
    levels = [frame.astype(np.float32)]
    while len(levels) <= n_skipped or min(levels[-1].shape) >= 2 * COARSEST_SIDE:
        levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.float32))
    return [_normalise_contrast(level) for level in levels[n_skipped:]]


def estimate_flow(before: list[Plane], after: list[Plane]) -> Field:
    """Return how far each pixel of the finest level moves, in that level's pixels."""
    flow = np.zeros((2, *before[-1].shape), np.float32)
    for first, second in zip(reversed(before), reversed(after), strict=True):
        guess, n_iterations = flow, COARSEST_ITERATIONS
        if first is not before[-1]:
            guess, n_iterations = np.empty((2, *first.shape), np.float32), ITERATIONS
            for coarse, fine in zip(2 * flow, guess, strict=True):
                cv2.pyrUp(coarse, fine, first.shape[::-1])
        _refine(guess, first, second, n_iterations)
        flow = np.empty_like(guess)
        for rough, smooth in zip(guess, flow, strict=True):
            cv2.medianBlur(rough, MEDIAN_SIDE, smooth)
    return flow


@kernel
def _normalise_contrast(level: Plane) -> Plane:
    """Remove local brightness and contrast, so that lighting and hard edges do not steer flow."""
    height, width = level.shape
    detail, squares = mean_7x7(level), np.empty((height, width), np.float32)
    for row in range(height):
        for column in range(width):
            detail[row, column] = level[row, column] - detail[row, column]
            squares[row, column] = detail[row, column] * detail[row, column]
    variance = mean_7x7(squares)
    for row in range(height):
        for column in range(width):
            detail[row, column] /= np.sqrt(variance[row, column] + NOISE_LEVEL * NOISE_LEVEL)
    return detail


@kernel
def _refine(flow: Field, first: Plane, second: Plane, n_iterations: int) -> None:
    """Improve a flow in place, by least squares over the window around each pixel."""
    span = gradient(first)
    xx, xy, yy = _mean_slopes(span, 0, 0), _mean_slopes(span, 0, 1), _mean_slopes(span, 1, 1)
    for _ in range(n_iterations):
        pull = _pull(span, flow, first, warp(second, flow, first))
        _solve(flow, xx, xy, yy, mean_5x5(pull[0]), mean_5x5(pull[1]))


@inlined
def _mean_slopes(span: Field, i: int, j: int) -> Plane:
    """Return one entry of the structure tensor. A slope is half of the ``span`` of two pixels."""
    product = np.empty(span.shape[1:], np.float32)
    for row in range(span.shape[1]):
        for column in range(span.shape[2]):
            product[row, column] = HALF * span[i, row, column] * HALF * span[j, row, column]
    return mean_5x5(product)


@inlined
def _pull(span: Field, flow: Field, first: Plane, warped: Plane) -> Field:
    """Return each pixel's term in the right-hand side, linearised about its own flow."""
    pull = np.empty(flow.shape, np.float32)
    for row in range(first.shape[0]):
        for column in range(first.shape[1]):
            slope_x, slope_y = HALF * span[0, row, column], HALF * span[1, row, column]
            change = first[row, column] - warped[row, column]
            change += slope_x * flow[0, row, column] + slope_y * flow[1, row, column]
            pull[0, row, column] = slope_x * change
            pull[1, row, column] = slope_y * change
    return pull


@inlined
def _solve(flow: Field, xx: Plane, xy: Plane, yy: Plane, pull_x: Plane, pull_y: Plane) -> None:
    """Solve each pixel's damped 2x2 normal equations."""
    for row in range(xx.shape[0]):
        flow_x, flow_y = flow[0, row], flow[1, row]
        for column in range(xx.shape[1]):
            a, b, c = xx[row, column] + DAMPING, xy[row, column], yy[row, column] + DAMPING
            along_x = pull_x[row, column] + DAMPING * flow_x[column]
            along_y = pull_y[row, column] + DAMPING * flow_y[column]
            inverse = np.float32(1) / (a * c - b * b)
            flow_x[column] = (c * along_x - b * along_y) * inverse
            flow_y[column] = (a * along_y - b * along_x) * inverse
