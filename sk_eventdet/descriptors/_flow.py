"""Dense optical flow: coarse-to-fine Lucas-Kanade on contrast-normalised pictures."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import kernel

Plane = NDArray[np.float32]  # (height, width)
Field = NDArray[np.float32]  # (2, height, width): the x and the y components

COARSEST_SIDE = 12
DETAIL_WINDOW = (7, 7)
NOISE_LEVEL = 3.0  # Grey levels. Detail fainter than this is not amplified.
MATCH_WINDOW = (5, 5)
ITERATIONS = 2
COARSEST_ITERATIONS = 4  # That level starts from rest.
DAMPING = 0.01  # Where a window has less squared gradient than this, the earlier estimate wins.


def build_pyramid(frame: NDArray[np.uint8], n_skipped: int) -> list[Plane]:
    """Return a frame's detail at halving sizes, finest first, after ``n_skipped`` halvings."""
    level = frame.astype(np.float32)
    for _ in range(n_skipped):
        level = halve(level)
    levels = [level]
    while min(levels[-1].shape) >= 2 * COARSEST_SIDE:
        levels.append(halve(levels[-1]))
    return [_normalise_contrast(level) for level in levels]


def estimate_flow(before: list[Plane], after: list[Plane]) -> Field:
    """Return how far each pixel of the finest level moves, in that level's pixels."""
    flow = np.zeros((2, *before[-1].shape), np.float32)
    for first, second in zip(reversed(before), reversed(after), strict=True):
        if flow.shape[1:] != first.shape:
            flow = 2 * np.stack([cv2.pyrUp(part, dstsize=first.shape[::-1]) for part in flow])
        _refine(flow, first, second, COARSEST_ITERATIONS if first is before[-1] else ITERATIONS)
    return flow


def halve(plane: Plane) -> Plane:
    """Smooth a plane and keep every second row and column."""
    return np.asarray(cv2.pyrDown(plane), np.float32)


def local_mean(plane: Plane, window: tuple[int, int]) -> Plane:
    """Average a plane over a window around each pixel."""
    return np.asarray(cv2.blur(plane, window), np.float32)


def warp(plane: Plane, flow: Field, outside: Plane) -> Plane:
    """Sample a plane where the flow leads, taking ``outside`` where it leaves the picture."""
    warped, method = outside.copy(), cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    cv2.remap(plane, flow[0], flow[1], method, dst=warped, borderMode=cv2.BORDER_TRANSPARENT)
    return warped


@kernel
def gradient(plane: Plane) -> Field:
    """Return the differences between each pixel's two neighbours along x and y; 0 at the edge."""
    height, width = plane.shape
    field = np.zeros((2, height, width), np.float32)
    for row in range(height - 2):
        for column in range(width - 2):
            field[0, row + 1, column + 1] = plane[row + 1, column + 2] - plane[row + 1, column]
            field[1, row + 1, column + 1] = plane[row + 2, column + 1] - plane[row, column + 1]
    return field


def _normalise_contrast(level: Plane) -> Plane:
    """Remove local brightness and contrast, so that lighting and hard edges do not steer flow."""
    detail = level - local_mean(level, DETAIL_WINDOW)
    return detail / np.sqrt(local_mean(detail * detail, DETAIL_WINDOW) + NOISE_LEVEL**2)


def _refine(flow: Field, first: Plane, second: Plane, n_iterations: int) -> None:
    """Improve a flow in place, by least squares over the window around each pixel."""
    slope = gradient(first)
    slope *= 0.5
    pairs = [(0, 0), (0, 1), (1, 1)]
    xx, xy, yy = (local_mean(slope[i] * slope[j], MATCH_WINDOW) for i, j in pairs)
    for _ in range(n_iterations):
        pull = _pull(slope, flow, first, warp(second, flow, first))
        pull_x, pull_y = (local_mean(part, MATCH_WINDOW) for part in pull)
        _solve(flow, xx, xy, yy, pull_x, pull_y, np.float32(DAMPING))
    for part in flow:
        part[:] = cv2.medianBlur(part, 5)


@kernel
def _pull(slope: Field, flow: Field, first: Plane, warped: Plane) -> Field:
    """Return each pixel's term in the right-hand side, linearised about its own flow."""
    pull = np.empty(flow.shape, np.float32)
    for row in range(first.shape[0]):
        for column in range(first.shape[1]):
            slope_x, slope_y = slope[0, row, column], slope[1, row, column]
            change = first[row, column] - warped[row, column]
            change += slope_x * flow[0, row, column] + slope_y * flow[1, row, column]
            pull[0, row, column] = slope_x * change
            pull[1, row, column] = slope_y * change
    return pull


@kernel
def _solve(
    flow: Field, xx: Plane, xy: Plane, yy: Plane, pull_x: Plane, pull_y: Plane, damping: np.float32
) -> None:
    """Solve each pixel's damped 2x2 normal equations."""
    for row in range(xx.shape[0]):
        flow_x, flow_y = flow[0, row], flow[1, row]
        for column in range(xx.shape[1]):
            a, b, c = xx[row, column] + damping, xy[row, column], yy[row, column] + damping
            along_x = pull_x[row, column] + damping * flow_x[column]
            along_y = pull_y[row, column] + damping * flow_y[column]
            inverse = np.float32(1) / (a * c - b * b)
            flow_x[column] = (c * along_x - b * along_y) * inverse
            flow_y[column] = (a * along_y - b * along_x) * inverse
