"""CPU time and peak memory of each step and entry point, at a usual size and at ten times it."""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import cv2
import numpy as np
from matplotlib import pyplot
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import sk_eventdet as ed
from benchmarks.command_line import command
from benchmarks.long_films import fit_every_branch, make_reels, repeat_film
from benchmarks.processes import Work, cost_in_fork
from sk_eventdet.media import write_video

Rows = Iterator[tuple[str, list[Work]]]

QVGA = (320, 240)


def read(steps: list[Any], video: Any) -> None:
    """Run lazy steps to their end."""
    for _ in make_pipeline(*steps).transform([video])[0, 0].chunks():
        pass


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


def video_works(folder: Path, detector: Any) -> dict[str, Callable[[Any], object]]:
    """Return everything that can be done to one video."""
    ed.io.save_model(detector, model := folder / "model.skops")
    segmenters = ed.ShotSegmenter(), ed.HistogramShotSegmenter(), ed.SpaceTimeShotSegmenter()
    detect = partial(command, "detect", model, "-o", folder / "found.csv")

    def draw(plot: Callable[..., object], video: Any) -> None:
        plot(video)
        pyplot.close("all")

    return {
        **{name: partial(read, steps) for name, steps in lazy_steps().items()},
        **{type(s).__name__: partial(ed.detect_shots, segmenter=s) for s in segmenters},
        "Recommended classifier, `predict`": lambda video: detector.classifier_.predict([video]),
        "Recommended detector, `predict`": lambda video: detector.predict([video]),
        "`explain`": partial(ed.explain, detector),
        "`plot.space_time`": partial(draw, ed.plot.space_time),
        "`plot.keyframes`": partial(draw, ed.plot.keyframes),
        "`plot.tracks`": partial(draw, ed.plot.tracks),
        "`sk-eventdet shots`": partial(command, "shots"),
        "`sk-eventdet detect`": detect,
        "The same with `--report`": partial(detect, "--report", folder / "report.html"),
        "The same with `--clips`": partial(detect, "--clips", folder / "cut"),
    }


def by_video(folder: Path, detector: Any, videos: list[Any]) -> Rows:
    """Pair each work with each video."""
    for name, work in video_works(folder, detector).items():
        yield name, [partial(work, video) for video in videos]


def by_length(folder: Path, reels: Any, detector: Any) -> Rows:
    """A 320x240 film of 40 s and of 400 s."""
    films = {seconds: folder / f"{seconds}.mp4" for seconds in (40, 400)}
    for seconds, film in films.items():
        repeat_film(reels.films[0], reels.events[0], film, seconds)
    return by_video(folder, detector, list(films.values()))


def by_resolution(folder: Path, reels: Any, detector: Any) -> Rows:
    """A clip of 2 s at 240p, 1080p and 4K."""
    folders = {size: folder / str(size[1]) for size in (QVGA, (1920, 1080), (3840, 2160))}
    for size, own in folders.items():  # Apart, or the memory of rendering would count.
        cost_in_fork(partial(ed.datasets.make_event_videos, own, n_clips=1, n_films=0, size=size))
    return by_video(folder, detector, [next(f.glob("clips/fight/*")) for f in folders.values()])


def by_scene(folder: Path, reels: Any, detector: Any) -> Rows:
    """20 s at 320x240 of an empty street, of a few robots, and of a crowd of them."""
    paths = [folder / f"{name}.mp4" for name in ("empty", "few", "crowd")]
    cost_in_fork(partial(write_scenes, reels.films[0], paths))
    return by_video(folder, detector, paths)


def write_scenes(film: str, paths: list[Path]) -> None:
    """Write a film's first frame held still, the film, and sixteen moments of it side by side."""
    (stream,) = ed.VideoDecoder().transform([film])[0]
    frames = np.concatenate([chunk.frames for chunk in stream.chunks()])
    small = np.stack([cv2.resize(each, (80, 60), interpolation=cv2.INTER_AREA) for each in frames])
    crowd = np.block([[[np.roll(small, 31 * (4 * y + x), 0)] for x in range(4)] for y in range(4)])
    for path, scene in zip(paths, (frames[[0] * len(frames)], frames, crowd), strict=True):
        write_video(path, scene, frame_rate=25)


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
    """200 and 2,000 clips of 0.6 s at 64x48."""
    options = {"n_clips": 50, "n_films": 0, "clip_duration": 0.6, "size": (64, 48)}
    data = ed.datasets.make_event_videos(folder, **options)
    clips, labels = copy_clips(data, folder / "many", 2000)
    model = ed.make_event_classifier()
    fits = [partial(with_cold_cache, folder, model.fit, clips[:n], labels[:n]) for n in (200, 2000)]
    yield "Recommended classifier, `fit`", fits
    predict = detector.classifier_.predict
    yield "Recommended classifier, `predict`", [partial(predict, clips[:n]) for n in (200, 2000)]


def warm_up(folder: Path, detector: Any) -> None:
    """Load every kernel and library, on footage that no table uses."""
    data = ed.datasets.make_event_videos(folder, n_clips=3, size=(64, 48), random_state=1)
    for work in video_works(folder, detector).values():
        work(data.films[0])
    for system in ed.make_mictju_pipeline(n_components=4), ed.make_nikon_pipeline():
        system.fit(data.clips, data.labels)


def main() -> None:
    """Print one table for each chosen dimension."""
    tables = {
        "length": by_length,
        "resolution": by_resolution,
        "scene": by_scene,
        "count": by_count,
        "many": by_many,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=tables, help=f"any of: {', '.join(tables)}")
    os.environ["SK_EVENTDET_CACHE"] = "off"
    with TemporaryDirectory() as name, threadpool_limits(1):
        chosen = parser.parse_args().tables
        reels = make_reels(Path(name), QVGA)
        detector = fit_every_branch(reels)
        warm_up(Path(mkdtemp(dir=name)), detector)
        for table in chosen:
            print(f"\n{tables[table].__doc__}\n")
            for work, sizes in tables[table](Path(mkdtemp(dir=name)), reels, detector):
                cells = (str(cost_in_fork(size)) for size in sizes)
                print(f"| {work} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
