"""Two cores against one, on the clock. The first call also starts the worker processes."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import parallel_config

import sk_eventdet as ed
from benchmarks.timing import Result

FINAL_RATIO = 1.8
N_ROUNDS = 3


def run(data: Path | None) -> Iterator[Result]:
    with TemporaryDirectory() as name:
        if data is None:
            ed.datasets.make_event_videos(name, n_clips=150, n_films=0, size=(320, 240))
        videos, labels = map(np.asarray, ed.datasets.load_clip_folder(data or Path(name, "clips")))
        model = ed.make_event_classifier().set_params(weights=None).fit(videos[::10], labels[::10])

        def seconds(n_jobs: int) -> float:
            return clock_seconds(lambda: model.predict(videos), n_jobs)

        first = seconds(2)
        alone, paired = np.median([(seconds(1), seconds(2)) for _ in range(N_ROUNDS)], axis=0)
    for work, taken in [("Two cores against one", paired), ("The same, first call", first)]:
        detail = f"{len(videos)} clips in {taken:.1f} s against {alone:.1f} s"
        yield Result(work, detail, alone / taken, at_least=FINAL_RATIO)


def clock_seconds(work: Callable[[], object], n_jobs: int) -> float:
    """Return how long work takes with this many jobs."""
    start = time.perf_counter()
    with parallel_config(n_jobs=n_jobs):
        work()
    return time.perf_counter() - start
