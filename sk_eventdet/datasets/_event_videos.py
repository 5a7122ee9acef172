"""Clips and films with known events."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Bunch, check_random_state, check_scalar

from .._files import user_path, written_whole
from ..media import write_video
from ._artwork import PATTERNS, Image
from ._scene import Kinds, Scene
from ._script import plan_cuts, plan_events
from ._soundtrack import SAMPLE_RATE, make_sound

CUES = ("motion", "look", "sound")
MIN_SIDE_PIXELS = 32
GAP_SECONDS = 1.0  # the least time from an event to another, to a cut or to an end of the film
CLIP, FILM, SCRIPT, PICTURE, SOUND = range(5)  # parts of seeds, which keep random streams apart

Range = tuple[float, float]


def make_event_videos(
    folder: str | os.PathLike[str],
    *,
    n_clips: int = 6,
    clip_duration: float = 2.0,
    n_films: int = 1,
    film_duration: float = 20.0,
    labels: Sequence[str] = ("calm", "fight"),
    cues: str | Collection[str] = CUES,
    size: tuple[int, int] = (160, 120),
    frame_rate: float = 25,
    moving_camera: bool = True,
    cuts: bool = True,
    sound: bool = True,
    shot_duration: Range = (3.0, 7.0),
    event_duration: Range | Mapping[str, Range] = (2.0, 4.0),
    event_share: float = 0.3,
    events_at_cuts: bool = False,
    random_state: int | np.random.RandomState | None = 0,
) -> Bunch:
    """Render labelled clips, and films with events at known times.

    Each shot is a new street, in which one robot acts out the events beside a bystander and a
    rolling ball. The files are ``clips/<label>/<label>_K.mp4``, ``films/film_K.mp4`` and
    ``events.csv`` (video, label, start, end). Files of those names are replaced.

    Parameters
    ----------
    folder : path-like
        Where to write. It is created if need be.
    n_clips : int, default=6
        Clips per label. A clip is one shot that shows its label throughout.
    clip_duration : float, default=2.0
        Seconds.
    n_films : int, default=1
        Number of films.
    film_duration : float, default=20.0
        Seconds.
    labels : sequence of str, default=("calm", "fight")
        The background's label, then up to seven labels of events.
    cues : str or collection of {"motion", "look", "sound"}, default=all three
        All that tells the labels apart. In an event the robot moves fast through its usual
        poses, it wears a pattern, or an alarm rings; each in its label's own way.
    size : (int, int), default=(160, 120)
        Width and height in pixels.
    frame_rate : float, default=25
        Frames per second.
    moving_camera : bool, default=True
        Whether the camera pans and zooms.
    cuts : bool, default=True
        Whether a film has more than one shot.
    sound : bool, default=True
        Whether the files have a sound track.
    shot_duration : (float, float), default=(3.0, 7.0)
        Range in seconds. A shot runs longer where its cut would fall within 1 s of an event.
    event_duration : (float, float) or dict of them by label, default=(2.0, 4.0)
        Range in seconds. Events are at least 1 s from each other and from a film's ends.
    event_share : float, default=0.3
        About how much of a film its events fill. Above 0, each film has at least one.
    events_at_cuts : bool, default=False
        Whether each event is a shot of its own, or starts and ends inside a shot.
    random_state : int, RandomState or None, default=0
        The same value gives the same files, however many others are asked for.

    Returns
    -------
    data : Bunch
        Each entry is a 1-D array, with one item per clip or per film.

        clips, labels
            Each clip's path, as a string, and its label.
        films
            Each film's path.
        events
            Each film's table of ``start``, ``end`` (seconds) and ``label``.
        cuts
            Each film's array of the seconds at which a new shot starts.
        clip_boxes, film_boxes
            Each video's table of where the acting robot is, with a row per frame: ``time``,
            and ``x``, ``y``, ``width``, ``height`` in pixels.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     data = make_event_videos(folder, n_clips=1, film_duration=6)
    >>> data.labels.tolist(), data.events[0]["label"].tolist()
    (['calm', 'fight'], ['fight'])
    """
    cues = (cues,) if isinstance(cues, str) else tuple(cues)
    _check_story(labels, cues, sound=sound, cuts=cuts, events_at_cuts=events_at_cuts)
    for name, number in {"n_clips": n_clips, "n_films": n_films}.items():
        check_scalar(number, name, Integral, min_val=0)
    for side in size:
        check_scalar(side, "Each side in size", Integral, min_val=MIN_SIDE_PIXELS)
    check_scalar(frame_rate, "frame_rate", Real, min_val=0, include_boundaries="neither")
    check_scalar(event_share, "event_share", Real, min_val=0, max_val=1)
    for name, seconds in {"clip_duration": clip_duration, "film_duration": film_duration}.items():
        check_scalar(seconds, name, Real, min_val=0, include_boundaries="neither")
    if not isinstance(event_duration, Mapping):
        event_duration = dict.fromkeys(labels[1:], event_duration)
    event_lengths = [
        _in_frames(event_duration.get(label), f"event_duration for {label!r}", frame_rate)
        for label in labels[1:]
    ]
    shot_lengths = _in_frames(shot_duration, "shot_duration", frame_rate)

    root = user_path(folder)
    seed = int(check_random_state(random_state).randint(2**31))
    studio = _Studio(cues, size, frame_rate, moving_camera, sound)
    names = ("clips", "labels", "clip_boxes", "films", "events", "cuts", "film_boxes")
    made: dict[str, list[Any]] = {name: [] for name in names}

    for kind, label in enumerate(labels):
        for index in range(n_clips):
            path = root / "clips" / label / f"{label}_{index}.mp4"
            kinds = np.full(max(1, round(clip_duration * frame_rate)), kind)
            made["clip_boxes"].append(studio.shoot(path, kinds, [], (seed, CLIP, kind, index)))
            made["clips"].append(str(path))
            made["labels"].append(label)

    n_frames, gap = (max(1, round(time * frame_rate)) for time in (film_duration, GAP_SECONDS))
    for index in range(n_films):
        rng = np.random.default_rng((seed, SCRIPT, index))
        events = plan_events(
            n_frames, event_lengths, share=event_share, gap=gap, first_turn=index, rng=rng
        )
        if event_share and event_lengths and not events:
            raise ValueError(
                f"A film of {film_duration} s has no room for an event with {GAP_SECONDS} s on "
                "each side. Raise film_duration, lower event_duration or set event_share=0."
            )
        starts = plan_cuts(
            n_frames, events, shot_lengths, gap=gap, at_events=events_at_cuts, rng=rng
        )
        starts = starts if cuts else []
        kinds = np.zeros(n_frames, np.intp)
        for event in events:
            kinds[event.start : event.stop] = event.kind
        path = root / "films" / f"film_{index}.mp4"
        made["film_boxes"].append(studio.shoot(path, kinds, starts, (seed, FILM, index)))
        made["films"].append(str(path))
        made["cuts"].append(np.array(starts) / frame_rate)
        made["events"].append(_event_table(np.array(events, np.intp), labels, frame_rate))

    if n_films:
        _write_events(root / "events.csv", made["films"], made["events"])
    data = Bunch(**{name: np.fromiter(items, object, len(items)) for name, items in made.items()})
    data.labels = data.labels.astype(str)
    return data


@dataclass(frozen=True)
class _Studio:
    """The settings that all videos of one call share."""

    cues: tuple[str, ...]
    size: tuple[int, int]
    frame_rate: float
    moving_camera: bool
    sound: bool

    def shoot(
        self, path: Path, kinds: Kinds, cuts: list[int], seed: tuple[int, ...]
    ) -> pd.DataFrame:
        """Write one video, and return the acting robot's box in each frame."""
        motions, looks, sounds = (kinds * (cue in self.cues) for cue in CUES)
        shots = list(pairwise([0, *cuts, len(kinds)]))
        boxes = np.empty((len(kinds), 4))

        def frames() -> Iterator[Image]:
            for start, stop in shots:
                scene = Scene(
                    motions[start:stop],
                    looks[start:stop],
                    size=self.size,
                    frame_rate=self.frame_rate,
                    moving_camera=self.moving_camera,
                    rng=np.random.default_rng((*seed, start, PICTURE)),
                )
                boxes[start:stop] = scene.boxes()
                yield from scene.frames()

        def samples() -> Iterator[NDArray[np.float64]]:
            for start, stop in shots:
                rng = np.random.default_rng((*seed, start, SOUND))
                yield from make_sound(sounds[start:stop], start, self.frame_rate, rng)

        path.parent.mkdir(parents=True, exist_ok=True)
        write_video(
            path,
            frames(),
            frame_rate=self.frame_rate,
            samples=samples() if self.sound else None,
            sample_rate=SAMPLE_RATE,
        )
        table = pd.DataFrame(boxes, columns=["x", "y", "width", "height"])
        table.insert(0, "time", np.arange(len(kinds)) / self.frame_rate)
        return table


