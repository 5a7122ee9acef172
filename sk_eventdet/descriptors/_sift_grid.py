"""Upright SIFT descriptors on a regular grid, at several scales."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

N_CELLS = 4  # Along each side of a patch.
N_ORIENTATIONS = 8
N_VALUES = N_CELLS * N_CELLS * N_ORIENTATIONS
SCALE_STEP = math.sqrt(2)
BLUR_PER_CELL = 1 / 6
WINDOW_SIGMA_CELLS = 2.0
MAX_SHARE = np.float32(0.2)  # Of a descriptor's length, so that no single edge dominates it.
BYTE_LENGTH = np.float32(512)  # The length of a descriptor in bytes, as in OpenCV.

_CELL_OFFSETS = np.arange(N_CELLS) - (N_CELLS - 1) / 2
_TAPER = np.exp(-0.5 * (_CELL_OFFSETS / WINDOW_SIGMA_CELLS) ** 2)
# A Gaussian weight for each value, which sums to one over the cells.
WINDOW = np.repeat(np.outer(_TAPER, _TAPER) / _TAPER.sum() ** 2, N_ORIENTATIONS).astype(np.float32)


def dense_sift(
    grey: NDArray[np.uint8], *, cell: int, step: int, n_scales: int, min_contrast: float
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Return patch centres (n, 2), as (x, y) fractions of the image, and descriptors (n, 128).

    A patch is ``4 * cell + 1`` pixels wide. It is left out unless its mean gradient exceeds
    ``min_contrast`` grey levels a pixel. Values are ordered by cell row, cell column and
    orientation, which turns from +x to +y.
    """
    levels = list(pyramid(grey, cell=cell, n_scales=n_scales))
    capacity = sum(math.prod(-((N_CELLS * cell - n) // step) for n in a.shape) for a in levels)
    positions = np.empty((capacity, 2), dtype=np.float32)
    values = np.empty((capacity, N_VALUES), dtype=np.uint8)
    count = 0
    for level in levels:
        cells = _cell_histograms(level, cell)
        count += _gather(cells, cell, step, float(min_contrast), positions[count:], values[count:])
    return positions[:count], values[:count]


def pyramid(grey: NDArray[np.uint8], *, cell: int, n_scales: int) -> Iterator[NDArray[Any]]:
    """Yield ever smaller, equally smooth copies of the image, for as long as a patch fits."""
    level: NDArray[Any] = grey.astype(np.float32)
    for scale in range(n_scales):
        height, width = (round(side / SCALE_STEP**scale) for side in grey.shape)
        if min(height, width) <= N_CELLS * cell:
            return
        blur = BLUR_PER_CELL * cell
        if scale:
            level = cv2.resize(level, (width, height), interpolation=cv2.INTER_LINEAR)
            blur *= math.sqrt(1 - SCALE_STEP**-2)  # The rest is left from the level before.
        level = cv2.GaussianBlur(level, (2 * math.ceil(3 * blur) + 1,) * 2, blur)
        yield level


def _cell_histograms(level: NDArray[np.float32], cell: int) -> NDArray[np.float32]:
    """Return the orientation histogram of the cell centred on each pixel, (height, width, 8)."""
    dx = cv2.Sobel(level, cv2.CV_32F, 1, 0, ksize=1, scale=0.5)
    dy = cv2.Sobel(level, cv2.CV_32F, 0, 1, ksize=1, scale=0.5)
    magnitudes, angles = cv2.cartToPolar(dx, dy)
    cells = np.empty((*level.shape, N_ORIENTATIONS), dtype=np.float32)
    _pool_votes(magnitudes, angles, cell, cells.reshape(len(level), -1))
    return cells


@kernel
def _pool_votes(
    magnitudes: NDArray[Any], angles: NDArray[Any], cell: int, cells: NDArray[np.float32]
) -> None:
    """Filter the votes with a triangle, which shares each pixel bilinearly between cells."""
    height, n_values = cells.shape
    reach = cell - 1
    margin = reach * N_ORIENTATIONS
    triangle = ((cell - np.arange(cell)) / cell**2).astype(np.float32)
    # Only the rows within reach are kept, so they stay in the processor's cache.
    n_recent = 2 * reach + 1
    recent = np.zeros((n_recent, n_values), dtype=np.float32)
    padded = np.zeros(n_values + 2 * margin, dtype=np.float32)
    columns = padded[margin : margin + n_values]
    for y in range(-reach, height):
        newest = recent[(y + reach) % n_recent]
        newest[:] = 0
        if y + reach < height:
            _vote(magnitudes[y + reach], angles[y + reach], newest)
        if y < 0:
            continue
        _scale(recent[y % n_recent], triangle[0], columns)
        for i in range(1, cell):
            _add_pair(recent[(y - i) % n_recent], recent[(y + i) % n_recent], triangle[i], columns)
        _scale(columns, triangle[0], cells[y])
        for i in range(1, cell):
            shift = i * N_ORIENTATIONS
            _add_pair(padded[margin - shift :], padded[margin + shift :], triangle[i], cells[y])


@inlined
def _vote(magnitudes: NDArray[Any], angles: NDArray[Any], votes: NDArray[np.float32]) -> None:
    """Share each gradient of a row between its two nearest orientations."""
    for x in range(len(magnitudes)):
        turn = angles[x] * np.float32(N_ORIENTATIONS / (2 * math.pi))
        below = np.int32(turn)
        upper_share = magnitudes[x] * (turn - np.float32(below))
        votes[np.uintp(x * N_ORIENTATIONS + below % N_ORIENTATIONS)] = magnitudes[x] - upper_share
        votes[np.uintp(x * N_ORIENTATIONS + (below + 1) % N_ORIENTATIONS)] = upper_share


@inlined
def _scale(values: NDArray[np.float32], weight: float, out: NDArray[np.float32]) -> None:
    for i in range(len(out)):
        out[i] = weight * values[i]


@inlined
def _add_pair(
    first: NDArray[np.float32], second: NDArray[np.float32], weight: float, out: NDArray[np.float32]
) -> None:
    for i in range(len(out)):
        out[i] += weight * (first[i] + second[i])


@kernel
def _gather(
    cells: NDArray[np.float32],
    cell: int,
    step: int,
    min_contrast: float,
    positions: NDArray[np.float32],
    values: NDArray[np.uint8],
) -> int:
    """Write out the normalised descriptor of each patch that is not flat, and count them."""
    height, width, _ = cells.shape
    side = N_CELLS * cell + 1
    inset = (cell + 1) // 2
    middle = inset + (N_CELLS - 1) / 2 * cell + 0.5
    patch = np.empty(N_VALUES, dtype=np.float32)
    # Copying two values at a time halves the cost of the gathering.
    cell_pairs, patch_pairs = (
        cells.view(np.uint64),
        patch.view(np.uint64).reshape(N_CELLS, N_CELLS, -1),
    )
    count = 0
    for top in range(0, height - side + 1, step):
        for left in range(0, width - side + 1, step):
            for row in range(N_CELLS):
                for column in range(N_CELLS):
                    y, x = (
                        np.uintp(top + inset + row * cell),
                        np.uintp(left + inset + column * cell),
                    )
                    for pair in range(N_ORIENTATIONS // 2):
                        patch_pairs[row, column, pair] = cell_pairs[y, x, pair]

            contrast = energy = np.float32(0)
            for i in range(N_VALUES):
                patch[i] *= WINDOW[i]
                contrast += patch[i]
                energy += patch[i] * patch[i]
            if contrast <= min_contrast:
                continue

            limit, energy = MAX_SHARE * np.sqrt(energy), np.float32(0)
            for i in range(N_VALUES):
                patch[i] = min(patch[i], limit)
                energy += patch[i] * patch[i]
            scale = BYTE_LENGTH / np.sqrt(energy)
            for i in range(N_VALUES):
                values[count, i] = np.int32(
                    min(patch[i] * scale + np.float32(0.5), np.float32(255))
                )
            positions[count, 0] = (left + middle) / width
            positions[count, 1] = (top + middle) / height
            count += 1
    return count
