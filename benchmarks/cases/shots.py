"""Shot detection in 720p H.264, beside the fastest of PySceneDetect's three detectors."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import scenedetect

import sk_eventdet as ed
from benchmarks.shots import OURS, PEERS
from benchmarks.timing import Result, cpu_seconds
from sk_eventdet.io import list_videos
from sk_eventdet.media import write_video

SIZE = 1280, 720
N_FRAMES = 500


def write_film(path: Path, data: Path | None) -> None:
    """Join clips into one film, enlarged to 720p."""
    if data is None:
        videos = ed.datasets.make_event_videos(path.parent, n_films=0, size=(640, 360)).clips
    else:
        videos = list_videos(data)[::20]
    streams = ed.VideoDecoder().transform(videos)[:, 0]
    frames = (frame for stream in streams for chunk in stream.chunks() for frame in chunk.frames)
    enlarged = (cv2.resize(frame, SIZE) for frame in itertools.islice(frames, N_FRAMES))
    write_video(path, enlarged, frame_rate=25)


def run(data: Path | None) -> Iterator[Result]:
    """Time whole calls, decoding included. The peer's decoder threads count as CPU time."""
    with TemporaryDirectory() as folder:
        film = Path(folder) / "film.mp4"
        write_film(film, data)
        peer = min(
            cpu_seconds(lambda each=each: scenedetect.detect(str(film), each()), repeats=2)
            for each in PEERS
        )
        for segmenter in OURS:
            seconds = cpu_seconds(partial(ed.detect_shots, film, segmenter()))
            yield Result(
                f"`detect_shots`, {segmenter.__name__}",
                f"{N_FRAMES / seconds:.0f} frames/s; PySceneDetect {N_FRAMES / peer:.0f}",
                peer / seconds,
                at_least=2 if segmenter is ed.ShotSegmenter else None,
            )