def _check_story(
    labels: Sequence[str], cues: tuple[str, ...], *, sound: bool, cuts: bool, events_at_cuts: bool
) -> None:
    most = len(PATTERNS) + 1
    if isinstance(labels, str) or not 1 <= len(set(labels)) == len(labels) <= most:
        raise ValueError(
            f"labels must be 1 to {most} different names, the background's first, got {labels!r}."
        )
    for label in labels:
        if not isinstance(label, str) or Path(label).name != label or label[:1] in ("", "."):
            raise ValueError(f"A label must be a plain name for a folder, got {label!r}.")
    if not set(cues) <= set(CUES):
        raise ValueError(f"cues must be among {CUES}, got {cues!r}.")
    if set(cues) == {"sound"} and not sound:
        raise ValueError("Sound is the only cue, but sound=False. Add a cue or set sound=True.")
    if events_at_cuts and not cuts:
        raise ValueError("events_at_cuts=True needs cuts=True.")


def _in_frames(seconds: Range | None, name: str, frame_rate: float) -> Range:
    if seconds is None or np.shape(seconds) != (2,) or not 0 < seconds[0] <= seconds[1] < np.inf:
        raise ValueError(f"{name} must be (shortest, longest) in seconds, got {seconds!r}.")
    return seconds[0] * frame_rate, seconds[1] * frame_rate


def _event_table(events: Kinds, labels: Sequence[str], frame_rate: float) -> pd.DataFrame:
    starts, stops, kinds = events.reshape(-1, 3).T
    return pd.DataFrame(
        {"start": starts / frame_rate, "end": stops / frame_rate, "label": np.array(labels)[kinds]}
    )


def _write_events(path: Path, films: list[str], tables: list[pd.DataFrame]) -> None:
    rows = pd.concat(
        table.assign(video=Path(film).name) for film, table in zip(films, tables, strict=True)
    )
    with written_whole(path) as draft:
        rows[["video", "label", "start", "end"]].to_csv(draft, index=False)
