"""From one label's scores over time to ranked events."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import grey_closing, median_filter
from scipy.signal import find_peaks, peak_widths

from ..metrics import UNSCORED
from ._targets import Floats
from ._timelines import interval_table, join_tables

# A label's smoothing, merge_gap, min_duration, start_shift and end_shift in seconds, and stretch.
Rules = Mapping[str, float]

NO_REFINEMENT = {"start_shift": 0.0, "end_shift": 0.0, "stretch": 1.0}
MIN_PEAK = 1e-3


def propose_events(timeline: pd.DataFrame, rules: Mapping[Any, Rules], step: float) -> pd.DataFrame:
    """Return the candidate events of every label, best first, then the unscored rows."""
    tables = []
    for label, own_rules in rules.items():
        rows = timeline[timeline["label"].isin([label])]
        ticks, scores = rows[["start", "end"]].to_numpy(float), rows["score"].to_numpy(float)
        tables.append(interval_table(*_label_events(ticks, scores, own_rules, step, label)))
    events = join_tables(tables).sort_values(["score", "start"], ascending=[False, True])
    return join_tables([events, timeline.loc[timeline["label"].isin([UNSCORED]), events.columns]])


def keep_events(candidates: pd.DataFrame, thresholds: Mapping[Any, float]) -> pd.DataFrame:
    """Return the candidates that reach their threshold, and the unscored rows, in order of time."""
    is_weak = candidates["score"] < candidates["label"].map(thresholds).astype(float)
    return candidates[~is_weak].sort_values("start", kind="stable", ignore_index=True)


def _label_events(
    ticks: Floats, scores: Floats, rules: Rules, step: float, label: Any
) -> tuple[Floats, Any, Floats]:
    if not len(ticks):
        return ticks, label, scores
    numbers = (ticks.mean(axis=1) // step).astype(np.intp)
    first = numbers.min() - 1  # A zero at each end lets an event touch the film's edge.
    signal = np.zeros(numbers.max() - first + 2)
    signal[numbers - first] = scores
    inner = median_filter(signal[1:-1], _odd(rules["smoothing"] / step), mode="reflect")
    signal[1:-1] = grey_closing(inner, _odd(rules["merge_gap"] / step + 1), mode="nearest")

    peaks, shape = find_peaks(signal, height=MIN_PEAK, prominence=0)
    peaks = peaks[shape["prominences"] > signal[peaks] / 2]
    bases = signal[peaks], np.zeros_like(peaks), np.full_like(peaks, len(signal) - 1)
    _, _, left, right = peak_widths(signal, peaks, 0.5, bases)
    runs = np.unique(np.column_stack([np.ceil(left), np.floor(right) + 1]).astype(np.intp), axis=0)
    sums = np.append(0, np.cumsum(signal))
    means = np.diff(sums[runs])[:, 0] / np.diff(runs)[:, 0]
    spans = refine((runs + first) * step, rules).clip(ticks.min(), ticks.max())
    is_long = np.diff(spans)[:, 0] >= max(rules["min_duration"] - 1e-6, 1e-6)
    return spans[is_long], label, means[is_long].clip(0, 1)


def refine(spans: Floats, rules: Rules) -> Floats:
    """Stretch each span about its middle, then shift its ends."""
    middles = spans.mean(axis=1, keepdims=True)
    shifts = rules["start_shift"], rules["end_shift"]
    return middles + (spans - middles) * rules["stretch"] + shifts


def _odd(size: float) -> int:
    return 2 * int(size / 2) + 1
