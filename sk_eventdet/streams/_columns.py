"""The column of objects that steps take and give."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._files import user_path
from ._clip import Clip


def object_array(items: Iterable[Any]) -> NDArray[np.object_]:
    """Return a 1-D array of the items, without looking inside tables or bytes."""
    return np.fromiter(items, dtype=object)


def column_cells(X: Any) -> list[Any]:
    """Return the cells of a list, array, Series or one-column table. One video is one cell."""
    if _is_one_cell(X):
        return [X]
    cells = []
    for row in np.asarray(X, dtype=object) if hasattr(X, "__array__") else X:
        if isinstance(row, list | tuple | np.ndarray):
            if len(row) != 1:
                raise ValueError(
                    f"Expected one column of videos, got {len(row)} columns. "
                    "Select the column, for instance with a ColumnTransformer."
                )
            row = row[0]
        cells.append(row)
    return cells


def make_clips(X: Any, *, groups: Iterable[Any] | None = None, **options: Any) -> NDArray[Any]:
    """Turn a column of paths, bytes, files or clips into a 1-D array of clips.

    Parameters
    ----------
    X : list, array, Series or one-column table
        The videos.
    groups : sequence, default=None
        The group of each video.
    **options
        Further arguments of `Clip`, such as ``mask`` or ``cache``, for the cells that are not
        clips yet.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.make_clips(["a.mp4", "b.mp4"], groups=["hall", "yard"])[1]
    Clip('b.mp4', group='yard')
    """
    clips = [cell if isinstance(cell, Clip) else Clip(cell, **options) for cell in column_cells(X)]
    if groups is not None:
        if len(groups := list(groups)) != len(clips):
            raise ValueError(
                f"Expected a group for each of {len(clips)} videos, got {len(groups)}."
            )
        clips = [clip.in_group(group) for clip, group in zip(clips, groups, strict=True)]
    return object_array(clips)


def clip_groups(X: Any) -> NDArray[np.intp] | None:
    """Number the groups of the video column in ``X``, or return None if it has no such column."""
    table = X if hasattr(X, "shape") else np.array(X, dtype=object)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biufc":
        return None
    rows = np.asarray(table, dtype=object)
    if rows.ndim not in (1, 2) or rows.size == 0:
        return None
    columns = [column for column in rows.reshape(len(rows), -1).T if _is_video(column[0])]
    if not columns:
        return None
    clips = make_clips(max(columns, key=lambda column: isinstance(column[0], Clip)))
    names = (clip.source if pd.isna(clip.group) is True else (clip.group,) for clip in clips)
    return pd.factorize(object_array(names))[0]


def _is_one_cell(X: Any) -> bool:
    is_source = isinstance(X, str | bytes | bytearray | memoryview) or hasattr(X, "seekable")
    return is_source or not (isinstance(X, Iterable) or hasattr(X, "__array__"))


def _is_video(cell: Any) -> bool:
    if isinstance(cell, str):
        return os.path.isfile(user_path(cell))  # noqa: PTH113 (never raises)
    return isinstance(cell, Clip | Path | bytes) or hasattr(cell, "seekable")
