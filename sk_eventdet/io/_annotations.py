"""Annotation files of any format as one table."""

import math
import os
from collections.abc import Iterator, Mapping

import pandas as pd

from .._files import user_path
from ._errors import AnnotationError, check_option, quoted
from ._folder import list_files
from ._formats import SUFFIXES, read_file
from ._interval import AnnotationFile, Interval, Options
from ._labels import unify_labels
from ._source import MAX_BYTES, MAX_ROWS, Source
from ._times import UNITS, check_frame_rate
from ._typed_table import COLUMNS

_LATEST = 1e8  # seconds, about three years; a larger number is a date
_DIGITS = 6


def read_annotations(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    frame_rate: float | None = None,
    unit: str | None = None,
    label: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_bytes: int = MAX_BYTES,
    max_rows: int = MAX_ROWS,
) -> pd.DataFrame:
    """Read an annotation file, or a folder of them, as one table of intervals.

    Parameters
    ----------
    path : path-like
        A file, or a folder whose annotation files are all read. A file that names no video
        describes the video of its own name.
    format : str, optional
        ``"table"`` (CSV, TSV, xlsx), ``"json"``, ``"boris"``, ``"elan"``, ``"audacity"``,
        ``"label-studio"``, ``"vsd"``, ``"etf"``, ``"activitynet"``, ``"ucf-crime"`` or
        ``"xd-violence"``. By default it is recognised from the content.
    frame_rate : float, optional
        Frames a second, for times that are frame numbers or timecodes. VSD (25), UCF-Crime (30)
        and XD-Violence (24) have their own; Label Studio's timelines need it.
    unit : {"seconds", "milliseconds", "minutes", "frames"}, optional
        The unit of plain numbers in a table whose headers state none. By default, seconds.
    label : str, optional
        The label of events that have none.
    columns : mapping of str to str, optional
        Headers that are not recognised, such as ``{"start": "Anfang"}``. The keys are
        ``video``, ``start``, ``end``, ``duration``, ``label``, ``subject``, ``score`` and
        ``frame_rate``. For ELAN, ``{"label": "tier"}`` takes labels from the tiers' names.
    decimal : {".", ","}, optional
        The decimal mark, needed only where the file leaves a number such as ``1,250`` in doubt.
    sheet : str, optional
        The sheet of a workbook, needed only if several hold annotations.
    max_bytes : int, default=50_000_000
        The limit on each file, and on the unpacked content of a workbook.
    max_rows : int, default=1_000_000
        The limit on the rows of each file, and on all intervals together.

    Returns
    -------
    DataFrame
        ``video``, ``start``, ``end`` (seconds, half-open; equal for a point) and ``label``,
        then whatever else the format holds, such as ``subject``. A video that is declared to
        have no events has one row whose times and label are missing.

    Raises
    ------
    AnnotationError
        If a file is wrong, ambiguous or too large. The message names the file and the row.

    Warns
    -----
    UserWarning
        If labels differ only in letter case or spaces. They get their commonest spelling.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "events.csv")
    ...     _ = path.write_text("Film;Start;End;Class\\nyard.mp4;1:15,5;1:20;fight\\n")
    ...     read_annotations(path)
          video  start   end  label
    0  yard.mp4   75.5  80.0  fight
    """
    table = read_located(
        path,
        format=format,
        frame_rate=frame_rate,
        unit=unit,
        label=label,
        columns=columns,
        decimal=decimal,
        sheet=sheet,
        max_bytes=max_bytes,
        max_rows=max_rows,
    )
    return table.reset_index(drop=True)


def read_located(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    frame_rate: float | None = None,
    unit: str | None = None,
    label: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_bytes: int = MAX_BYTES,
    max_rows: int = MAX_ROWS,
) -> pd.DataFrame:
    """Read as ``read_annotations`` does, with each row's file and place in it as the index."""
    check_option("format", format, (None, *SUFFIXES))
    check_option("unit", unit, (None, *UNITS))
    check_option("decimal", decimal, (None, ".", ","))
    for column in columns or {}:
        check_option("each key of columns", column, COLUMNS)
    options = Options(check_frame_rate(frame_rate), unit, label, columns or {}, decimal, sheet)

    root = Source(user_path(path), max_bytes, max_rows)
    intervals, places = [], []
    for file in _files(root, format, options):
        for interval in read_file(file, format, in_folder=file.source is not root):
            places.append(file.source.place(interval.row))
            labelled = interval if interval.label else interval._replace(label=label or "")
            intervals.append(check_interval(labelled, places[-1]))
            root.check_rows(len(intervals) // 2)  # each event may follow a row for its video
    table = build_table(intervals, places)
    root.check_rows(len(table))
    return table


def _files(root: Source, format: str | None, options: Options) -> Iterator[AnnotationFile]:
    if not root.path.is_dir():
        yield AnnotationFile(root, root.path.stem, options)
        return
    suffixes = set(SUFFIXES[format]) if format else set().union(*SUFFIXES.values())
    paths = list_files(root.path, suffixes)
    if not paths:
        raise root.error(f"the folder holds no {', '.join(sorted(suffixes))} file.")
    for path in paths:
        video = path.relative_to(root.path).with_suffix("").as_posix()
        yield AnnotationFile(Source(path, root.max_bytes, root.max_rows), video, options)


def check_interval(interval: Interval, place: str) -> Interval:
    """Refuse an impossible interval, and round off the noise of unit conversions."""
    if not interval.video:
        raise AnnotationError(f"{place}: the video's name is empty. Give it in every row.")
    if not interval.is_event and math.isnan(interval.end):
        return interval
    start, end = round(interval.start, _DIGITS) + 0.0, round(interval.end, _DIGITS)
    if not interval.label:
        cause = "the event has no label. Fill it in, or pass label= for all such rows"
    elif math.isnan(start) or math.isnan(end):
        cause = f"the event {quoted(interval.label)} has only one of its two times"
    elif start < 0:
        cause = f"the event starts ({start} s) before the video does"
    elif end < start:
        cause = f"the event ends ({end} s) before it starts ({start} s)"
    elif end > _LATEST:
        cause = f"the event ends at {end:g} s. Times must count from the start of the video"
    elif interval.details.get("score") in (math.inf, -math.inf):
        cause = "the score is infinite"
    else:
        return interval._replace(start=start, end=end)
    raise AnnotationError(f"{place}: {cause}.")


def build_table(intervals: list[Interval], places: list[str]) -> pd.DataFrame:
    """Tabulate the events, and one row without times for each video that has none."""
    listed = {interval.video for interval in intervals if interval.is_event}
    kept, index = [], []
    for interval, place in zip(intervals, places, strict=True):
        if interval.is_event or interval.video not in listed:
            listed.add(interval.video)
            kept.append(interval)
            index.append(place)
    labels = unify_labels([one.label if one.is_event else "" for one in kept], index)
    details = dict.fromkeys(name for interval in kept for name in interval.details)
    table = pd.DataFrame(
        {
            "video": [interval.video for interval in kept],
            "start": [interval.start for interval in kept],
            "end": [interval.end for interval in kept],
            "label": [label or None for label in labels],
        }
        | {name: [interval.details.get(name) for interval in kept] for name in details},
        index=index,
    )
    return table.astype({"start": float, "end": float})
