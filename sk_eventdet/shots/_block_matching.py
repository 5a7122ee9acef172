"""What is left of the difference between two thumbnails once motion is allowed for."""

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

WIDTH, HEIGHT = 64, 48
BLOCK = 8
REACH = 4  # Pixels that a block may move each way: a sixteenth of the width.
MAX_SHIFT = 1.0  # Pixels of further motion that gradients may explain.
CELL = 4
SKETCH_SHAPE = HEIGHT // CELL, WIDTH // CELL

STRIPS_SHAPE = WIDTH - BLOCK + 1, HEIGHT * BLOCK
BLOCK_AREA = BLOCK * BLOCK


@inlined
def _cut_strips(picture: NDArray[np.uint8], step: int, strips: NDArray[np.uint8]) -> None:
    """Store columns one block wide, so that any block is a run of bytes that SIMD can compare."""
    for left in range(0, WIDTH - BLOCK + 1, step):
        for y in range(HEIGHT):
            for x in range(BLOCK):
                strips[left, y * BLOCK + x] = picture[y, np.uintp(left + x)]


@inlined
def _distance(block: NDArray[np.uint8], strip: NDArray[np.uint8], top: int) -> np.int32:
    total = np.int32(0)
    for i in range(len(block)):
        difference = np.int32(np.int32(block[i]) - np.int32(strip[np.uintp(top * BLOCK + i)]))
        total = np.int32(total + np.int32(abs(difference)))
    return total


@inlined
def _best_match(
    source: NDArray[np.uint8], target: NDArray[np.uint8], left: int, top: int
) -> tuple[np.int32, int, int]:
    """Return the least distance of one target block from the source's, and that one's corner."""
    block = target[left, top * BLOCK : top * BLOCK + BLOCK_AREA]
    least, best_x, best_y = _distance(block, source[left], top), left, top
    for x in range(max(left - REACH, 0), min(left + REACH, WIDTH - BLOCK) + 1):
        strip = source[x]
        for y in range(max(top - REACH, 0), min(top + REACH, HEIGHT - BLOCK) + 1):
            distance = _distance(block, strip, y)
            if distance < least:
                least, best_x, best_y = distance, x, y
    return least, best_x, best_y


@kernel
def prediction_errors(
    thumbnails: NDArray[np.uint8], sources: NDArray[np.intp], targets: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Return the mean absolute error of rebuilding each target from blocks of its source."""
    errors = np.zeros(len(targets), np.float32)
    source, target = np.empty(STRIPS_SHAPE, np.uint8), np.empty(STRIPS_SHAPE, np.uint8)
    for pair in range(len(targets)):
        _cut_strips(thumbnails[sources[pair]], 1, source)
        _cut_strips(thumbnails[targets[pair]], BLOCK, target)
        for left in range(0, WIDTH, BLOCK):
            for top in range(0, HEIGHT, BLOCK):
                errors[pair] += _best_match(source, target, left, top)[0] / (WIDTH * HEIGHT)
    return errors


@inlined
def _remove_slope(error: NDArray[np.float32], slope: NDArray[np.float32]) -> None:
    """Take from a block's error what a shift of less than a pixel along one axis explains."""
    along = norm = np.float32(0)
    for i in range(len(error)):
        along += error[i] * slope[i]
        norm += slope[i] * slope[i]
    shift = np.float32(min(max(float(along / (norm + 1)), -MAX_SHIFT), MAX_SHIFT))
    for i in range(len(error)):
        error[i] -= shift * slope[i]


@inlined
def _block_slopes(picture: NDArray[np.uint8], slopes: NDArray[np.float32]) -> None:
    """Store the gradients in x and y, block by block."""
    for y in range(HEIGHT):
        row, above, below = picture[y], picture[max(y - 1, 0)], picture[min(y + 1, HEIGHT - 1)]
        for x in range(WIDTH):
            column, i = x // BLOCK, y * BLOCK + x % BLOCK
            slopes[0, column, i] = (np.float32(row[min(x + 1, WIDTH - 1)]) - row[max(x - 1, 0)]) / 2
            slopes[1, column, i] = (np.float32(below[x]) - above[x]) / 2


@kernel
def prediction_residuals(
    thumbnails: NDArray[np.uint8], sources: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Rebuild each of n thumbnails from each of its (k, n) sources, to a fraction of a pixel.

    Returns the (k, n, *SKETCH_SHAPE) signed errors, summed over cells.
    """
    residuals = np.zeros((len(sources), len(thumbnails), *SKETCH_SHAPE), np.float32)
    source, target = np.empty(STRIPS_SHAPE, np.uint8), np.empty(STRIPS_SHAPE, np.uint8)
    slopes = np.empty((2, WIDTH // BLOCK, HEIGHT * BLOCK), np.float32)
    error = np.empty(BLOCK_AREA, np.float32)
    for frame in range(len(thumbnails)):
        _cut_strips(thumbnails[frame], BLOCK, target)
        _block_slopes(thumbnails[frame], slopes)
        for k in range(len(sources)):
            _cut_strips(thumbnails[sources[k, frame]], 1, source)
            for left in range(0, WIDTH, BLOCK):
                for top in range(0, HEIGHT, BLOCK):
                    _, x, y = _best_match(source, target, left, top)
                    block, match = target[left, top * BLOCK :], source[x, y * BLOCK :]
                    for i in range(len(error)):
                        error[i] = np.float32(block[i]) - np.float32(match[i])
                    for axis in range(2):
                        _remove_slope(error, slopes[axis, left // BLOCK, top * BLOCK :])
                    cells = residuals[k, frame, top // CELL :, left // CELL :]
                    for i in range(BLOCK_AREA):
                        cells[i // BLOCK // CELL, i % BLOCK // CELL] += error[i]
    return residuals
