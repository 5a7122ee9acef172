"""Reading and writing tables of 10 to 100,000 intervals."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Result, cpu_seconds
from sk_eventdet.io import read_annotations, write_segments

SIZES = (10, 1_000, 100_000)


def make_events(n_events: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    starts = random.uniform(0, 7200, n_events).round(3)
    return pd.DataFrame(
        {
            "video": [f"film_{number // 100}.mp4" for number in range(n_events)],
            "start": starts,
            "end": starts + random.uniform(0.3, 20, n_events).round(3),
            "label": random.choice(["fight", "fall", "run"], n_events),
            "score": random.random(n_events),
        }
    )


def run(data: Path | None) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for n_events in SIZES:
            events = make_events(n_events)
            repeats = 1 if n_events == max(SIZES) else 3
            for suffix in ("csv", "json"):
                path = Path(folder, f"events.{suffix}")
                for name, work in (
                    ("write_segments", partial(write_segments, events, path)),
                    ("read_annotations", partial(read_annotations, path)),
                ):
                    detail = f"{suffix.upper()}, {n_events:,} intervals"
                    yield Result(name, detail, 1000 * cpu_seconds(work, repeats), unit="ms")
