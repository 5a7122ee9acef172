"""Films of any length for timing, made by repeating a short one without encoding it again."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import av
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

import sk_eventdet as ed

HD = (1280, 720)
REEL_SECONDS = 20


def make_reels(folder: Path, size: tuple[int, int]) -> Any:
    """Render two short films with cuts, events and sound."""
    return ed.datasets.make_event_videos(
        folder, n_clips=0, n_films=2, film_duration=REEL_SECONDS, size=size
    )


def repeat_film(reel: str, events: pd.DataFrame, path: Path, seconds: float) -> pd.DataFrame:
    """Write a reel over and over until it lasts this long, and return the events of the whole."""
    offsets = range(0, round(seconds), REEL_SECONDS)
    with av.open(path, "w") as film:
        with av.open(reel) as source:
            tracks = [film.add_stream_from_template(track) for track in source.streams]
        for offset in offsets:
            with av.open(reel) as source:
                for packet in source.demux():
                    # The sound's lead-in and padding would overlap those of the next repeat.
                    if packet.size and 0 <= packet.pts * packet.time_base < REEL_SECONDS:
                        shift = round(offset / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = tracks[packet.stream.index]
                        film.mux(packet)
    shifted = [events.assign(start=events.start + t, end=events.end + t) for t in offsets]
    return pd.concat(shifted, ignore_index=True)


def repeat_reels(reels: Any, folder: Path, seconds: float) -> tuple[list[Path], list[pd.DataFrame]]:
    """Return a film of this length for each reel, and their tables."""
    paths = [folder / f"{seconds:g}s_{index}.mp4" for index in range(len(reels.films))]
    jobs = zip(reels.films, reels.events, paths, strict=True)
    return paths, [repeat_film(reel, events, path, seconds) for reel, events, path in jobs]


def fit_every_branch(reels: Any) -> Any:
    """Fit the recommended detector in its costliest form, with no branch dropped."""
    detector = ed.make_event_detector(
        classifier=ed.make_event_classifier().set_params(weights=None)
    )
    return detector.fit(reels.films, reels.events)


def extract_once(classifier: Any, videos: Any) -> None:
    """Compute the descriptors of every branch, and drop them."""
    for _, branch in classifier.branches:
        lazy = takewhile(lambda step: not get_tags(step[1]).requires_fit, branch.steps)
        for (stream,) in Pipeline(list(lazy)).fit_transform(videos):
            for _ in stream.chunks():
                pass
