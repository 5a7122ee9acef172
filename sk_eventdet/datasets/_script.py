"""When a generated film has its events and its cuts. All lengths here are in frames."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np


class Event(NamedTuple):
    """Frames ``start`` up to ``stop`` show the label with this number, counted from 1."""

    start: int
    stop: int
    kind: int


def plan_events(
    n_frames: int,
    lengths: Sequence[tuple[float, float]],
    *,
    share: float,
    gap: int,
    first_turn: int,
    rng: np.random.Generator,
) -> list[Event]:
    """Scatter events over a film, ``gap`` or more from each other and from both ends.

    The kinds take turns, each with its range of ``lengths``, until they fill about ``share``.
    """
    if share == 0 or not lengths:
        return []
    drawn: list[tuple[int, int]] = []
    filled, spare = 0, n_frames - gap
    for turn in count(first_turn):
        low, high = lengths[turn % len(lengths)]
        room = spare - gap
        length = min(max(1, round(rng.uniform(low, high))), room)
        if length < max(1, round(low)) or (drawn and filled + length / 2 > share * n_frames):
            break
        drawn.append((length, turn % len(lengths) + 1))
        filled, spare = filled + length, room - length

    events, earliest = [], gap
    delays = np.sort(rng.integers(0, max(spare, 0) + 1, len(drawn))).tolist()
    for delay, index in zip(delays, rng.permutation(len(drawn)), strict=True):
        length, kind = drawn[index]
        events.append(Event(earliest + delay, earliest + delay + length, kind))
        earliest += length + gap
    return events


def plan_cuts(
    n_frames: int,
    events: Sequence[Event],
    lengths: tuple[float, float],
    *,
    gap: int,
    at_events: bool,
    rng: np.random.Generator,
) -> list[int]:
    """Return the first frame of each shot but the first. None is within ``gap`` of an event."""
    allowed = np.ones(n_frames, bool)
    allowed[max(0, n_frames - gap + 1) :] = False
    for event in events:
        allowed[event.start - gap + 1 : event.stop + gap] = False
    candidates = np.flatnonzero(allowed)

    cuts = [0]
    while True:
        wanted = cuts[-1] + max(1, round(rng.uniform(*lengths)))
        if (index := np.searchsorted(candidates, wanted)) == len(candidates):
            break
        cuts.append(int(candidates[index]))
    edges = [edge for event in events for edge in (event.start, event.stop)] if at_events else []
    return sorted(cuts[1:] + edges)
