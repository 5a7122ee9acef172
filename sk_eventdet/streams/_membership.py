"""Which descriptors belong to which intervals."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._reading import TIME_TOLERANCE, Span


def merge_spans(spans: ArrayLike, gap: float = TIME_TOLERANCE) -> NDArray[np.float64]:
    """Return the union of (n, 2) spans, sorted. Those at most ``gap`` apart are joined."""
    pairs = np.asarray(spans, np.float64).reshape(-1, 2)
    if not len(pairs):
        return pairs
    starts, ends = pairs[np.argsort(pairs[:, 0])].T
    reach = np.maximum.accumulate(ends)
    apart = starts[1:] > reach[:-1] + gap
    return np.column_stack([starts[np.append(True, apart)], reach[np.append(apart, True)]])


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
