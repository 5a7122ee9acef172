"""Clips listed in a table."""

import os
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..io import read_table
from ..io._interval import AnnotationFile, Options
from ..io._labels import unify_labels
from ..io._source import Source
from ..io._times import UNIT_WORDS, TimeReader, check_frame_rate
from ..streams import Clip, make_clips

EDGE_NAMES = {
    "start": ("start", "start time", "begin", "onset"),
    "end": ("end", "end time", "stop", "offset"),
}
# A header may name its unit, as in "Start (ms)". One that names none is in seconds.
TIME_COLUMNS = {
    f"{edge} {unit}": [f"{name} {word}" for name in names for word in words]
    + list(names) * (unit == "seconds")
    for edge, names in EDGE_NAMES.items()
    for unit, words in UNIT_WORDS.items()
}
COLUMNS = {
    "path": ["file path", "video path", "file", "file name", "video", "clip"],
    "label": ["class", "category"],
    "group": [],
    "region": [],
    "mask": [],
    **TIME_COLUMNS,
}
MISSING_FILES_SHOWN = 10


def load_manifest(
    path: str | os.PathLike[str], *, frame_rate: float | None = None, decimal: str | None = None
) -> tuple[NDArray[np.object_], NDArray[np.str_]]:
    """Read a CSV, TSV or xlsx table that has a row per labelled clip.

    The columns are ``path``, which is relative to the table, and ``label``. ``group``, ``start``,
    ``end``, ``region`` and ``mask`` are optional, and so are their cells; see ``Clip``. A region
    is ``x y width height``, and a mask is one or more of those. Times and labels are read as
    ``read_annotations`` reads them.

    Parameters
    ----------
    path : path-like
        The table.
    frame_rate : float, default=None
        Frames per second, needed only for columns such as ``start_frame``.
    decimal : {".", ","}, default=None
        The decimal mark, needed only if a time such as ``1,250`` leaves it in doubt.

    Returns
    -------
    clips : ndarray of Clip, of shape (n_clips,)
    labels : ndarray of str, of shape (n_clips,)

    Raises
    ------
    AnnotationError
        If a row is wrong or names a file that is not there.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     Path(folder, "a.mp4").touch()
    ...     _ = Path(folder, "clips.csv").write_text("path,label,start\\na.mp4,fight,1:30")
    ...     clips, labels = load_manifest(Path(folder, "clips.csv"))
    >>> clips[0].start, labels.tolist()
    (90.0, ['fight'])
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.', ',' or None, got {decimal!r}.")
    source = Source(Path(path).expanduser())
    table = read_table(source.path, COLUMNS, required=["path", "label"])
    if table.empty:
        raise source.error("there are no rows under the header.")
    for column in ("path", "label"):
        if len(rows := table.index[table[column] == ""]):
            raise source.error(f"the {column} is empty.", int(rows[0]))

    options = Options(check_frame_rate(frame_rate), None, None, {}, decimal, None)
    reader = TimeReader(
        AnnotationFile(source, "", options), table.filter(list(TIME_COLUMNS)).to_numpy().ravel()
    )
    labels = unify_labels(table["label"].tolist(), [source.place(row) for row in table.index])
    files = _find_files(table["path"], source)
    clips = [
        _make_clip(files[row], cells, row, reader, source)
        for row, cells in table.to_dict("index").items()
    ]

    first_seen: dict[Clip, tuple[int, str]] = {}
    for row, clip, label in zip(table.index, clips, labels, strict=True):
        other_row, other = first_seen.setdefault(clip, (row, label))
        if other != label:
            raise source.error(f"the clip is {label!r} here but {other!r} in row {other_row}.", row)
    return make_clips(clips), np.array(labels)


def _find_files(cells: pd.Series, source: Source) -> dict[int, Path]:
    """Return each row's file, or name the missing ones together."""
    files = {
        # Unlike Path's, these functions accept any text. Windows writes backslashes.
        row: source.path.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111
        for row, cell in cells.items()
    }
    if missing := [row for row, file in files.items() if not os.path.isfile(file)]:  # noqa: PTH113
        shown = ", ".join(f"{cells[row]!r} (row {row})" for row in missing[:MISSING_FILES_SHOWN])
        raise source.error(
            f"{len(missing)} of {len(files)} files are not there: {shown}"
            f"{' and more' * (len(missing) > MISSING_FILES_SHOWN)}. "
            f"Paths are relative to {source.path.absolute().parent}."
        )
    return files


def _make_clip(
    file: Path, cells: dict[str, str], row: int, reader: TimeReader, source: Source
) -> Clip:
    span: dict[str, float] = {}
    for column in filter(cells.get, TIME_COLUMNS):
        edge, unit = column.split()
        if edge not in span:
            span[edge] = reader.seconds(cells[column], row, unit)
    try:
        region, mask = (_numbers(cells.get(column, ""), column) for column in ("region", "mask"))
        return Clip(
            file,
            span.get("start"),
            span.get("end"),
            region=region or None,
            mask=[mask[first : first + 4] for first in range(0, len(mask), 4)],
            group=unicodedata.normalize("NFC", cells.get("group", "")) or None,
        )
    except ValueError as error:
        raise source.error(str(error).removeprefix(f"{file}: "), row) from None


def _numbers(cell: str, column: str) -> list[int]:
    words = re.findall(r"[^\s,;()\[\]]+", cell)
    if not all(word.isdecimal() for word in words):
        raise ValueError(f"a {column} is 'x y width height' in whole pixels, got {cell!r}.")
    return [int(word) for word in words]
