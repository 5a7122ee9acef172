"""Scoring the windows of films block by block, in one decode and with flat memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..metrics import intersect_intervals
from ..streams import (
    BLOCK_SECONDS,
    TIME_TOLERANCE,
    Clip,
    FrameStream,
    Player,
    Span,
    Workspace,
    block_numbers,
    count_workers,
    object_array,
    progress,
    run_jobs,
)
from ._films import lay_windows, split_at
from ._targets import Floats

Scorer = Callable[[NDArray[np.object_]], Floats]
# One turn of the walk through a film: given the film, it returns cuts and the windows to score.
Turn = Callable[[Clip], tuple[Floats, Floats]]

# A batch's encoded rows are all in memory at once, at up to 0.5 MB each.
MAX_BATCH_WINDOWS = 128
# The footage on either side of a cut that a segmenter gets to judge it by, at least.
CONTEXT_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Walk:
    """What was found in a film, or in a stretch of it. ``scores`` has one array per batch."""

    cuts: list[float]
    windows: list[list[float]]
    scores: list[Floats]
    lost: list[Span]


def given_turns(windows: Floats) -> list[Turn]:
    """Group known windows by the block in which they end, so that each turn reads one new block."""
    blocks = (windows[:, 1] - TIME_TOLERANCE) // BLOCK_SECONDS
    groups = np.split(windows, np.flatnonzero(np.diff(blocks)) + 1)
    return [partial(_given_turn, group) for group in groups if len(group)]


def searching_turns(stream: FrameStream, length: float, stride: float) -> list[Turn]:
    """Return turns that find the cuts as they go, each as far as one new block lets it."""
    edges = np.array(block_numbers(stream.span)[1:]) * BLOCK_SECONDS - CONTEXT_SECONDS - stride
    ranges = pairwise([-np.inf, *edges[edges > stream.span[0]].tolist(), np.inf])
    return [partial(_searching_turn, stream, length, stride, ends) for ends in ranges]


def walk_films(
    scorer: Scorer, clips: Sequence[Clip], turns: Sequence[list[Turn]], n_jobs: int | None
) -> list[Walk]:
    """Take each film's turns, and score their windows.

    Each worker takes one long stretch, since a turn needs what the one before it left in memory.
    """
    share = sum(map(len, turns)) / count_workers(n_jobs)
    owners, stretches = [], []
    for film, own in enumerate(turns):
        if own:
            n_stretches = min(len(own), max(1, round(len(own) / share)))
            for numbers in np.array_split(range(len(own)), n_stretches):
                owners.append(film)
                stretches.append((clips[film], [own[number] for number in numbers]))

    walks = [Walk([], [], [], []) for _ in clips]
    title = "Scoring" if len(stretches) > count_workers(n_jobs) else None
    results = run_jobs(partial(_walk_stretch, scorer), stretches, n_jobs, title)
    for film, walk in zip(owners, results, strict=True):
        for name, found in vars(walk).items():
            getattr(walks[film], name).extend(found)
    return walks


def _walk_stretch(scorer: Scorer, stretch: tuple[Clip, list[Turn]]) -> Walk:
    clip, turns = stretch
    workspace = Workspace(keep_rows=False, player=_rehearse(scorer, clip))
    clip, walk = clip.within(workspace), Walk([], [], [], [])
    for turn in progress(turns, len(turns), "Scoring"):
        cuts, windows = turn(clip)
        walk.cuts.extend(cuts.tolist())
        walk.windows.extend(windows.tolist())
        for first in range(0, len(windows), MAX_BATCH_WINDOWS):
            batch = windows[first : first + MAX_BATCH_WINDOWS].tolist()
            walk.scores.append(scorer(object_array(clip.during(*window) for window in batch)))
        workspace.forget_idle()
    lost = intersect_intervals(
        workspace.lost.get(clip.name, []), (clip.start or 0, clip.end or np.inf)
    )
    walk.lost.extend(lost.tolist())
    return walk


def _rehearse(scorer: Scorer, clip: Clip) -> Player:
    """Return a player that knows from the start which pictures the classifier will ask for."""
    trial, start = Player(trial=True), clip.start or 0.0
    opening = clip.during(start, start + 1).without_cache().within(Workspace(player=trial))
    scorer(object_array([opening]))
    return Player(trial.requests)


def _given_turn(windows: Floats, clip: Clip) -> tuple[Floats, Floats]:
    return np.empty(0), windows


def _searching_turn(
    stream: FrameStream, length: float, stride: float, ends: Span, clip: Clip
) -> tuple[Floats, Floats]:
    """Return the cuts in a range of time, and the windows that end in it."""
    (start, end), margin = stream.span, CONTEXT_SECONDS + stride
    near = max(start, ends[0] - length - margin), min(end, ends[1] + margin)
    cuts = np.empty(0)
    if stream.cut_finder is not None and stream.is_present:
        cuts = stream.cut_finder.run(FrameStream(clip.during(*near), stream.reader))
    windows = lay_windows(split_at(near, cuts), length, stride)
    is_own = (ends[0] < windows[:, 1]) & (windows[:, 1] <= ends[1])
    return cuts[(ends[0] < cuts) & (cuts <= ends[1])], windows[is_own]
