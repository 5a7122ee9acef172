"""Upright SIFT descriptors on a regular grid, at several scales."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel
from ._sift_cells import N_ORIENTATIONS, Floats, pool_row, vote_row

N_CELLS = 4  # Along each side of a patch.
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
) -> tuple[Floats, NDArray[np.uint8]]:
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
        count += _describe_level(
            level, int(cell), int(step), float(min_contrast), positions[count:], values[count:]
        )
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


@kernel
def _describe_level(
    level: Floats,
    cell: int,
    step: int,
    min_contrast: float,
    positions: Floats,
    values: NDArray[np.uint8],
) -> int:
    """Write out the position and descriptor of each patch that is not flat, and count them."""
    height, width = level.shape
    inset = (cell + 1) // 2  # From the edge of a patch to the centre of its first cell.
    spread = (N_CELLS - 1) * cell  # From there to the centre of its last.
    # Both are rings of the latest rows, small enough to stay in the processor's cache.
    votes = np.zeros((2 * cell - 1, width * N_ORIENTATIONS), np.float32)
    cells = np.empty((spread + 1, width * N_ORIENTATIONS), np.float32)
    patch, patches = np.empty(N_VALUES, np.float32), np.empty((width, N_VALUES), np.float32)
    energies = np.empty(width, np.float32)
    # Copying two values at a time halves the cost of the gathering.
    cell_pairs = cells.view(np.uint64).reshape(len(cells), width, -1)
    patch_pairs = patch.view(np.uint64).reshape(N_CELLS, N_CELLS, -1)
    holds_centres = np.zeros(step, np.bool_)
    for row in range(N_CELLS):
        holds_centres[row * cell % step] = True

    count = 0
    for y in range(1 - cell, height):
        vote_row(level, y + cell - 1, votes[(y + cell - 1) % len(votes)])
        if holds_centres[(y - inset) % step]:
            pool_row(votes, y, cell, cells[y % len(cells)])
        top = y - spread - inset
        if top < 0 or top % step or top >= height - N_CELLS * cell:
            continue
        ring_rows = (y - spread + cell * np.arange(N_CELLS)) % len(cells)
        n_kept = 0
        for left in range(0, width - N_CELLS * cell, step):
            for row in range(N_CELLS):
                for column in range(N_CELLS):
                    ring_row, x = np.uintp(ring_rows[row]), np.uintp(left + inset + column * cell)
                    for pair in range(N_ORIENTATIONS // 2):
                        patch_pairs[row, column, pair] = cell_pairs[ring_row, x, pair]
            contrast, energies[n_kept] = _apply_window(patch, patches, n_kept)
            positions[count + n_kept, 0] = (left + inset + spread / 2 + 0.5) / width
            positions[count + n_kept, 1] = (top + inset + spread / 2 + 0.5) / height
            n_kept += int(contrast > min_contrast)
        _normalise(patches[:n_kept], energies, values[count:])
        count += n_kept
    return count


@inlined
def _apply_window(patch: Floats, patches: Floats, row: int) -> tuple[np.float32, np.float32]:
    """Store the patch with its cells weighed, and return its mean gradient and its energy."""
    total = energy = np.float32(0)
    for i in range(N_VALUES):
        patches[row, i] = value = patch[i] * WINDOW[i]
        total, energy = total + value, energy + value * value
    return total, energy


@kernel
def _normalise(patches: Floats, energies: Floats, out: NDArray[np.uint8]) -> None:
    """Clip and scale a row of patches. Taken together, none waits for its square roots."""
    limits = MAX_SHARE * np.sqrt(energies[: len(patches)])
    for patch in range(len(patches)):
        limit, energy = limits[patch], np.float32(0)
        for i in range(N_VALUES):
            clipped = min(patches[patch, i], limit)
            energy += clipped * clipped
        energies[patch] = energy
    scales = BYTE_LENGTH / np.sqrt(energies[: len(patches)])
    for patch in range(len(patches)):
        scale = scales[patch]
        top = min(limits[patch] * scale, np.float32(254.5))
        for i in range(N_VALUES):
            out[patch, i] = np.int32(min(patches[patch, i] * scale, top) + np.float32(0.5))
