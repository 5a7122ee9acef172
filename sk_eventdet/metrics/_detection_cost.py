"""TRECVID's cost of deciding which clips show an event."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import roc_curve
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import type_of_target, unique_labels

from ._comparison import Average

Columns = dict[Hashable, tuple[NDArray[np.bool_], NDArray[Any]]]


def normalized_detection_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    minimum: bool = False,
    pos_label: Hashable | Sequence[Hashable] | None = None,
    classes: ArrayLike | None = None,
    miss_cost: float = 80.0,
    false_alarm_cost: float = 1.0,
    event_prior: float = 0.001,
    average: Average = "macro",
) -> Any:
    """Return the normalized detection cost (NDC) of TRECVID's multimedia event detection.

    With the default constants, those of MED11 and MED12, it is the miss rate plus 12.4875 times
    the false alarm rate. Perfect answers cost 0, and always saying no costs 1.

    Parameters
    ----------
    y_true : array-like of shape (n_clips,) or (n_clips, n_labels)
        Each clip's label, or a 0/1 column per label.
    y_pred : array-like of shape (n_clips,) or (n_clips, n_labels)
        Decisions in the form of ``y_true``. With ``minimum``, scores: a column per class, or
        for two classes just the event's.
    minimum : bool, default=False
        Return the lowest cost at any threshold, instead of the actual cost of the decisions.
    pos_label : label or list of labels, default=None
        The labels that are events; the rest are background. None takes 1 of two classes that
        are numbers or booleans, and all of three or more. Two named classes need it.
    classes : array-like, default=None
        All classes in the order of the score columns, if ``y_true`` may lack some.
    miss_cost, false_alarm_cost : float, default=80 and 1
        The cost of each kind of error.
    event_prior : float, default=0.001
        How likely a clip is to show the event where the system will be used.
    average : "macro" or None, default="macro"
        Take the mean over events, or return each one's cost. An event that is in no clip, or in
        all, has no cost and is left out.

    Returns
    -------
    cost : float or Series

    Examples
    --------
    >>> normalized_detection_cost([1, 1, 0, 0], [1, 0, 0, 0])
    0.5
    >>> normalized_detection_cost([1, 1, 0, 0], [0.9, 0.3, 0.2, 0.1], minimum=True)
    0.0
    """
    if not (miss_cost > 0 and false_alarm_cost > 0 and 0 < event_prior < 1):
        raise ValueError(
            "The costs must be positive and event_prior between 0 and 1, got "
            f"{miss_cost=}, {false_alarm_cost=} and {event_prior=}."
        )
    if average not in ("macro", None):
        raise ValueError(f"average must be 'macro' or None, got {average!r}.")
    weights = np.array([miss_cost * event_prior, false_alarm_cost * (1 - event_prior)])
    per_miss, per_false_alarm = weights / weights.min()

    costs = {}
    columns = _split(np.asarray(y_true), np.asarray(y_pred), minimum, pos_label, classes)
    for event, (present, answers) in columns.items():
        if present.all() or not present.any():
            continue
        if minimum:
            false_alarm_rate, hit_rate, _ = roc_curve(present, answers)
        else:
            false_alarm_rate, hit_rate = answers[~present].mean(), answers[present].mean()
        costs[event] = np.min(per_miss * (1 - hit_rate) + per_false_alarm * false_alarm_rate)
    if not costs:
        raise ValueError(f"y_true needs clips with and without one of the events {list(columns)}.")
    return pd.Series(costs) if average is None else float(np.mean(list(costs.values())))


def _split(
    true: NDArray[Any], answers: NDArray[Any], scored: bool, pos_label: Any, classes: Any
) -> Columns:
    """Return for each event which clips show it, and the decisions or scores on it."""
    check_consistent_length(true, answers)
    true, answers = (a.ravel() if a.shape[1:] == (1,) else a for a in (true, answers))
    if not scored and type_of_target(answers).startswith("continuous"):
        raise ValueError("y_pred holds scores, not decisions. Threshold them or pass minimum=True.")
    if true.ndim == 2:
        names = unique_labels(true).tolist()
    elif classes is not None:
        names = np.asarray(classes).tolist()
    else:
        names = (unique_labels(true) if scored else unique_labels(true, answers)).tolist()
    events = _choose_events(names, pos_label, binary=true.ndim == 1 and len(names) <= 2)

    if true.ndim == answers.ndim == 1 and (not scored or (len(names) <= 2 and len(events) == 1)):
        return {event: (true == event, answers if scored else answers == event) for event in events}
    if answers.shape != (len(true), len(names)):
        raise ValueError(
            f"y_pred must have a column for each of the labels {names}, got shape {answers.shape}."
        )
    present = true == 1 if true.ndim == 2 else true[:, np.newaxis] == np.array(names)
    answers = answers if scored else answers == 1
    return {name: (present[:, i], answers[:, i]) for i, name in enumerate(names) if name in events}


def _choose_events(names: list[Any], pos_label: Any, *, binary: bool) -> list[Any]:
    if pos_label is not None:
        events = np.ravel(pos_label).tolist()
        if not set(events) <= set(names):
            raise ValueError(f"pos_label must be among the labels {names}, got {pos_label!r}.")
        return events
    if not binary:
        return names
    if set(names) <= {-1, 0, 1}:
        return [1]
    # Misses and false alarms cost different amounts, so a wrong guess would mislead.
    raise ValueError(f"Say which of {names} is the event, with pos_label=.")
