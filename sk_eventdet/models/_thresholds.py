"""Choosing a label's threshold from its events on held-out timelines."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

EVEN_ODDS = 0.5


def choose_threshold(
    curves: pd.DataFrame, label: Any, min_precision: float | None, max_alarms: float | None
) -> float:
    """Return the threshold with the best F1, or with the most hits within the given limits.

    ``curves`` comes from `event_curve`. The threshold lies halfway between the last
    event that it keeps and the first that it drops.
    """
    curve = curves[curves["label"].isin([label])]
    scores = np.concatenate([[1.0], curve["threshold"], [0.0]])
    merit = curve["f1"].to_numpy()
    is_limited = min_precision is not None or max_alarms is not None
    if is_limited:
        is_precise = curve["precision"] >= (min_precision or 0)
        is_quiet = curve["false_alarms_per_hour"] <= (np.inf if max_alarms is None else max_alarms)
        merit = (curve["n_hits"] * (is_precise & is_quiet)).to_numpy()
    if merit.any():
        best = int(merit.argmax()) + 1
        return float(scores[best : best + 2].mean())
    threshold = float(scores[:2].mean()) if is_limited else EVEN_ODDS
    warnings.warn(
        f"No threshold finds a held-out {label!r} event{' within the limits' * is_limited}, so it "
        f"is set to {threshold:.3g}. Add examples of it, in several films, or set threshold=.",
        stacklevel=2,
    )
    return threshold
