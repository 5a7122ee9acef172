"""Scores of a timeline, moment by moment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_auc_score

from ._comparison import Average, Comparison, Events, Labels, average_over_labels
from ._intervals import Floats, Indices, contains, intersect_intervals, merge_intervals
from ._tables import Durations, Tables


def frame_average_precision(
    y_true: Tables,
    y_pred: Tables,
    *,
    durations: Durations = None,
    trapezoid: bool = False,
    labels: Labels = None,
    average: Average = "macro",
) -> Any:
    """Return the average precision over all frames of all films.

    Time is weighed exactly, so no frame rate is needed. A moment takes the highest score of the
    rows that hold it, and ranks last if none does.

    Parameters
    ----------
    y_true, y_pred, labels, average
        As in ``temporal_map``. ``y_pred`` is usually a timeline that covers each film.
    durations : float, sequence or dict by video, default=None
        Each film's length in seconds. With None, a film ends with its last row in either table.
    trapezoid : bool, default=False
        Join the curve's points by straight lines, as XD-Violence does, instead of by steps.

    Returns
    -------
    ap : float or Series

    Examples
    --------
    >>> import pandas as pd
    >>> true = pd.DataFrame({"start": [0], "end": [1], "label": "fight"})
    >>> line = pd.DataFrame({"start": [0, 2], "end": [2, 3], "label": "fight", "score": [0.9, 0.1]})
    >>> frame_average_precision(true, line), frame_roc_auc(true, line)
    (0.5, 0.75)
    """
    comparison = Comparison(y_true, y_pred, labels, durations)

    def measure(true: Events, predicted: Events) -> float | None:
        inside, ranks, seconds = _moments(true, predicted, comparison)
        if not inside.any():
            return None
        if not trapezoid:
            return float(average_precision_score(inside, ranks, sample_weight=seconds))
        precision, recall, _ = precision_recall_curve(inside, ranks, sample_weight=seconds)
        return float(auc(recall, precision))

    return average_over_labels(comparison, measure, average)


def frame_roc_auc(
    y_true: Tables,
    y_pred: Tables,
    *,
    durations: Durations = None,
    labels: Labels = None,
    average: Average = "macro",
) -> Any:
    """Return the area under the ROC curve over all frames of all films, as UCF-Crime does.

    The parameters are those of ``frame_average_precision``. If no label has time both in and
    out of events, the result is 0.5, with a warning.
    """
    comparison = Comparison(y_true, y_pred, labels, durations)

    def measure(true: Events, predicted: Events) -> float | None:
        inside, ranks, seconds = _moments(true, predicted, comparison)
        if inside.all() or not inside.any():
            return None
        return float(roc_auc_score(inside, ranks, sample_weight=seconds))

    return average_over_labels(comparison, measure, average, undefined=0.5)


def _moments(
    true: Events, predicted: Events, comparison: Comparison
) -> tuple[NDArray[np.bool_], Indices, Floats]:
    """Cut the time that counts at every edge; return each piece's truth, rank and seconds."""
    counted = intersect_intervals(comparison.counted, comparison.film_spans())
    edges = np.unique(np.vstack([counted, true.spans, predicted.spans]))
    _, ranks = np.unique(predicted.scores, return_inverse=True)
    highest = _highest_cover(np.searchsorted(edges, predicted.spans), ranks + 1, len(edges))
    pieces = np.flatnonzero(contains(counted, edges))
    inside = contains(merge_intervals(true.spans), edges[pieces])
    return inside, highest[pieces], edges[pieces + 1] - edges[pieces]


def _highest_cover(ranges: Indices, values: Indices, size: int) -> Indices:
    """Return at each position the highest value of the ranges that hold it, or 0.

    Two runs whose length is a power of two cover any range. Runs are marked at their first
    position, and handed down to their halves level by level.
    """
    starts, stops = ranges.T
    levels = np.frexp(stops - starts)[1] - 1
    highest = np.zeros(size, np.intp)
    for level in range(levels.max(initial=-1), -1, -1):
        run, chosen = 1 << level, levels == level
        highest[run:] = np.maximum(highest[run:], highest[:-run])
        np.maximum.at(highest, starts[chosen], values[chosen])
        np.maximum.at(highest, stops[chosen] - run, values[chosen])
    return highest
