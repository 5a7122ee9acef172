"""Scores over time, on a fixed time base that is the same for every way of segmenting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..metrics import UNSCORED, covered_seconds, intersect_intervals, subtract_intervals
from ..streams import TIME_TOLERANCE, Span
from ._films import MIN_SHOT_SECONDS, TIME_DECIMALS, Film
from ._targets import Floats


def make_timeline(
    film: Film, log_odds: Floats, lost: Sequence[Span], labels: Sequence[Any], step: float
) -> pd.DataFrame:
    """Turn the (n_windows, n_labels) scores into a row per label and step, then unscored rows.

    A window's score belongs to its middle. It is interpolated within a shot, never across a cut.
    """
    ticks = _ticks(film.span, step)
    readable = subtract_intervals(film.shots, lost)
    ticks = ticks[covered_seconds(ticks, readable) > np.diff(ticks)[:, 0] / 2]
    tables = []
    if len(ticks):
        middles = film.windows.mean(axis=1)
        own = np.searchsorted(middles, film.shots) - (0, 1)  # Each shot's first and last window.
        earliest, latest = middles[own.clip(0, len(middles) - 1)].T
        times = ticks.mean(axis=1)
        shot = np.searchsorted(film.shots[1:, 0], times, side="right")
        times = times.clip(earliest[shot], latest[shot])
        for label, column in zip(labels, log_odds.T, strict=True):
            tables.append(interval_table(ticks, label, expit(np.interp(times, middles, column))))
    # Losses shorter than a step leave the ticks in place, and are listed all the same.
    unscored = subtract_intervals([film.span], intersect_intervals(ticks, readable))
    unscored = unscored[np.diff(unscored)[:, 0] >= MIN_SHOT_SECONDS]
    return join_tables([*tables, interval_table(unscored, UNSCORED, np.nan)])


def interval_table(spans: Floats, label: Any, scores: Floats | float) -> pd.DataFrame:
    """Return a table of ``start``, ``end``, ``label`` and ``score``."""
    starts, ends = spans.round(TIME_DECIMALS).T
    return pd.DataFrame({"start": starts, "end": ends, "label": label, "score": scores})


def join_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack one or more tables. Those without rows have no say in the column types."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _ticks(span: Span, step: float) -> Floats:
    first = math.floor((span[0] + TIME_TOLERANCE) / step)
    last = max(first + 1, math.ceil((span[1] - TIME_TOLERANCE) / step))
    edges = np.concatenate([span[:1], np.arange(first + 1, last) * step, span[1:]])
    return np.column_stack([edges[:-1], edges[1:]])
