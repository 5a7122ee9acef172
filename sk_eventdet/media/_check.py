"""Finding the unusable files among many, before slow work starts."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from ..streams import Clip, MediaInfo, make_clips
from ._errors import MediaError
from ._limits import MAX_DURATION, MAX_FRAME_PIXELS, MAX_FRAME_RATE, Limits, check_limits
from ._probe import Contents, probe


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
        A file that was cut short is ``ok``, and ``missing_seconds`` says how much it lacks.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.check_videos(["missing.mp4"])["ok"].tolist()
    [False]
    """
    limits = Limits(max_frame_pixels, max_frame_rate, max_duration)
    check_limits(limits)
    rows = []
    for clip in make_clips(X):
        try:
            contents = usable_contents(clip, limits)
            missing = contents.info.duration - contents.readable_until
            row = {"ok": True, "problem": "", "missing_seconds": missing, **asdict(contents.info)}
        except MediaError as error:
            row = {"ok": False, "problem": str(error), "has_video": False, "has_audio": False}
        rows.append({"video": clip.name, **row})
    columns = [
        "video",
        "ok",
        "problem",
        *(field.name for field in fields(MediaInfo)),
        "missing_seconds",
    ]
    index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
    return pd.DataFrame(rows, columns=columns, index=index)


def require_usable(clips: Iterable[Clip], limits: Limits) -> None:
    """Raise one ``MediaError`` that names every clip that cannot be used."""
    problems: dict[str, None] = {}
    for clip in clips:
        try:
            usable_contents(clip, limits)
        except MediaError as error:
            problems[str(error)] = None
    if len(problems) > 1:
        heading = f"{len(problems)} videos cannot be used. check_videos gives a table to filter by."
        raise MediaError("\n  ".join([heading, *problems]))
    if problems:
        raise MediaError(*problems)


def usable_contents(clip: Clip, limits: Limits) -> Contents:
    """Probe the file, and also refuse a span that lies past its end."""
    contents = probe(clip, limits)
    info = contents.info
    if (clip.start or 0) >= info.duration:
        raise MediaError(
            f"{clip.name}: the span starts at {clip.start:g} s, "
            f"but the file ends at {info.duration:g} s."
        )
    return contents
