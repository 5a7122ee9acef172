"""Routes through films, along which windows are scored in one decode and with flat memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from joblib import parallel_config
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
    can_travel,
    count_workers,
    is_watched,
    object_array,
    progress,
    run_jobs,
)
from ._films import lay_windows, split_at
from ._nesting import nested_estimators
from ._targets import Floats

Scorer = partial[Floats]  # Of a column of clips. Its arguments hold the estimators.
# Given a film and a range of time, it returns the cuts in it and the windows that end in it.
Finder = Callable[[Clip, Span], tuple[Floats, Floats]]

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


@dataclass(frozen=True, eq=False)
class Route:
    """The blocks of a film in which windows end, and how to find those windows.

    Finding and scoring one reads up to ``behind`` seconds before its end and ``ahead`` after it.
    """

    clip: Clip
    blocks: list[int]
    find: Finder
    behind: float
    ahead: float

    def split(self, n_stretches: int) -> Iterator[list[Span]]:
        """Yield stretches of the route as turns: ranges of time that each need one new block.

        A stretch starts far enough into its first block to need no earlier one.
        """
        runs = np.array_split(np.array(self.blocks) * BLOCK_SECONDS, n_stretches)
        seams = [-np.inf, *(run[0] + self.behind + TIME_TOLERANCE for run in runs[1:]), np.inf]
        edges = np.array(self.blocks[1:]) * BLOCK_SECONDS - self.ahead
        earliest = self.clip.start or 0.0
        for start, end in pairwise(seams):
            inner = edges[(edges > max(start, earliest)) & (edges < end)]
            yield list(pairwise([start, *inner.tolist(), end]))


def given_route(clip: Clip, windows: Floats) -> Route:
    """Return the route through known windows, which are in order of time."""
    blocks = np.unique((windows[:, 1] - TIME_TOLERANCE) // BLOCK_SECONDS).astype(int).tolist()
    longest = float(np.diff(windows).max(initial=0))
    return Route(clip, blocks, partial(_given_windows, windows), behind=longest, ahead=0.0)


def searching_route(stream: FrameStream, length: float, stride: float) -> Route:
    """Return a route that finds the cuts as it goes, and lays windows between them."""
    margin = CONTEXT_SECONDS + stride
    find = partial(_search_windows, stream, length, stride)
    return Route(stream.clip, list(block_numbers(stream.span)), find, length + margin, margin)


def walk_films(scorer: Scorer, routes: Sequence[Route], n_jobs: int | None) -> list[Walk]:
    """Follow each film's route, and score its windows.

    Each worker takes one long stretch, since a turn needs what the one before it left in memory.
    """
    n_blocks, n_workers = sum(len(route.blocks) for route in routes), count_workers(n_jobs)
    owners, stretches = [], []
    for film, route in enumerate(routes):
        if route.blocks:
            wanted = max(1, round(n_workers * len(route.blocks) / n_blocks))
            for turns in route.split(min(wanted, len(route.blocks))):
                owners.append(film)
                stretches.append((route, turns))

    footage = 0.0
    if can_travel((route.clip for route in routes), nested_estimators(scorer.args)):
        footage = BLOCK_SECONDS * sum(len(route.blocks) - 1 for route in routes if route.blocks)
    title = "Scoring" if len(stretches) > n_workers else None
    # Where all stretches run at once, the first shows its own progress for them all.
    shows_bar = title is None and is_watched()
    jobs = [(*stretch, shows_bar and index == 0) for index, stretch in enumerate(stretches)]
    results = run_jobs(partial(_walk_stretch, scorer), jobs, n_jobs, title, footage)
    walks = [Walk([], [], [], []) for _ in routes]
    for film, walk in zip(owners, results, strict=True):
        for name, found in vars(walk).items():
            getattr(walks[film], name).extend(found)
    return walks


def _walk_stretch(scorer: Scorer, stretch: tuple[Route, list[Span], bool]) -> Walk:
    route, turns, shows_bar = stretch
    walk = Walk([], [], [], [])
    # In processes, the classifier's own jobs would share neither the decode nor its losses.
    with parallel_config("threading", n_jobs=1):
        workspace = Workspace(keep_rows=False, player=_rehearse(scorer, route.clip))
        clip = route.clip.within(workspace)
        for turn in progress(turns, len(turns), "Scoring", shows_bar):
            cuts, windows = route.find(clip, turn)
            walk.cuts.extend(cuts.tolist())
            walk.windows.extend(windows.tolist())
            for first in range(0, len(windows), MAX_BATCH_WINDOWS):
                batch = windows[first : first + MAX_BATCH_WINDOWS].tolist()
                walk.scores.append(scorer(object_array(clip.during(*each) for each in batch)))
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


def _given_windows(windows: Floats, clip: Clip, turn: Span) -> tuple[Floats, Floats]:
    return np.empty(0), windows[_lie_in(windows[:, 1], turn)]


def _search_windows(
    stream: FrameStream, length: float, stride: float, clip: Clip, turn: Span
) -> tuple[Floats, Floats]:
    (start, end), margin = stream.span, CONTEXT_SECONDS + stride
    near = max(start, turn[0] - length - margin), min(end, turn[1] + margin)
    cuts = np.empty(0)
    if stream.cut_finder is not None and stream.is_present:
        cuts = stream.cut_finder.run(FrameStream(clip.during(*near), stream.reader))
    windows = lay_windows(split_at(near, cuts), length, stride)
    return cuts[_lie_in(cuts, turn)], windows[_lie_in(windows[:, 1], turn)]


def _lie_in(times: Floats, turn: Span) -> NDArray[np.bool_]:
    return (turn[0] < times) & (times <= turn[1])
