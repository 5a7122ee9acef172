"""Classifiers that learn from labelled clips, and hard negatives for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from ..metrics import covered_seconds
from ..streams import Workspace, object_array
from ._background import event_classes
from ._branch import fit_branch
from ._film_scores import FilmScores
from ._films import Film
from ._outputs import Outputs, read_outputs
from ._targets import Floats, read_targets

NOTHING_SEEN = (
    "The classifier sees nothing in the events, or nothing outside them: those rows are all NaN. "
    "Check that the files have the pictures or sound that it reads."
)
TRIAL_CLIPS = 32
SAME_SCORE = 1e-9


def fit_to_clips(
    classifier: Any, clips: NDArray[Any], y: Any, background: Any, negatives: Sequence[Any] = ()
) -> Any:
    """Return a fitted copy of the classifier, with ``negatives`` as more of the background."""
    if isinstance(classifier, FrozenEstimator):
        if len(negatives):
            raise ValueError("A FrozenEstimator cannot learn from event_free films.")
        return classifier.estimator
    targets = read_targets(clips, y, None, None)
    extra: NDArray[Any] = np.zeros((len(negatives), len(targets.classes)), int)
    if not targets.multilabel:  # An unclear background fails here, before the slow work.
        backgrounds = np.delete(
            targets.classes, event_classes(targets.classes.tolist(), background)
        )
        if len(negatives) and not len(backgrounds):
            raise ValueError("event_free films need a background class, got background=None.")
        extra = backgrounds[:1].repeat(len(negatives))
    clips = object_array([*clips, *negatives])
    targets = read_targets(clips, np.concatenate([targets.y, extra]), None, None)
    if (fitted := fit_branch(classifier, clips, targets)) is None:
        raise ValueError(NOTHING_SEEN)
    _require_distinct(fitted, read_outputs(fitted, background), clips)
    return fitted


def _require_distinct(classifier: Any, outputs: Outputs, clips: NDArray[Any]) -> None:
    """Refuse a classifier that gives every training clip one score: all time would be an event."""
    scores = np.empty((0, outputs.n_columns))
    muted = object_array(clip.within(Workspace()) for clip in clips)  # Fitting warned of damage.
    for batch in np.split(muted, range(2, len(clips), TRIAL_CLIPS)):  # Two clips usually settle it.
        scores = np.vstack([scores, np.nan_to_num(outputs.score(classifier, batch))])
        if np.ptp(scores, axis=0).max() > SAME_SCORE:
            return
    raise ValueError(
        f"All {len(clips)} clips get the same score, so nothing tells their classes apart. Check "
        "that they are not copies of one file, or black, still or silent."
    )


def hardest_windows(scored: Sequence[FilmScores], count: int) -> list[Any]:
    """Return as clips the readable windows that look most like an event. No two overlap."""
    places = []
    for each in scored:
        windows, scores = each.film.windows, each.evidence.max(axis=1)
        usable = ~np.isnan(scores) & (covered_seconds(windows, each.lost) == 0)
        places += [(scores[row], each.film, windows[row]) for row in np.flatnonzero(usable)]
    taken: dict[Film, list[Floats]] = {each.film: [] for each in scored}
    for _, film, window in sorted(places, key=lambda place: -place[0]):
        if count and all(window[1] <= start or end <= window[0] for start, end in taken[film]):
            taken[film].append(window)
            count -= 1
    return [film.clip.during(*window) for film in taken for window in taken[film]]
