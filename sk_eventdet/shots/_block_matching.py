"""What is left of the difference between two thumbnails once motion is allowed for."""

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

WIDTH, HEIGHT = 64, 48
BLOCK = 8
REACH = 4  # Pixels that a block may move each way: a sixteenth of the width.
CELL = 4
SKETCH_SHAPE = HEIGHT // CELL, WIDTH // CELL

STRIP = HEIGHT * BLOCK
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


@kernel
def match_blocks(
    thumbnails: NDArray[np.uint8], sources: NDArray[np.intp], targets: NDArray[np.intp]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Predict each target thumbnail from its source, moving every block to where it fits best.

    Returns the mean absolute error of each prediction, and the (n, *SKETCH_SHAPE) signed
    errors summed over small cells.
    """
    errors = np.zeros(len(targets), np.float32)
    residuals = np.zeros((len(targets), *SKETCH_SHAPE), np.float32)
    source = np.empty((WIDTH - BLOCK + 1, STRIP), np.uint8)
    target = np.empty_like(source)
    for pair in range(len(targets)):
        _cut_strips(thumbnails[sources[pair]], 1, source)
        _cut_strips(thumbnails[targets[pair]], BLOCK, target)
        for left in range(0, WIDTH, BLOCK):
            for top in range(0, HEIGHT, BLOCK):
                block = target[left, top * BLOCK : top * BLOCK + BLOCK_AREA]
                least, best_x, best_y = _distance(block, source[left], top), left, top
                for x in range(max(left - REACH, 0), min(left + REACH, WIDTH - BLOCK) + 1):
                    strip = source[x]
                    for y in range(max(top - REACH, 0), min(top + REACH, HEIGHT - BLOCK) + 1):
                        distance = _distance(block, strip, y)
                        if distance < least:
                            least, best_x, best_y = distance, x, y
                errors[pair] += least / (WIDTH * HEIGHT)
                for y in range(BLOCK):
                    for x in range(BLOCK):
                        i = y * BLOCK + x
                        error = np.float32(block[i]) - source[best_x, best_y * BLOCK + i]
                        residuals[pair, (top + y) // CELL, (left + x) // CELL] += error
    return errors, residuals
