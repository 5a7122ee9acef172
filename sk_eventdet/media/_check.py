"""Finding the unusable files among many, before slow work starts."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from ..streams import Clip, MediaInfo, make_clips
from ._errors import MediaError
from ._limits import MAX_DURATION, MAX_FRAME_PIXELS, MAX_FRAME_RATE, Limits
from ._probe import probe


def check_videos(
    X: Any,
    *,
    max_frame_pixels: int = MAX_FRAME_PIXELS,
    max_frame_rate: float = MAX_FRAME_RATE,
    max_duration: float = MAX_DURATION,
) -> pd.DataFrame:
    """Describe each video, and say which cannot be used and why.

    Only the two ends of a file are read, so damage in its middle shows later, as a warning.

    Parameters
    ----------
    X : column of paths, bytes, files or Clips
    max_frame_pixels, max_frame_rate, max_duration
        The limits, as for `VideoDecoder`.

    Returns
    -------
    DataFrame
        One row per input, with ``video``, ``ok`` and ``problem``, and the whole file's
        ``duration``, ``has_video``, ``has_audio``, ``frame_rate``, ``width`` and ``height``.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.check_videos(["missing.mp4"])["ok"].tolist()
    [False]
    """
    limits = Limits(max_frame_pixels, max_frame_rate, max_duration)
    rows = []
    for clip in make_clips(X):
        try:
            row = {"ok": True, "problem": "", **asdict(_usable(clip, limits))}
        except MediaError as error:
            row = {"ok": False, "problem": str(error), "has_video": False, "has_audio": False}
        rows.append({"video": clip.name, **row})
    columns = ["video", "ok", "problem", *(field.name for field in fields(MediaInfo))]
    index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
    return pd.DataFrame(rows, columns=columns, index=index)


def require_usable(clips: Iterable[Clip], limits: Limits) -> None:
    """Raise one ``MediaError`` that names every clip that cannot be used."""
    problems: dict[str, None] = {}
    for clip in clips:
        try:
            _usable(clip, limits)
        except MediaError as error:
            problems[str(error)] = None
    if len(problems) > 1:
        heading = f"{len(problems)} videos cannot be used. check_videos gives a table to filter by."
        raise MediaError("\n  ".join([heading, *problems]))
    if problems:
        raise MediaError(*problems)


def _usable(clip: Clip, limits: Limits) -> MediaInfo:
    info = probe(clip, limits).info
    if (clip.start or 0) >= info.duration:
        raise MediaError(
            f"{clip.name}: the span starts at {clip.start:g} s, "
            f"but the file ends at {info.duration:g} s."
        )
    return info
