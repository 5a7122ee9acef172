"""Pairing annotations with the videos that they describe."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._files import user_path
from ..media import MediaError, check_videos
from ..metrics import IGNORED, RESERVED_LABELS, UNSCORED
from ._annotations import read_located
from ._checks import check_table
from ._errors import AnnotationError, check_option, first_few
from ._folder import list_videos
from ._interval import Options
from ._video_names import match_names

_OVERRUN = 1.0  # seconds; people round the end of a video up


def load_annotated_videos(
    folder: str | os.PathLike[str],
    annotations: str | os.PathLike[str] | pd.DataFrame,
    *,
    unlisted: str = "error",
    **options: Any,
) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
    """Pair a folder of videos with their annotations, ready for ``SegmentDetector.fit``.

    Parameters
    ----------
    folder : path-like
        The videos, at any depth. A name in the annotations may leave out the folders or the
        extension, or be a path on another computer, as long as it fits only one file.
    annotations : path-like or DataFrame
        Whatever ``read_annotations`` reads, or a table such as it returns.
    unlisted : {"error", "negative", "skip"}, default="error"
        What a video is that the annotations never mention: a mistake, a video without events,
        or one to leave out.
    **options
        Options of ``read_annotations``, such as ``frame_rate``.

    Returns
    -------
    X : ndarray of shape (n_videos,)
        The paths, sorted.
    y : ndarray of shape (n_videos,)
        One table of ``start``, ``end``, ``label`` and any further columns for each video, in
        order of time. An end less than a second past the video's is moved to it. Unscored
        rows, from detections that were corrected by hand, become ignored time.

    Raises
    ------
    AnnotationError
        If a video is missing or unlisted, or a time lies past its video's end.
    MediaError
        If videos cannot be read. All of them are named.

    Warns
    -----
    UserWarning
        If there is no event at all. Such videos can measure false alarms, but not train alone.
    """
    check_option("unlisted", unlisted, ("error", "negative", "skip"))
    if isinstance(annotations, pd.DataFrame):
        if options:
            raise TypeError(f"{', '.join(options)} can only be given with a file, not a table.")
        table, name = check_table(annotations), "annotations"
    else:
        table, name = read_located(annotations, Options(**options)), os.fspath(annotations)
    table["label"] = table["label"].replace(UNSCORED, IGNORED)

    videos = list_videos(folder)
    numbers = match_names(table.pop("video"), videos, user_path(folder))
    tables = dict(iter(table.groupby(numbers.to_numpy())))
    others = [str(video) for number, video in enumerate(videos) if number not in tables]
    if others and unlisted == "error":
        raise AnnotationError(
            f"{name}: {len(others)} of {len(videos)} videos have no row: {first_few(others)}. Pass "
            "unlisted='negative' if they hold no event, or unlisted='skip' to leave them out."
        )

    kept = sorted(tables) if unlisted == "skip" else range(len(videos))
    if not kept:
        raise AnnotationError(f"{name}: no row names a video in {folder}.")
    X = np.array([videos[number] for number in kept], dtype=object)
    y = np.empty(len(X), dtype=object)
    for row, (number, duration) in enumerate(zip(kept, _durations(X), strict=True)):
        y[row] = _fit_to_video(tables.get(number, table[:0]), X[row], duration)
    if (table["start"].isna() | table["label"].isin(RESERVED_LABELS)).all():
        warnings.warn(f"{name}: there is no event, so every video is a negative.", stacklevel=2)
    return X, y


def _durations(videos: NDArray[np.object_]) -> list[float]:
    report = check_videos(videos)
    if problems := list(report.loc[~report["ok"], "problem"]):
        raise MediaError("\n".join(problems))
    return list(report["duration"])


def _fit_to_video(table: pd.DataFrame, video: Path, duration: float) -> pd.DataFrame:
    events = table[table["start"].notna()]
    late = events[(events["start"] > duration) | (events["end"] >= duration + _OVERRUN)]
    if len(late):
        raise AnnotationError(
            f"{late.index[0]}: the event ({late['start'].iloc[0]} to {late['end'].iloc[0]} s) runs "
            f"past the end of {video.name} ({duration:.3f} s). Check the unit and the frame rate."
        )
    events = events.assign(end=events["end"].clip(upper=duration))
    return events.sort_values(["start", "end"], kind="stable", ignore_index=True)
