"""Scoring the windows of films block by block, so that memory stays flat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.pipeline import Pipeline

from ..streams import (
    BLOCK_SECONDS,
    TIME_TOLERANCE,
    Clip,
    Span,
    Workspace,
    object_array,
    progress,
    run_jobs,
)
from ._branch import score_branch
from ._fusion import ABSENT_MARGIN, LateFusionClassifier
from ._targets import Floats

Scorer = Callable[[NDArray[np.object_]], Floats]

# A batch's encoded rows are all in memory at once, at up to 0.5 MB each.
MAX_BATCH_WINDOWS = 128


@dataclass(frozen=True)
class Outputs:
    """How to read a classifier: its classes, and which of them are events."""

    classes: NDArray[Any]
    events: Sequence[int]
    multilabel: bool

    @property
    def labels(self) -> list[Any]:
        return self.classes[self.events].tolist()

    @property
    def n_columns(self) -> int:
        return 1 if len(self.classes) == 2 and not self.multilabel else len(self.classes)

    def score(self, classifier: Any, clips: NDArray[np.object_]) -> Floats:
        """Return the (n, n_columns) scores of clips, NaN where the classifier can see nothing."""
        if isinstance(fusion := sole_step(classifier), LateFusionClassifier):
            scores = fusion.branch_scores(clips)
            return fuse(fusion, scores.reshape(len(clips), -1, self.n_columns))
        return score_branch(classifier, clips, self.classes, self.n_columns)

    def evidence(self, scores: Floats) -> Floats:
        """Return each event's score against all other classes, or NaN where there is none."""
        known = np.nan_to_num(scores, nan=-ABSENT_MARGIN)
        if self.n_columns == 1:
            known = np.hstack([-known, known])
        elif not self.multilabel:
            rivals = [logsumexp(np.delete(known, c, axis=1), axis=1) for c in range(self.n_columns)]
            known = known - np.column_stack(rivals)
        return np.where(np.isnan(scores).all(axis=1, keepdims=True), np.nan, known[:, self.events])


def sole_step(classifier: Any) -> Any:
    """Look through Pipelines that hold a single step."""
    while isinstance(classifier, Pipeline) and len(classifier) == 1:
        classifier = classifier[0]
    return classifier


def fuse(fusion: LateFusionClassifier, branch_scores: Floats) -> Floats:
    """Return the fused scores, but NaN for rows that no branch could see."""
    return np.where(np.isnan(branch_scores).all(axis=1), np.nan, fusion.fuse_scores(branch_scores))


def score_windows(
    scorer: Scorer, clips: Sequence[Clip], windows: Sequence[Floats], n_jobs: int | None
) -> tuple[list[list[Floats]], list[list[Span]]]:
    """Return for each film its windows' scores, in batches, and the seconds found lost.

    Each worker walks through one long stretch, since a window at a block's edge needs the block
    before it, which that worker then still has in memory.
    """
    batches = [_batches(spans) for spans in windows]
    share = sum(map(len, batches)) / effective_n_jobs(n_jobs)
    owners, stretches = [], []
    for film, own in enumerate(batches):
        if own:
            n_stretches = min(len(own), max(1, round(len(own) / share)))
            for numbers in np.array_split(range(len(own)), n_stretches):
                owners.append(film)
                stretches.append((clips[film], [own[number] for number in numbers]))

    scores: list[list[Floats]] = [[] for _ in clips]
    lost: list[list[Span]] = [[] for _ in clips]
    title = "Scoring" if len(stretches) > effective_n_jobs(n_jobs) else None
    results = run_jobs(partial(_score_stretch, scorer), stretches, n_jobs, title)
    for film, (found, damage) in zip(owners, results, strict=True):
        scores[film] += found
        lost[film] += damage
    return scores, lost


def _batches(windows: Floats) -> list[Floats]:
    """Group windows by the block in which they end, so that each batch reads one new block."""
    blocks = (windows[:, 1] - TIME_TOLERANCE) // BLOCK_SECONDS
    return [
        group[first : first + MAX_BATCH_WINDOWS]
        for group in np.split(windows, np.flatnonzero(np.diff(blocks)) + 1)
        for first in range(0, len(group), MAX_BATCH_WINDOWS)
    ]


def _score_stretch(
    scorer: Scorer, stretch: tuple[Clip, list[Floats]]
) -> tuple[list[Floats], list[Span]]:
    clip, batches = stretch
    workspace = Workspace(keep_rows=False)
    clip = clip.within(workspace)
    scores = [
        scorer(object_array(clip.during(start, end) for start, end in batch.tolist()))
        for batch in progress(batches, len(batches), "Scoring")
    ]
    return scores, workspace.lost.get(clip.name, [])
