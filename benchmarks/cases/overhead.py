"""Each entry point beside the stages that it calls, on generated 320x240 footage."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import sk_eventdet as ed
from benchmarks.command_line import command
from benchmarks.long_films import fit_every_branch
from benchmarks.processes import Work
from benchmarks.timing import Result, cpu_seconds

MAX_RATIO = 1.2
N_ROUNDS = 2


def run(data: Path | None) -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        options = {"n_clips": 10, "n_films": 2, "film_duration": 40, "size": (320, 240)}
        footage = ed.datasets.make_event_videos(folder, **options)
        detector = fit_every_branch(footage)
        pairs = library(footage, detector) | commands(folder, footage, detector)
        for work, (stages, whole, parts) in pairs.items():
            rounds = [[cold_seconds(w, folder) for w in (whole, parts)] for _ in range(N_ROUNDS)]
            ours, theirs = np.min(rounds, axis=0)
            detail = f"{ours:.2f} s; {stages}, {theirs:.2f} s"
            yield Result(work, detail, ours / theirs, "x the time", at_most=MAX_RATIO)


def cold_seconds(work: Work, folder: Path) -> float:
    """Time work with an empty cache, as a first run has."""
    before, os.environ["SK_EVENTDET_CACHE"] = os.environ["SK_EVENTDET_CACHE"], mkdtemp(dir=folder)
    try:
        return cpu_seconds(work, repeats=1)
    finally:
        os.environ["SK_EVENTDET_CACHE"] = before


def library(footage: Any, detector: Any) -> dict[str, tuple[str, Work, Work]]:
    """Return each estimator's call, and the same work done stage by stage."""
    clips, labels, film = footage.clips, footage.labels, footage.films[0]
    fusion, motion = detector.classifier_, detector.classifier_.branches_["motion"]
    starts = np.arange(0, 40 - detector.window_, detector.stride_)

    def describe() -> None:
        for (stream,) in motion[:3].transform(ed.make_clips(clips, cache=False)):
            motion["fisher"].transform(
                [ed.DescriptorStream.from_arrays(chunk.parts) for chunk in stream.chunks()]
            )

    def detect() -> None:
        ed.detect_shots(film)
        fusion.decision_function([ed.Clip(film, t, t + detector.window_) for t in starts])

    def validate() -> None:
        for C in (1, 100):
            cross_val_score(model := clone(motion).set_params(svm__C=C), clips, labels, cv=3)
        model.fit(clips, labels)

    return {
        "`Pipeline.predict`": (
            "describing with no cache, then encoding",
            lambda: motion.predict(clips),
            describe,
        ),
        "`LateFusionClassifier.predict`": (
            "its branches",
            lambda: fusion.predict(clips),
            lambda: [branch.predict(clips) for branch in fusion.branches_.values()],
        ),
        "`GridSearchCV.fit`": (
            "its fits and scores",
            lambda: GridSearchCV(motion, {"svm__C": [1, 100]}, cv=3).fit(clips, labels),
            validate,
        ),
        "`SegmentDetector.predict`": (
            "shots, and scoring the windows",
            lambda: detector.predict([film]),
            detect,
        ),
        "An event scorer": (
            "`predict`",
            lambda: ed.metrics.make_event_scorer("event_f1")(detector, [film], footage.events[:1]),
            lambda: detector.predict([film]),
        ),
    }


def commands(folder: Path, footage: Any, detector: Any) -> dict[str, tuple[str, Work, Work]]:
    """Return each command, and the library calls behind it."""
    film, events = footage.films[0], ("--annotations", folder / "events.csv")
    ed.io.save_model(detector, model := folder / "model.skops")
    detect = "detect", model, film, "-o", folder / "found.csv"
    train = "--folds", 0, "-o", folder / "trained.skops"

    def report() -> None:
        timelines = detector.score_timeline([film])
        ed.plot.write_report(folder / "report.html", detector, [film], timelines)

    return {
        "`sk-eventdet train`, clips": (
            "`fit`",
            lambda: command("train", folder / "clips", *train),
            lambda: ed.make_event_detector().fit(footage.clips, footage.labels),
        ),
        "`sk-eventdet train`, films": (
            "`fit`",
            lambda: command("train", folder / "films", *events, *train),
            lambda: ed.make_event_detector().fit(footage.films, footage.events),
        ),
        "`sk-eventdet detect`": (
            "`predict`",
            lambda: command(*detect),
            lambda: detector.predict([film]),
        ),
        "`sk-eventdet detect --report`": (
            "`score_timeline` and `write_report`",
            lambda: command(*detect, "--report", folder / "report.html"),
            report,
        ),
        "`sk-eventdet evaluate`": (
            "`score`",
            lambda: command("evaluate", model, folder / "films", *events),
            lambda: detector.score(footage.films, footage.events),
        ),
        "`sk-eventdet shots`": (
            "`detect_shots`",
            lambda: command("shots", film),
            lambda: ed.detect_shots(film),
        ),
    }
