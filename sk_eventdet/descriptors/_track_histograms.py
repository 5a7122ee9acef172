"""Orientation histograms of the picture and the flow, and their sums around tracked points."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel
from ._planes import HALF, Field, gradient

CELL_PIXELS = 4  # Histograms are kept per square of this side, and patches snap to those squares.
N_ORIENTATIONS = 8
N_QUADRANTS = 4
N_TIME_CELLS = 3
MIN_SPEED = 0.4  # Slower flow goes to HOF's ninth bin.
EPSILON = 0.05

# Where each histogram lies among a square's bins.
HOG, MBH_X, MBH_Y, HOF, RESTING, N_BINS = 0, 8, 16, 24, 32, 33
# Each part's first bin, its number of histograms, and their length.
PART_BINS = {
    "hog": (HOG, 1, N_ORIENTATIONS),
    "hof": (HOF, 1, N_ORIENTATIONS + 1),
    "mbh": (MBH_X, 2, N_ORIENTATIONS),
}

Squares = NDArray[np.float32]  # (rows + 1, N_BINS, columns + 1)
Integral = NDArray[np.float32]  # (columns + 1, rows + 1, N_BINS)
Sums = NDArray[np.float32]  # (n_tracks, N_TIME_CELLS, N_QUADRANTS, N_BINS)


def integral_histogram(pixels: NDArray[np.uint8], velocity: Field, step_pixels: int) -> Integral:
    """Return, for each corner of the squares, the histograms of all that is above and left of it.

    ``velocity`` has one value per ``step_pixels`` of the picture. Sums are per pixel of the
    picture, so they do not depend on that step.
    """
    squares = _bin_squares(pixels, velocity, step_pixels)
    n_rows, _, n_columns = squares.shape
    # Sum down the rows and then, transposed, along the columns: both run over long vectors.
    _accumulate(squares.reshape(n_rows, -1))
    by_column = np.asarray(cv2.transpose(squares.reshape(-1, n_columns)), np.float32)
    _accumulate(by_column)
    return by_column.reshape(n_columns, n_rows, N_BINS)


def finish_part(sums: Sums, name: str, steps_per_cell: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Average one part over each time cell, and return it times 255 with a row per track."""
    return _mean_bytes(sums, *PART_BINS[name], steps_per_cell).reshape(len(sums), -1)


@kernel
def add_patches(
    integral: Integral,
    points: NDArray[np.float32],
    patch_pixels: NDArray[np.float32],
    shares: NDArray[np.int64],
    sums: Sums,
) -> None:
    """Add the root-normalised histograms around each point to its track's time cells.

    Time cell ``t`` receives them ``shares[t]`` times. A patch slides inward at the picture's edge.
    """
    n_columns, n_rows = integral.shape[0] - 1, integral.shape[1] - 1
    patch = np.empty((N_QUADRANTS, N_BINS), np.float32)
    totals = np.empty(N_BINS, np.float32)
    for track in range(len(points)):
        left, width = _place_patch(points[track, 0], patch_pixels[track], n_columns)
        top, height = _place_patch(points[track, 1], patch_pixels[track], n_rows)
        for quadrant in range(N_QUADRANTS):
            x, y = left + quadrant // 2 * width, top + quadrant % 2 * height
            for b in range(N_BINS):
                lower = integral[x + width, y + height, b] - integral[x, y + height, b]
                upper = integral[x + width, y, b] - integral[x, y, b]
                patch[quadrant, b] = max(lower - upper, np.float32(0)) + np.float32(EPSILON)
        for start, stop in ((HOG, MBH_X), (MBH_X, MBH_Y), (MBH_Y, HOF), (HOF, N_BINS)):
            total = np.float32(0)
            for b in range(start, stop):
                total += patch[0, b] + patch[1, b] + patch[2, b] + patch[3, b]
            for b in range(start, stop):
                totals[b] = total
        for cell in range(N_TIME_CELLS):
            share = np.float32(shares[cell])
            if share > 0:
                for quadrant in range(N_QUADRANTS):
                    for b in range(N_BINS):
                        root = np.sqrt(patch[quadrant, b] / totals[b])
                        sums[track, cell, quadrant, b] += share * root


