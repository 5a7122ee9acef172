"""Fitting a classifier to windows, with a score for every window from a model that never saw it."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ..streams import Span, Workspace, report_loss
from ._branch import fit_branch
from ._clip_learning import NOTHING_SEEN
from ._film_scores import FilmScores
from ._fusion import LateFusionClassifier
from ._gram_svm import BYTES_PER_PAIR
from ._nesting import nested_estimators, sole_step
from ._outputs import Outputs, fuse
from ._routes import Scorer, given_route, walk_films
from ._shared_work import find_riders
from ._targets import Floats, Rows, read_targets
from ._training_windows import TrainingWindows

# Twice the widest row of the ready-made systems. Sets that fit at this width need no trial.
WIDE_ROW_BYTES = 1_000_000
TRIAL_WINDOWS = 32


@dataclass(frozen=True, eq=False)
class Learned:
    """A classifier, and each film's scores from a model that was not fitted to them."""

    classifier: Any
    outputs: Outputs
    scores: list[FilmScores]


def score_as_given(
    classifier: Any, outputs: Outputs, windows: TrainingWindows, n_jobs: int | None
) -> Learned:
    """Score the windows with a classifier that was fitted to other footage."""
    rows = np.arange(len(windows.spans))
    scores, lost = _score_rows(partial(outputs.score, classifier), windows, rows, n_jobs)
    return Learned(classifier, outputs, _by_film(windows, outputs.evidence(scores), lost))


def learn_from_windows(
    classifier: Any, windows: TrainingWindows, n_folds: int, max_bytes: float, n_jobs: int | None
) -> Learned:
    """Fit the classifier once per fold, to score that fold's windows, and then to all of them.

    A fusion that learns its weights would nest folds of its own in each of these. So its branches
    are fitted one by one, and the same held-out scores then give it its weights.
    """
    y, outputs = windows.targets()
    films, seconds = [f.clip for f in windows.films], sum(np.ptp(f.span) for f in windows.films)
    final = clone(classifier)
    fusion = sole_step(final)
    is_fusion = isinstance(fusion, LateFusionClassifier)
    branches = fusion._tried_branches() if is_fusion else {}
    learns_weights = is_fusion and fusion._learns_weights()
    parts = list(branches.values()) if learns_weights else [final]
    workspace = Workspace(keep_rows=False, riders=find_riders(branches or final, films, seconds))

    def fit_parts(rows: Rows) -> list[Any]:
        clips = windows.clips(rows, workspace)
        targets = read_targets(
            clips, y[rows], None, fusion.class_weight if learns_weights else None
        )
        return [fit_branch(part, clips, targets) for part in parts]

    chosen = windows.choose(math.isqrt(int(max_bytes // BYTES_PER_PAIR)))
    if len(chosen) * WIDE_ROW_BYTES > max_bytes:
        trial = nested_estimators(fit_parts(windows.choose(TRIAL_WINDOWS)))
        width = max((getattr(step, "n_features_in_", 1) for step in trial), default=1)
        chosen = windows.choose(min(len(chosen), int(max_bytes // (width * np.float32().nbytes))))

    scores = np.full((len(y), len(parts), outputs.n_columns), np.nan)
    lost: list[list[Span]] = [[] for _ in windows.films]
    folds = windows.folds(n_folds)
    # All fits come first, since scoring reads whole films and may fill the cache.
    trains = {fold: chosen[folds[chosen] != fold] for fold in np.unique(folds)}
    models = {
        f: fit_parts(rows) for f, rows in trains.items() if len(np.unique(y[rows], axis=0)) > 1
    }
    for fold, fitted in models.items():
        test, scorer = np.flatnonzero(folds == fold), partial(_score_parts, fitted, outputs)
        scores[test], damage = _score_rows(scorer, windows, test, n_jobs)
        lost = [known + new for known, new in zip(lost, damage, strict=True)]

    chosen = chosen[windows.are_readable(lost)[chosen]]
    if learns_weights:
        fusion.fit(windows.clips(chosen, workspace), y[chosen], held_out_scores=scores[chosen])
        is_kept = [name in fusion.branches_ for name in branches]
        held_out = fuse(fusion, scores[:, is_kept])
    else:
        final, held_out = fit_parts(chosen)[0], scores[:, 0]
        if final is None:
            raise ValueError(NOTHING_SEEN)
    return Learned(final, outputs, _by_film(windows, outputs.evidence(held_out), lost))


def _by_film(
    windows: TrainingWindows, evidence: Floats, lost: list[list[Span]]
) -> list[FilmScores]:
    """Split the evidence by film, and warn once of what each has lost."""
    for film, spans in zip(windows.films, lost, strict=True):
        report_loss(film.clip, spans)
    return list(map(FilmScores, windows.films, windows.by_film(evidence), lost))


def _score_parts(parts: list[Any], outputs: Outputs, clips: NDArray[np.object_]) -> Floats:
    scores = np.full((len(clips), len(parts), outputs.n_columns), np.nan)
    for index, part in enumerate(parts):
        if part is not None:
            scores[:, index] = outputs.score(part, clips)
    return scores


def _score_rows(
    scorer: Scorer, windows: TrainingWindows, rows: Rows, n_jobs: int | None
) -> tuple[Floats, list[list[Span]]]:
    clips = [film.clip for film in windows.films]
    routes = list(map(given_route, clips, windows.by_film(windows.spans[rows], rows)))
    walks = walk_films(scorer, routes, n_jobs)
    return np.concatenate([each for walk in walks for each in walk.scores]), [w.lost for w in walks]
