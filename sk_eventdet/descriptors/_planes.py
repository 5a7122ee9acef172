"""Filters on small float pictures, as kernels that other kernels can call.

A step of flow needs about a hundred of them. Called one by one from Python, each hands over the
GIL, and a second thread then spends more time waiting for it than working.
"""

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

Plane = NDArray[np.float32]  # (height, width)
Field = NDArray[np.float32]  # (2, height, width): the x and the y components

HALF = np.float32(0.5)
OUTSIDE = np.float32(-1)
NEXT = np.uintp(1)


@kernel
def gradient(plane: Plane | NDArray[np.uint8]) -> Field:
    """Return the differences between each pixel's two neighbours along x and y; 0 at the edge."""
    height, width = plane.shape
    field = np.zeros((2, height, width), np.float32)
    for row in range(height - 2):
        for column in range(width - 2):
            left, right = plane[row + 1, column], plane[row + 1, column + 2]
            above, below = plane[row, column + 1], plane[row + 2, column + 1]
            field[0, row + 1, column + 1] = np.float32(right) - np.float32(left)
            field[1, row + 1, column + 1] = np.float32(below) - np.float32(above)
    return field


@kernel
def warp(plane: Plane, flow: Field, outside: Plane) -> Plane:
    """Sample a plane where the flow leads, taking ``outside`` where it leaves the picture."""
    (height, width), pixels = plane.shape, plane.reshape(-1)
    zero, right, bottom = np.float32(0), np.float32(width - 1), np.float32(height - 1)
    warped, corners = np.empty((height, width), np.float32), np.empty(width, np.uint32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(height):
        # Three loops, so that the first and the last vectorise. The scattered reads do not.
        for column in range(width):
            x = np.float32(np.int32(column)) + flow[0, row, column]
            y = np.float32(row) + flow[1, row, column]
            is_inside = (zero <= x) & (x <= right) & (zero <= y) & (y <= bottom)
            x, y = (x, y) if is_inside else (zero, zero)
            left = min(np.int32(x), np.int32(width - 2))
            top = min(np.int32(y), np.int32(height - 2))
            corners[column] = top * width + left
            across[column] = x - np.float32(left) if is_inside else OUTSIDE
            down[column] = y - np.float32(top)
        for column in range(width):
            above, below = np.uintp(corners[column]), np.uintp(corners[column] + width)
            upper = pixels[above] + across[column] * (pixels[above + NEXT] - pixels[above])
            lower = pixels[below] + across[column] * (pixels[below + NEXT] - pixels[below])
            warped[row, column] = upper + down[column] * (lower - upper)
        for column in range(width):
            if across[column] == OUTSIDE:
                warped[row, column] = outside[row, column]
    return warped


@kernel
def mean_5x5(plane: Plane) -> Plane:
    """Average a plane around each pixel. It is mirrored at its edges."""
    return _box_mean(plane, 2)


@kernel
def mean_7x7(plane: Plane) -> Plane:
    """Average a plane around each pixel. It is mirrored at its edges."""
    return _box_mean(plane, 3)


@inlined
def _box_mean(plane: Plane, radius: int) -> Plane:
    """The loops vectorise only where the radius is a constant."""
    (height, width), side = plane.shape, 2 * radius + 1
    mean, sums = np.empty((height, width), np.float32), np.empty(width + side - 1, np.float32)
    for row in range(height):
        for column in range(width):
            total = np.float32(0)
            for k in range(side):
                mirrored = height - 1 - abs(height - 1 - abs(row + k - radius))
                total += plane[np.uintp(mirrored), column]
            sums[np.uintp(radius + column)] = total
        for k in range(1, radius + 1):
            sums[radius - k] = sums[radius + k]
            sums[radius + width - 1 + k] = sums[radius + width - 1 - k]
        for column in range(width):
            total = np.float32(0)
            for k in range(side):
                total += sums[np.uintp(column + k)]
            mean[row, column] = total * np.float32(1 / side**2)
    return mean