@inlined
def _place_patch(centre: float, patch_pixels: float, n_squares: int) -> tuple[int, int]:
    """Return a patch's first square along one axis, and half its side in squares."""
    half = min(int(patch_pixels / (2 * CELL_PIXELS) + 0.5), n_squares // 2)
    return min(max(int(centre / CELL_PIXELS + 0.5) - half, 0), n_squares - 2 * half), half


@kernel
def _mean_bytes(
    sums: Sums, first_bin: int, n_histograms: int, length: int, steps_per_cell: NDArray[np.int64]
) -> NDArray[np.uint8]:
    means = np.empty((len(sums), n_histograms, N_TIME_CELLS, N_QUADRANTS, length), np.uint8)
    for track in range(len(sums)):
        for histogram in range(n_histograms):
            for cell in range(N_TIME_CELLS):
                scale = np.float32(255 / steps_per_cell[cell])
                for quadrant in range(N_QUADRANTS):
                    for b in range(length):
                        place = np.uintp(first_bin + histogram * length + b)
                        mean = sums[track, cell, quadrant, place] * scale
                        means[track, histogram, cell, quadrant, b] = np.int32(mean + HALF)
    return means


@kernel
def _bin_squares(pixels: NDArray[np.uint8], velocity: Field, step_pixels: int) -> Squares:
    """Return the histograms of each square, after a row and a column of zeros."""
    n_rows, n_columns = pixels.shape[0] // CELL_PIXELS, pixels.shape[1] // CELL_PIXELS
    squares = np.zeros((n_rows + 1, N_BINS, n_columns + 1), np.float32)
    side, area = CELL_PIXELS // step_pixels, float(step_pixels**2)
    for field, field_side, weight, first_bin in (
        (gradient(pixels), CELL_PIXELS, 1.0, HOG),
        (gradient(velocity[0]), side, area / step_pixels, MBH_X),
        (gradient(velocity[1]), side, area / step_pixels, MBH_Y),
        (_count_resting(velocity, side, squares), side, area, HOF),
    ):
        _bin_orientations(field, field_side, weight, squares, first_bin)
    return squares


@kernel
def _bin_orientations(
    field: Field, side: int, weight: float, squares: Squares, first_bin: int
) -> None:
    """Sum a vector field over squares, into eight directions 45 degrees apart.

    Each vector is written as the sum of its two nearest directions. That is nearly the usual
    linear vote by angle, but needs no arctangent and no branch, so the loop vectorises.
    """
    n_rows, n_columns = squares.shape[0] - 1, squares.shape[2] - 1
    zero, root2 = np.float32(0), np.float32(2**0.5)
    votes = np.empty((N_ORIENTATIONS, n_columns * side), np.float32)
    for square_row in range(n_rows):
        votes[:] = 0
        for row in range(square_row * side, (square_row + 1) * side):
            for column in range(n_columns * side):
                x, y = field[0, row, column], field[1, row, column]
                votes[0, column] += max(x - abs(y), zero)
                votes[1, column] += max(min(x, y), zero) * root2
                votes[2, column] += max(y - abs(x), zero)
                votes[3, column] += max(min(-x, y), zero) * root2
                votes[4, column] += max(-x - abs(y), zero)
                votes[5, column] += max(min(-x, -y), zero) * root2
                votes[6, column] += max(-y - abs(x), zero)
                votes[7, column] += max(min(x, -y), zero) * root2
        for b in range(N_ORIENTATIONS):
            _pool(votes[b], side, np.float32(weight), squares[square_row + 1, first_bin + b, 1:])


@kernel
def _count_resting(velocity: Field, side: int, squares: Squares) -> Field:
    """Fill HOF's ninth bin with the pixels that barely move, and return the flow without them."""
    n_rows, n_columns = squares.shape[0] - 1, squares.shape[2] - 1
    zero, area = np.float32(0), np.float32((CELL_PIXELS / side) ** 2)
    fast = np.empty_like(velocity)
    for square_row in range(n_rows):
        n_resting = np.zeros(n_columns * side, np.float32)
        for row in range(square_row * side, (square_row + 1) * side):
            for column in range(n_columns * side):
                x, y = velocity[0, row, column], velocity[1, row, column]
                rests = x * x + y * y <= np.float32(MIN_SPEED**2)
                n_resting[column] += np.float32(rests)
                fast[0, row, column] = zero if rests else x
                fast[1, row, column] = zero if rests else y
        _pool(n_resting, side, area, squares[square_row + 1, RESTING, 1:])
    return fast


@inlined
def _pool(
    values: NDArray[np.float32], side: int, weight: np.float32, pooled: NDArray[np.float32]
) -> None:
    """Sum runs of 4, 2 or 1 values. Spelled out, since only constant strides vectorise."""
    if side == 4:
        for i in range(len(pooled)):
            pair = values[4 * i] + values[4 * i + 1]
            pooled[i] = weight * (pair + values[4 * i + 2] + values[4 * i + 3])
    elif side == 2:
        for i in range(len(pooled)):
            pooled[i] = weight * (values[2 * i] + values[2 * i + 1])
    else:
        for i in range(len(pooled)):
            pooled[i] = weight * values[i]


@kernel
def _accumulate(table: NDArray[np.float32]) -> None:
    for row in range(len(table) - 1):
        above, below = table[row], table[row + 1]
        for i in range(len(below)):
            below[i] += above[i]
