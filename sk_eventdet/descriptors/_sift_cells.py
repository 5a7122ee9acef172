"""The orientation histograms of dense SIFT's cells, one row of the image at a time.

A row of votes or histograms holds the 8 orientations of each pixel in turn.
"""

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

Floats = NDArray[np.float32]

N_ORIENTATIONS = 8


@kernel
def vote_row(image: Floats, y: int, votes: Floats) -> None:
    """Share each gradient between its two nearest orientations. The border casts no votes."""
    height, width = image.shape
    for i in range(len(votes)):
        votes[i] = 0
    if not 0 < y < height - 1:
        return
    lower, shares = np.empty(width - 2, np.uint32), np.empty((2, width - 2), np.float32)
    above, here, below = image[y - 1], image[y], image[y + 1]
    for x in range(width - 2):
        dx, dy = here[x + 2] - here[x], below[x + 1] - above[x + 1]
        magnitude, angle = np.float32(0.5) * np.sqrt(dx * dx + dy * dy), _eighths(dx, dy)
        lower[x] = np.int32(angle)
        shares[1, x] = magnitude * (angle - np.floor(angle))
        shares[0, x] = magnitude - shares[1, x]
    # Scattering does not vectorise, so it gets a loop of its own.
    for x in range(width - 2):
        for side in range(2):
            orientation = (lower[x] + side) % N_ORIENTATIONS
            votes[np.uintp((x + 1) * N_ORIENTATIONS + orientation)] = shares[side, x]


@kernel
def pool_row(votes: Floats, y: int, cell: int, histograms: Floats) -> None:
    """Give each pixel of a row the histogram of the cell around it, from a ring of vote rows.

    Sharing a pixel bilinearly between cells is the same as filtering with a triangle.
    """
    n_rows, n_values = votes.shape
    margin = (cell - 1) * N_ORIENTATIONS
    padded = np.zeros(n_values + 2 * margin, np.float32)
    columns = padded[margin : margin + n_values]
    peak = np.float32(1 / cell)
    _scale(votes[y % n_rows], peak, columns)
    for i in range(1, cell):
        weight = np.float32((cell - i) / cell**2)
        _add_pair(votes[(y - i) % n_rows], votes[(y + i) % n_rows], weight, columns)
    _scale(columns, peak, histograms)
    for i in range(1, cell):
        weight, shift = np.float32((cell - i) / cell**2), i * N_ORIENTATIONS
        _add_pair(padded[margin - shift :], padded[margin + shift :], weight, histograms)


@inlined
def _eighths(dx: np.float32, dy: np.float32) -> np.float32:
    """Return a vector's angle in eighths of a turn, by a cubic that is right to 0.1 degrees."""
    slope = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), np.float32(1e-20))
    angle = slope + slope * (np.float32(1) - slope) * (
        np.float32(0.3116) + np.float32(0.0844) * slope
    )
    angle = np.float32(2) - angle if abs(dy) > abs(dx) else angle
    angle = np.float32(4) - angle if dx < 0 else angle
    return np.float32(8) - angle if dy < 0 else angle


@inlined
def _scale(values: Floats, weight: np.float32, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = weight * values[i]


@inlined
def _add_pair(first: Floats, second: Floats, weight: np.float32, out: Floats) -> None:
    for i in range(len(out)):
        out[i] += weight * (first[i] + second[i])
