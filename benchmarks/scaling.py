"""CPU time and peak memory of each step and entry point, at a usual size and at ten times it."""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import sk_eventdet as ed
from benchmarks.hours import peak_gigabytes
from benchmarks.long_films import REEL_SECONDS, fit_every_branch, make_reels, repeat_film
from sk_eventdet.cli import main as command_line

Work = Callable[[], object]
Rows = Iterator[tuple[str, list[Work]]]

QVGA = (320, 240)
pending: list[Work] = []  # A forked child inherits it, so nothing has to be pickled.


def run_pending() -> tuple[float, float]:
    """Return the CPU seconds and peak gigabytes of the pending work."""
    start = time.process_time()
    pending[0]()
    return time.process_time() - start, peak_gigabytes()


def measure(work: Work) -> tuple[float, float]:
    """Measure work in a child, which starts with the kernels loaded and leaves nothing behind."""
    pending[:] = [work]
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(run_pending).result()


def read(steps: list[Any], video: Any) -> None:
    """Run lazy steps to their end."""
    for _ in make_pipeline(*steps).transform([video])[0, 0].chunks():
        pass


def command(*arguments: object) -> None:
    """Run ``sk-eventdet`` in this process."""
    with suppress(SystemExit), Path(os.devnull).open("w") as null, redirect_stdout(null):
        command_line([str(argument) for argument in arguments])


def lazy_steps() -> dict[str, list[Any]]:
    """Return each step that reads media, after the steps that it needs."""
    video, each_second = ed.VideoDecoder(), ed.FrameSampler(step_seconds=1)
    return {
        "VideoDecoder, all frames in RGB": [video],
        "AudioDecoder": [ed.AudioDecoder()],
        "MFCC": [ed.AudioDecoder(), ed.MFCC()],
        "DenseTrajectories": [video, ed.DenseTrajectories()],
        "DenseSIFT, each second": [video, each_second, ed.DenseSIFT()],
        "KeypointSIFT, each second": [video, each_second, ed.KeypointSIFT()],
        "Harris-Laplace SIFT, each second": [
            video,
            each_second,
            ed.KeypointSIFT(detector="harris-laplace"),
        ],
        "KeyframeSelector": [video, ed.KeyframeSelector()],
    }


def by_length(folder: Path, reels: Any, detector: Any) -> Rows:
    """A 320x240 film of 20 s and of 200 s."""
    films = [folder / f"{times}" / "film.mp4" for times in (1, 10)]
    for film in films:
        film.parent.mkdir()
        seconds = int(film.parent.name) * REEL_SECONDS
        events = repeat_film(reels.films[0], reels.events[0], film, seconds)
        ed.io.write_segments(events.assign(video=film.name), film.with_name("events.csv"))
    ed.io.save_model(detector, model := folder / "model.skops")
    timelines = {film: detector.score_timeline([film]) for film in films}
    segmenters = ed.ShotSegmenter(), ed.HistogramShotSegmenter(), ed.SpaceTimeShotSegmenter()
    works: dict[str, Callable[[Path], object]] = {
        **{name: partial(read, steps) for name, steps in lazy_steps().items()},
        **{type(s).__name__: partial(ed.detect_shots, segmenter=s) for s in segmenters},
        "`predict`, recommended detector": lambda film: detector.predict([film]),
        "`explain`": partial(ed.explain, detector),
        "`write_report`": lambda film: ed.plot.write_report(
            folder / "report.html", detector, [film], timelines[film]
        ),
        "`sk-eventdet shots`": partial(command, "shots"),
        "`sk-eventdet detect`": lambda film: command("detect", model, film, "-o", folder / "e.csv"),
        "`sk-eventdet evaluate`": lambda film: command(
            "evaluate", model, film.parent, "--annotations", film.with_name("events.csv")
        ),
    }
    for name, work in works.items():
        yield name, [partial(work, film) for film in films]


def by_resolution(folder: Path, reels: Any, detector: Any) -> Rows:
    """A clip of 2 s at 240p, 1080p and 4K."""
    clips = [
        ed.datasets.make_event_videos(folder / str(size), n_clips=1, n_films=0, size=size).clips[1]
        for size in (QVGA, (1920, 1080), (3840, 2160))
    ]
    for name, steps in lazy_steps().items():
        yield name, [partial(read, steps, clip) for clip in clips]
    yield "`detect_shots`", [partial(ed.detect_shots, clip) for clip in clips]
    yield "`predict`, recommended detector", [partial(detector.predict, [clip]) for clip in clips]


