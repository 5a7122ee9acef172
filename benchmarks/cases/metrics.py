"""Every metric on 10, 10,000 and 100,000 intervals."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Result, cpu_seconds
from sk_eventdet import metrics

SIZES = (10, 10_000, 100_000)
ROWS_PER_FILM = 1000
# Ten times the rows may cost this many times as much: sorting, and arrays that outgrow the cache.
MAX_GROWTH = 15
METRICS = (
    metrics.map2014,
    metrics.temporal_map,
    metrics.event_f1,
    partial(metrics.false_alarms_per_hour, durations=10 * ROWS_PER_FILM),
    metrics.event_curve,
    metrics.frame_average_precision,
    metrics.frame_roc_auc,
)


def make_tables(n_rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return overlapping true events of three labels, and a shifted prediction for each."""
    rng = np.random.default_rng(0)
    starts = rng.uniform(2, 10 * min(n_rows, ROWS_PER_FILM), n_rows)
    true = pd.DataFrame(
        {
            "video": np.arange(n_rows) // ROWS_PER_FILM,
            "start": starts,
            "end": starts + rng.uniform(1, 10, n_rows),
            "label": rng.choice(["fight", "fall", "run"], n_rows),
        }
    )
    shifts = rng.uniform(-2, 2, n_rows)
    return true, true.assign(start=starts + shifts, end=true["end"] + shifts, score=-abs(shifts))


def run(data: Path | None) -> Iterator[Result]:
    """Report each metric's times, and how they grow with the input."""
    tables = [make_tables(size) for size in SIZES]
    calls = {
        getattr(metric, "func", metric).__name__: [partial(metric, *pair) for pair in tables]
        for metric in METRICS
    }
    calls["normalized_detection_cost"] = [
        partial(metrics.normalized_detection_cost, found.index % 2, found["score"], minimum=True)
        for _, found in tables
    ]
    for name, sized in calls.items():
        seconds = [cpu_seconds(call) for call in sized]
        times = ", ".join(f"{n:,}: {1000 * t:.0f} ms" for n, t in zip(SIZES, seconds, strict=True))
        detail = f"100,000 rows against 10,000 ({times})"
        yield Result(f"`{name}`", detail, seconds[2] / seconds[1], at_most=MAX_GROWTH)
