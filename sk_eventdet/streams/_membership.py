"""Which descriptors belong to which intervals."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ._reading import TIME_TOLERANCE, Span


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return the union of spans, sorted. Those that touch are joined."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + TIME_TOLERANCE:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def spans_within(spans: Iterable[Span], bounds: Span) -> list[Span]:
    """Return the parts of the spans that lie within the bounds."""
    first, last = bounds
    return [(max(a, first), min(b, last)) for a, b in spans if a < last and first < b]


def group_descriptors(
    times: NDArray[np.float64], ends: NDArray[np.float64], intervals: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Group the descriptors that lie wholly inside the same half-open (m, 2) intervals.

    Returns each descriptor's group, or -1 if no interval holds it, and an (m, n_groups) table
    of the groups in each interval. Overlapping windows can then share one sum per group.
    """
    starts, start_rank = np.unique(intervals[:, 0] - TIME_TOLERANCE, return_inverse=True)
    stops, stop_rank = np.unique(intervals[:, 1] - TIME_TOLERANCE, return_inverse=True)
    n_started = np.searchsorted(starts, times, side="right")
    n_stopped = np.searchsorted(stops, ends, side="right")
    codes, groups = np.unique(n_started * (len(stops) + 1) + n_stopped, return_inverse=True)
    started, stopped = np.divmod(codes, len(stops) + 1)
    holds = (start_rank[:, None] < started) & (stop_rank[:, None] >= stopped)
    is_held = holds.any(axis=0)
    return np.where(is_held, np.cumsum(is_held) - 1, -1)[groups], holds[:, is_held]