def copy_clips(data: Any, folder: Path, count: int) -> tuple[list[Path], np.ndarray]:
    """Return this many clips whose bytes all differ, so that the cache takes none for another."""
    rows = np.arange(count) % len(data.clips)
    paths = [folder / data.labels[row] / f"{index}.mp4" for index, row in enumerate(rows)]
    for index, (row, path) in enumerate(zip(rows, paths, strict=True)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(Path(data.clips[row]).read_bytes() + b"\0\0\0\14free" + index.to_bytes(4))
    return paths, data.labels[rows]


def with_cold_cache(folder: Path, work: Callable[..., object], *arguments: Any) -> None:
    """Run work with a cache of its own."""
    os.environ["SK_EVENTDET_CACHE"] = mkdtemp(dir=folder)
    work(*arguments)


def by_count(folder: Path, reels: Any, detector: Any) -> Rows:
    """Training on 20 and 200 clips of 1 s, with a cold cache."""
    data = ed.datasets.make_event_videos(folder, n_clips=100, n_films=0, clip_duration=1)
    order = np.arange(200).reshape(2, -1).T.ravel()
    data.clips, data.labels = data.clips[order], data.labels[order]
    sets = [copy_clips(data, folder / str(count), count) for count in (20, 200)]
    tracks = ed.VideoDecoder(), ed.DenseTrajectories()
    fisher = make_pipeline(*tracks, ed.DescriptorPCA(), ed.FisherVectorEncoder(), ed.LinearSVM())
    works: dict[str, Callable[..., object]] = {
        "`check_videos`": lambda clips, _: ed.check_videos(clips),
        "Tracks, `MeanPooling`": make_pipeline(*tracks, ed.MeanPooling()).fit_transform,
        "Tracks, PCA, Fisher vectors, SVM": fisher.fit,
        "`GridSearchCV` of that, 3 folds x 8 C": GridSearchCV(
            fisher, {"linearsvm__C": np.logspace(-3, 4, 8)}, cv=3
        ).fit,
        "MIC-TJU run 3": ed.make_mictju_pipeline().fit,
        "Nikon": ed.make_nikon_pipeline().fit,
        "Recommended classifier": ed.make_event_classifier().fit,
        "`sk-eventdet train`": lambda clips, _: command(
            "train", clips[0].parent.parent, "-o", folder / "trained.skops"
        ),
    }
    for name, work in works.items():
        yield name, [partial(with_cold_cache, folder, work, *each) for each in sets]


def by_many(folder: Path, reels: Any, detector: Any) -> Rows:
    """500 and 5,000 clips of 0.6 s to predict, and 200 and 2,000 to train on."""
    options = {"n_clips": 50, "n_films": 0, "clip_duration": 0.6, "size": (64, 48)}
    data = ed.datasets.make_event_videos(folder, **options)
    clips, labels = copy_clips(data, folder / "many", 5000)
    model = ed.make_event_classifier()
    fits = [partial(with_cold_cache, folder, model.fit, clips[:n], labels[:n]) for n in (200, 2000)]
    yield "Recommended classifier, `fit`", fits
    predict = detector.classifier_.predict
    yield "Recommended classifier, `predict`", [partial(predict, clips[:n]) for n in (500, 5000)]


def main() -> None:
    """Print one table for each chosen dimension."""
    tables = {"length": by_length, "resolution": by_resolution, "count": by_count, "many": by_many}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=tables, help=f"any of: {', '.join(tables)}")
    os.environ["SK_EVENTDET_CACHE"] = "off"
    with TemporaryDirectory() as name, threadpool_limits(1):
        chosen = parser.parse_args().tables
        reels = make_reels(Path(name), QVGA)
        detector = fit_every_branch(reels)
        for steps in lazy_steps().values():
            read(steps, ed.Clip(reels.films[0], 0, 1))
        for table in chosen:
            print(f"\n{tables[table].__doc__}\n")
            for work, sizes in tables[table](Path(mkdtemp(dir=name)), reels, detector):
                cells = (f"{seconds:.2f} s, {peak:.2f} GB" for seconds, peak in map(measure, sizes))
                print(f"| {work} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
