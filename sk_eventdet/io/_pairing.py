"""Pairing annotations with the videos that they describe."""

import difflib
import math
import os
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._files import user_path
from ..media import MediaError, check_videos
from ..metrics import IGNORED, RESERVED_LABELS, UNSCORED
from ._annotations import build_table, check_interval, read_located
from ._errors import AnnotationError, check_option, quoted
from ._folder import MEDIA_SUFFIXES, list_videos
from ._interval import Interval

_OVERRUN = 1.0  # seconds; people round the end of a video up
_SHOWN = 10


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
        If a video is missing or unlisted, a time lies past its video's end, or there is no
        event at all.
    MediaError
        If videos cannot be read. All of them are named.
    """
    check_option("unlisted", unlisted, ("error", "negative", "skip"))
    if isinstance(annotations, pd.DataFrame):
        if options:
            raise TypeError(f"{', '.join(options)} can only be given with a file, not a table.")
        table, name = _check_table(annotations), "annotations"
    else:
        table, name = read_located(annotations, **options), os.fspath(annotations)
    table["label"] = table["label"].replace(UNSCORED, IGNORED)
    if not (table["start"].notna() & ~table["label"].isin(RESERVED_LABELS)).any():
        raise AnnotationError(f"{name}: there is no event, so every video would be a negative.")

    videos = list_videos(folder)
    numbers = table.pop("video").pipe(_match_names, videos, user_path(folder))
    tables = dict(iter(table.groupby(numbers.to_numpy())))
    others = [str(video) for number, video in enumerate(videos) if number not in tables]
    if others and unlisted == "error":
        raise AnnotationError(
            f"{name}: {len(others)} of {len(videos)} videos have no row: {_some(others)}. Pass "
            "unlisted='negative' if they hold no event, or unlisted='skip' to leave them out."
        )

    kept = sorted(tables) if unlisted == "skip" else range(len(videos))
    X = np.array([videos[number] for number in kept], dtype=object)
    y = np.empty(len(X), dtype=object)
    for row, (number, duration) in enumerate(zip(kept, _durations(X), strict=True)):
        y[row] = _fit_to_video(tables.get(number, table[:0]), X[row], duration)
    return X, y


def _some(names: list[str], separator: str = ", ") -> str:
    rest = [f"and {len(names) - _SHOWN} more"] if len(names) > _SHOWN else []
    return separator.join(names[:_SHOWN] + rest)


def _check_table(table: pd.DataFrame) -> pd.DataFrame:
    """Put a caller's own table through the checks that a file gets."""
    main = ["video", "start", "end", "label"]
    if missing := [column for column in main if column not in table]:
        raise AnnotationError(f"annotations: the table lacks the columns {missing}.")
    intervals, places = [], [f"annotations, row {index}" for index in table.index]
    for place, record in zip(places, table.to_dict("records"), strict=True):
        video, start, end, label = (None if pd.isna(v) else v for v in map(record.pop, main))
        try:
            start, end = (math.nan if time is None else float(time) for time in (start, end))
        except (TypeError, ValueError):
            raise AnnotationError(
                f"{place}: expected seconds, but found {quoted(start)} and {quoted(end)}."
            ) from None
        video, label = ("" if text is None else str(text).strip() for text in (video, label))
        if label and math.isnan(start) and math.isnan(end):
            raise AnnotationError(f"{place}: the event {quoted(label)} has no times.")
        intervals.append(check_interval(Interval(None, video, start, end, label, record), place))
    return build_table(intervals, places)


def _split_name(name: str) -> tuple[tuple[str, ...], str]:
    """Return a name's folders and stem, and its media extension, all in one letter case."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    stem, dot, extension = plain.rpartition(".")
    if dot + extension not in MEDIA_SUFFIXES:
        stem, extension = plain, ""
    parts = tuple(part for part in stem.split("/") if part not in ("", ".", ".."))
    return parts or ("",), extension


def _shared_tail(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """Return the length of the shorter path if the longer ends with it, and else 0."""
    length = min(len(first), len(second))
    return length if first[-length:] == second[-length:] else 0


def _match_names(names: pd.Series, videos: list[Path], folder: Path) -> pd.Series:
    """Replace each name by the position in ``videos`` of the one file that it fits."""
    relative = [video.relative_to(folder).as_posix() for video in videos]
    files = [_split_name(name) for name in relative]
    by_stem = defaultdict(list)
    for number, (parts, _) in enumerate(files):
        by_stem[parts[-1]].append(number)

    matches: dict[str, int] = {}
    claims: dict[int, str] = {}
    faults: list[str] = []
    for place, name in names.drop_duplicates().items():
        parts, extension = _split_name(name)
        fits = {
            number: (relative[number] == name, tail, len(files[number][0]) == tail, same_type)
            for number in by_stem[parts[-1]]
            for same_type in [files[number][1] == extension]
            if (tail := _shared_tail(parts, files[number][0]))
        }
        closest = max(fits.values(), default=None)
        best = [number for number, fit in fits.items() if fit == closest]
        if not best:
            close = difflib.get_close_matches(name[-200:], relative, 1) if not faults else []
            hint = f" Is it {close[0]!r}?" if close else ""
            faults.append(f"{place}: there is no video {quoted(name)} in {folder}.{hint}")
        elif len(best) > 1:
            options = _some([relative[number] for number in best])
            faults.append(f"{place}: {quoted(name)} could be any of {options}. Give its path.")
        elif not _shared_tail(parts, _split_name(other := claims.setdefault(best[0], name))[0]):
            faults.append(
                f"{place}: {quoted(name)} and {quoted(other)} both fit only {relative[best[0]]}. "
                "If they are one video, give them one name."
            )
        else:
            matches[name] = best[0]
    if faults:
        raise AnnotationError(_some(faults, "\n"))
    return names.map(matches)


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
