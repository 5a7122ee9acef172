"""From overlapping candidates to one list of transitions."""

import numpy as np
from numpy.typing import NDArray

from ..streams import TIME_TOLERANCE, Arrays
from ._cuts import find_cuts
from ._dissolves import find_dissolves
from ._transitions import Candidate, Transition
from ._wipes import find_wipes

MAX_TRANSITION_SECONDS = 4.0
FAINT_CONTRAST = 10.0  # Grey levels. The window of a fade can end just short of the blank.
MAX_BLANK_SECONDS = 1.0  # A longer blank is a shot of its own.
# A fade can hold a jump at its darkest, and wipes pass a stricter test than dissolves.
PRECEDENCE = ("fade", "cut", "wipe", "dissolve")


def find_transitions(cues: Arrays, cut_ratio: float, min_duration: float) -> list[Transition]:
    """Return the transitions in order of time."""
    times, contrast = cues["times"], cues["contrast"]
    ranked = sorted(
        [*find_cuts(cues, cut_ratio), *find_dissolves(cues), *find_wipes(cues)],
        key=lambda candidate: (PRECEDENCE.index(candidate.transition.kind), -candidate.score),
    )
    chosen = sorted(_without_rivals(ranked, times, min_duration))
    joined = _joined(chosen, times, contrast, min_duration)
    return [each for each in joined if not _opens_or_closes(each, times, contrast)]


def _without_rivals(
    ranked: list[Candidate], times: NDArray[np.float64], min_duration: float
) -> list[Transition]:
    """Take each candidate that neither overlaps nor crowds a better one."""
    is_covered, is_crowded = np.zeros((2, len(times)), bool)
    reach = np.array([-1, 1]) * (min_duration - TIME_TOLERANCE)
    chosen = []
    for _, transition in ranked:
        before, after, _ = transition
        steps = slice(before + 1, after + 1)
        is_too_slow = times[after] - times[before + 1] > MAX_TRANSITION_SECONDS
        if not (is_too_slow or is_covered[steps].any() or is_crowded[transition.boundary]):
            chosen.append(transition)
            is_covered[steps] = True
            is_crowded[slice(*np.searchsorted(times, times[transition.boundary] + reach))] = True
    return chosen


def _joined(
    transitions: list[Transition],
    times: NDArray[np.float64],
    contrast: NDArray[np.float32],
    min_duration: float,
) -> list[Transition]:
    """Make one of the pieces of a long dissolve, or of the two sides of a brief blank."""
    joined = transitions[:1]
    for current in transitions[1:]:
        last = joined[-1]
        kinds = {last.kind, current.kind}
        between = slice(last.after, current.before + 1)
        if "fade" in kinds and _is_brief_blank(between, times, contrast):
            joined[-1] = Transition(last.before, current.after, "fade")
        elif "cut" not in kinds and np.ptp(times[between]) < min_duration:
            joined[-1] = Transition(last.before, current.after, min(kinds, key=PRECEDENCE.index))
        else:
            joined.append(current)
    return joined


def _opens_or_closes(
    transition: Transition, times: NDArray[np.float64], contrast: NDArray[np.float32]
) -> bool:
    """Whether a fade starts or ends the film, and so has a shot on one side only."""
    sides = slice(max(transition.before, 0) + 1), slice(transition.after, None)
    return transition.kind == "fade" and any(_is_brief_blank(s, times, contrast) for s in sides)


def _is_brief_blank(
    frames: slice, times: NDArray[np.float64], contrast: NDArray[np.float32]
) -> bool:
    is_brief = np.ptp(times[frames]) <= MAX_BLANK_SECONDS
    return bool(is_brief and contrast[frames].max() < FAINT_CONTRAST)
