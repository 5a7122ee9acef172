"""The orientation histograms of dense SIFT's cells, one row of the image at a time.

A row of votes or histograms holds the 8 orientations of each pixel in turn.
"""

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

Floats = NDArray[np.float32]
Taps = tuple[np.float32, Floats, Floats]  # A weight, and the runs on either side that get it.

N_ORIENTATIONS = 8
NEAR = 4  # Taps on each side of the centre that are summed in one pass.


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
    reach = max(cell - 1, NEAR)
    margin, distances = reach * N_ORIENTATIONS, np.arange(-reach, reach + 1)
    padded = np.empty(n_values + 2 * margin, np.float32)
    padded[:margin] = padded[margin + n_values :] = 0
    rows = (y + distances) % n_rows * n_values
    _sum_triangle(votes.reshape(-1), rows, cell, padded[margin : margin + n_values])
    _sum_triangle(padded, margin + distances * N_ORIENTATIONS, cell, histograms)


@kernel
def _sum_triangle(values: Floats, starts: NDArray[np.intp], cell: int, out: Floats) -> None:
    """Weigh and add the runs of values that begin at ``starts``. The middle one weighs most."""
    centre, peak = values[starts[len(starts) // 2] :], np.float32(1 / cell)
    # Reading memory is the cost, so the near taps, which are all of a usual cell, share a pass.
    first, second = _taps(values, starts, cell, 1), _taps(values, starts, cell, 2)
    third, fourth = _taps(values, starts, cell, 3), _taps(values, starts, cell, NEAR)
    for i in range(len(out)):
        out[i] = peak * centre[i] + _at(first, i) + _at(second, i) + _at(third, i) + _at(fourth, i)
    for distance in range(NEAR + 1, cell):
        far = _taps(values, starts, cell, distance)
        for i in range(len(out)):
            out[i] += _at(far, i)


@inlined
def _taps(values: Floats, starts: NDArray[np.intp], cell: int, distance: int) -> Taps:
    middle, weight = len(starts) // 2, np.float32(max(cell - distance, 0) / cell**2)
    return weight, values[starts[middle - distance] :], values[starts[middle + distance] :]


@inlined
def _at(taps: Taps, i: int) -> np.float32:
    return taps[0] * (taps[1][i] + taps[2][i])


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
