"""Cross-validation folds that keep related footage together, and an account of them."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import StratifiedGroupKFold

from ..media import check_videos
from ..metrics import IGNORED, RESERVED_LABELS, merge_intervals
from ..streams import Clip, make_clips, object_array, run_jobs
from ._console import count

Numbers = NDArray[np.intp]


@dataclass(frozen=True)
class Grouping:
    """Clips whose groups are numbers that related ones share, and what relates them."""

    clips: NDArray[Any]
    groups: Numbers
    account: str


def group_clips(clips: NDArray[Any]) -> Grouping:
    """Join the clips that share a given group, or are copies of each other.

    Two spans or regions of one file stay apart only if each is given a group of its own.
    """
    digests = list(run_jobs(Clip.digest, list(clips), None, "Comparing files"))
    ungrouped = {digest for clip, digest in zip(clips, digests, strict=True) if clip.group is None}
    related = DisjointSet(range(len(clips)))
    first_with: dict[object, int] = {}
    for row, (clip, digest) in enumerate(zip(clips, digests, strict=True)):
        footage = digest if digest in ungrouped else (digest, clip.start, clip.end, clip.region)
        related.merge(row, first_with.setdefault(footage, row))
        if clip.group is not None:
            related.merge(row, first_with.setdefault(("group", clip.group), row))
    groups = pd.factorize(np.array([related[row] for row in range(len(clips))]))[0]

    given = {clip.group for clip in clips} - {None}
    n_copies = len({clip.source for clip in clips}) - len(set(digests))
    account = f"each of the {count(len(given), 'group')}" if given else "each file"
    account = f"{account} lies in one fold"
    account += f", with its copies ({count(n_copies, 'duplicate file')})" * bool(n_copies)
    return Grouping(make_clips(clips, groups=groups.tolist()), groups, account)


def deal_folds(groups: Numbers, strata: NDArray[Any], n_folds: int) -> Numbers:
    """Return each row's fold, with like shares of each stratum. Few groups make fewer folds."""
    folds = np.zeros(len(groups), np.intp)
    n_folds = min(n_folds, pd.Series(groups).groupby(strata).nunique().max())
    if n_folds > 1:
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for fold, (_, test) in enumerate(splitter.split(strata, strata, groups)):
                folds[test] = fold
    return np.unique(folds, return_inverse=True)[1]


def deal_films(groups: Numbers, tables: NDArray[Any], n_folds: int) -> Numbers:
    """Return each film's fold, so that each fold holds events, and each label is spread out."""
    labels = [set(events_of(table)["label"]) for table in tables]
    n_films = pd.Series([label for own in labels for label in own]).value_counts()
    rarest = [min(sorted(own), key=n_films.get, default="") for own in labels]
    return deal_folds(groups, np.array(rarest), min(n_folds, n_groups_with_events(groups, tables)))


def n_groups_with_events(groups: Numbers, tables: NDArray[Any]) -> int:
    """Count the groups in which something happens."""
    return len(
        {group for group, table in zip(groups, tables, strict=True) if len(events_of(table))}
    )


def split_in_time(
    films: NDArray[Any], tables: NDArray[Any], n_parts: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Cut films between events into stretches, each a group, whose tables ignore all other time.

    Copies of a film are cut at the same times, and share their groups.
    """
    spans = defaultdict(list)
    for film, table in zip(films, tables, strict=True):
        spans[film.digest()].append(events_of(table)[["start", "end"]].to_numpy(float))
    groups: dict[tuple[str, float], int] = {}
    clips: list[Clip] = []
    parts = []
    for film, table, end in zip(films, tables, check_videos(films)["duration"], strict=True):
        busy = merge_intervals(np.vstack(spans[film.digest()]))
        gaps = (busy[:-1, 1] + busy[1:, 0]) / 2
        after = np.unique(np.arange(1, n_parts) * len(busy) // n_parts)
        for first, last in pairwise([0.0, *gaps[after[after > 0] - 1], end]):
            outside = pd.DataFrame({"start": [0, last], "end": [first, end], "label": IGNORED})
            is_kept = table["label"].isin(RESERVED_LABELS) | table["start"].between(first, last)
            group = groups.setdefault((film.digest(), first), len(groups))
            clips.append(film.during(first, last).in_group(group))
            parts.append(
                pd.concat([table[is_kept], outside.query("start < end")], ignore_index=True)
            )
    return object_array(clips), object_array(parts)


def events_of(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that are events, without reviewed, ignored or unscored time."""
    return table[~table["label"].isin(RESERVED_LABELS)]
