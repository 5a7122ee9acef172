"""Hard cuts: lasting jumps that stand out from the motion around them."""

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel
from ..streams import Arrays
from ._transitions import Candidate, Transition

NEIGHBOUR_SECONDS = 0.5
LEAST_NEIGHBOURS = 3  # On each side, however slow the frame rate.
NOISE_JUMP = 1.5  # Keeps the flicker of a codec from standing out in a still scene.
LASTING_SHARE = 0.6  # A jump of which less lasts is a flash, even if motion goes on beneath it.


def find_cuts(cues: Arrays, least_ratio: float) -> list[Candidate]:
    """Return each cut with the ratio of its jump to the usual one nearby."""
    lasting = cues["lasting"]
    ratios = lasting / (_usual_jumps(cues["times"], lasting) + NOISE_JUMP)
    is_cut = (ratios > least_ratio) & (lasting > LASTING_SHARE * cues["jump"])
    return [
        Candidate(ratios[i], Transition(i - 1, i, "cut")) for i in np.flatnonzero(is_cut).tolist()
    ]


@inlined
def _second_largest(values: NDArray[np.float32]) -> float:
    largest = second = 0.0
    for value in values:
        largest, second = max(largest, value), max(second, min(largest, value))
    return second


@kernel
def _usual_jumps(times: NDArray[np.float64], jumps: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return how large jumps get around each frame.

    A mean would be dragged down by repeated frames, and a maximum up by the next cut.
    """
    usual = np.empty_like(jumps)
    firsts = np.searchsorted(times, times - NEIGHBOUR_SECONDS)
    stops = np.searchsorted(times, times + NEIGHBOUR_SECONDS)
    for i in range(len(jumps)):
        before = _second_largest(jumps[max(min(firsts[i], i - LEAST_NEIGHBOURS), 0) : i])
        after = _second_largest(jumps[i + 1 : max(stops[i], i + 1 + LEAST_NEIGHBOURS)])
        usual[i] = max(before, after)
    return usual
