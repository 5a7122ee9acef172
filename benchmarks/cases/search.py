"""A search and training, on clips."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_score

import sk_eventdet as ed
from benchmarks.long_films import extract_once
from benchmarks.timing import Result, cpu_seconds


def run(data: Path | None) -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        if data is None:
            ed.datasets.make_event_videos(folder, n_clips=50, n_films=0, size=(320, 240))
        videos, labels = map(np.asarray, ed.datasets.load_clip_folder(data or folder / "clips"))
        few = np.linspace(0, len(videos) - 1, 30).astype(int)
        ed.make_event_classifier().fit(videos[few], labels[few])  # Compiles the kernels.
        yield search(videos[few], labels[few], folder / "search")
        yield training(videos, labels, folder / "training")


def search(videos: np.ndarray, labels: np.ndarray, cache: Path) -> Result:
    model = ed.make_mictju_pipeline(3, n_components=32)
    once = cpu_seconds(partial(cross_val_score, model, videos, labels, cv=5), 1)
    grid = GridSearchCV(model, {"fusion__video__svm__C": np.logspace(-3, 4, 8)}, cv=5)
    tuned = cpu_seconds(partial(grid.fit, ed.make_clips(videos, cache=cache), labels), 1)
    detail = f"{len(videos)} clips: {tuned:.0f} s; one 5-fold run, cache off, {once:.0f} s"
    return Result("Search, 5 folds x 8 values", detail, tuned / once, "x the time", at_most=0.7)


def training(videos: np.ndarray, labels: np.ndarray, cache: Path) -> Result:
    model = ed.make_event_classifier()
    once = cpu_seconds(partial(extract_once, model, videos), 1)
    fit = cpu_seconds(partial(model.fit, ed.make_clips(videos, cache=cache), labels), 1)
    detail = f"{len(videos)} clips in {fit:.0f} s; one extraction {once:.0f} s"
    return Result("Classifier training, cache cold", detail, fit / once, "x the time", at_most=2)
