"""Annotation files of any format as one table."""

import os
from collections.abc import Iterator, Mapping

import pandas as pd

from .._files import user_path
from ._checks import build_table, check_interval
from ._folder import list_files
from ._formats import SUFFIXES, check_options, read_file
from ._interval import AnnotationFile, Options
from ._source import MAX_BYTES, MAX_ROWS, Source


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
    options = Options(format, frame_rate, unit, label, columns, decimal, sheet, max_bytes, max_rows)
    return read_located(path, options).reset_index(drop=True)


def read_located(path: str | os.PathLike[str], options: Options) -> pd.DataFrame:
    """Read as ``read_annotations`` does, with each row's file and place in it as the index."""
    options = check_options(options)
    root = Source(user_path(path), options.max_bytes, options.max_rows)
    intervals, places = [], []
    for file in _files(root, options):
        for interval in read_file(file, in_folder=file.source is not root):
            places.append(file.source.place(interval.row))
            labelled = interval if interval.label else interval._replace(label=options.label or "")
            intervals.append(check_interval(labelled, places[-1]))
            root.check_rows(len(intervals) // 2)  # each event may follow a row for its video
    table = build_table(intervals, places)
    root.check_rows(len(table))
    return table


def _files(root: Source, options: Options) -> Iterator[AnnotationFile]:
    if not root.path.is_dir():
        yield AnnotationFile(root, root.path.stem, options)
        return
    suffixes = set(SUFFIXES[options.format]) if options.format else set().union(*SUFFIXES.values())
    paths = list_files(root.path, suffixes)
    if not paths:
        raise root.error(f"the folder holds no {', '.join(sorted(suffixes))} file.")
    for path in paths:
        video = path.relative_to(root.path).with_suffix("").as_posix()
        yield AnnotationFile(Source(path, root.max_bytes, root.max_rows), video, options)
