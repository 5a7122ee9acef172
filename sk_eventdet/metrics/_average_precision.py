"""Average precision of ranked events."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from ._comparison import Average, Comparison, Events, Labels, average_over_labels
from ._matching import RATIO_TOLERANCE, check_iou, claim, claim_by_iou, count_down, find_pairs
from ._tables import Tables

ACTIVITYNET_IOUS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


def temporal_map(
    y_true: Tables,
    y_pred: Tables,
    *,
    iou: float | Sequence[float] = ACTIVITYNET_IOUS,
    labels: Labels = None,
    average: Average = "macro",
) -> Any:
    """Return mean average precision over temporal IoU thresholds, as ActivityNet defines it.

    Predictions of all films are ranked together and matched as in ``event_f1``. Each precision
    is replaced by the highest at any later rank. Unlike in ActivityNet's script, equal scores
    enter together, so the order of rows and films has no effect.

    Parameters
    ----------
    y_true, y_pred, labels
        As in ``event_f1``. Labels without a true event are left out.
    iou : float or sequence of float, default=(0.5, 0.55, ..., 0.95)
        The thresholds to average over. THUMOS14 uses 0.3 to 0.7.
    average : "macro" or None, default="macro"
        Take the mean over labels, or return each label's value.

    Returns
    -------
    map : float or Series
        0, with a warning, if there is no true event.

    Examples
    --------
    >>> true = pd.DataFrame({"start": [0, 20], "end": [10, 30], "label": "fight"})
    >>> found = pd.DataFrame(
    ...     {"start": [0, 5, 40, 18], "end": [4, 9, 50, 32], "score": [4, 3, 2, 1]}
    ... ).assign(label="fight")
    >>> temporal_map(true, found, iou=0.5)
    0.125
    """
    thresholds = [check_iou(value) for value in np.ravel(iou).tolist()]
    if not thresholds:
        raise ValueError("iou must hold at least one threshold.")
    comparison = Comparison(y_true, y_pred, labels)

    def measure(true: Events, predicted: Events) -> float:
        pairs = find_pairs(true, predicted, comparison.counted)
        total = 0.0
        for threshold in thresholds:
            _, n_predicted, n_hits = count_down(predicted.scores, claim_by_iou(pairs, threshold)[0])
            envelope = np.maximum.accumulate((n_hits / n_predicted)[::-1])[::-1]
            total += envelope @ np.diff(n_hits, prepend=0)
        return total / (len(true.rows) * len(thresholds))

    return average_over_labels(comparison, measure, average)


def map2014(
    y_true: Tables,
    y_pred: Tables,
    *,
    max_rank: int | None = None,
    denominator: Literal["true", "hits"] | None = None,
    pooled: bool = False,
    claim_several: bool = False,
    labels: Labels = None,
    average: Average = "macro",
) -> Any:
    """Return mean average precision in the style of MediaEval 2014's violent scenes task.

    A prediction hits a true event if they share more than half of either. Further hits on a
    claimed event leave the ranking. Of equal scores, the earlier start ranks first. The rule is
    lenient, since one frame inside an event hits it: report ``temporal_map`` too.

    This was not checked against the task's own script. The points in doubt are parameters.

    Parameters
    ----------
    y_true, y_pred, labels, average
        As in ``temporal_map``.
    max_rank : int, default=None
        Cut each ranking here. 100 gives MAP@100.
    denominator : {"true", "hits"}, default=None
        Divide by the true events or by those found. None means "hits" if the ranking is cut.
    pooled : bool, default=False
        Rank all films together, or take the mean over the films that have a true event.
    claim_several : bool, default=False
        Let a prediction claim every free event that it hits, or just the one it overlaps most.

    Returns
    -------
    map : float or Series

    Examples
    --------
    >>> true = pd.DataFrame({"start": [0, 20], "end": [10, 30], "label": "fight"})
    >>> found = pd.DataFrame(
    ...     {"start": [0, 5, 40, 18], "end": [4, 9, 50, 32], "score": [4, 3, 2, 1]}
    ... ).assign(label="fight")
    >>> round(map2014(true, found), 4)
    0.8333
    """
    if max_rank is not None and not max_rank >= 1:
        raise ValueError(f"max_rank must be at least 1, or None, got {max_rank!r}.")
    if denominator not in ("true", "hits", None):
        raise ValueError(f"denominator must be 'true', 'hits' or None, got {denominator!r}.")
    by_hits = max_rank is not None if denominator is None else denominator == "hits"
    comparison = Comparison(y_true, y_pred, labels)

    def measure(true: Events, predicted: Events) -> float:
        pairs = find_pairs(true, predicted, comparison.counted)
        shorter = np.minimum(pairs.predicted_seconds, pairs.true_seconds)
        hits = (pairs.shared > (0.5 + RATIO_TOLERANCE) * shorter) | (shorter == 0)
        claimers, _ = claim(pairs, hits, pairs.shared, several=claim_several)
        n_claimed = np.bincount(claimers, minlength=len(predicted.rows))
        ranked = (n_claimed > 0) | ~np.isin(np.arange(len(n_claimed)), pairs.predicted[hits])

        n_true = np.bincount(true.films * (not pooled), minlength=len(comparison.videos))
        films, n_claimed = predicted.films[ranked] * (not pooled), n_claimed[ranked]
        rankings = pd.Series(n_claimed > 0).groupby(films)
        ranks = rankings.cumcount().to_numpy() + 1
        n_claimed = n_claimed * (ranks <= (max_rank or np.inf))
        precisions = rankings.cumsum().to_numpy() / ranks
        sums = np.bincount(films, precisions * n_claimed, len(n_true))
        counts = np.bincount(films, n_claimed, len(n_true)) if by_hits else n_true
        return float(np.mean((sums / np.maximum(counts, 1))[n_true > 0]))

    return average_over_labels(comparison, measure, average)
