"""Interval tables: their reserved labels, their rules, and the time that counts in them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._intervals import Floats, intersect_intervals, subtract_intervals

REVIEWED = "reviewed"
IGNORED = "ignored"
UNSCORED = "unscored"
RESERVED_LABELS = (REVIEWED, IGNORED, UNSCORED)

COLUMNS = ["start", "end", "label"]
MAX_SECONDS = 1e9  # 31 years; later times are timestamps or the wrong unit

Tables = pd.DataFrame | Sequence[pd.DataFrame] | NDArray[np.object_] | pd.Series
Durations = float | Sequence[float] | Floats | Mapping[Hashable, float] | pd.Series | None


def check_intervals(
    table: pd.DataFrame, *, scored: bool = False, name: str = "The table"
) -> pd.DataFrame:
    """Return a copy of an interval table with times as floats, or say which row is wrong.

    Parameters
    ----------
    table : DataFrame
        Columns ``start`` and ``end`` in seconds, and ``label``. Others are kept. A table
        without rows needs no columns.
    scored : bool, default=False
        Whether the rows are predictions. Each event then needs a finite ``score``, which is 1
        if there is no such column.
    name : str, default="The table"
        What to call the table in an error. Rows are counted from 0.

    Examples
    --------
    >>> check_intervals(pd.DataFrame({"start": [75.5], "end": [12], "label": ["fight"]}))
    Traceback (most recent call last):
    ValueError: The table, row 0: the interval ends (12.0 s) before it starts (75.5 s).
    """
    return _check_rows(_check_columns(table, scored, name), scored, lambda i: f"{name}, row {i}")


def stack_tables(tables: Sequence[Any], *, scored: bool, name: str) -> pd.DataFrame:
    """Check many tables at once, and return them as one with each row's table in ``film``."""
    names = [name] if len(tables) == 1 else [f"{name}[{film}]" for film in range(len(tables))]
    parts = [_check_columns(table, scored, name) for table, name in zip(tables, names, strict=True)]
    films = np.repeat(np.arange(len(parts)), [len(part) for part in parts])

    def locate(row: int) -> str:
        return f"{names[films[row]]}, row {row - np.searchsorted(films, films[row])}"

    stacked = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    return _check_rows(stacked, scored, locate).assign(film=films)


def counted_time(table: pd.DataFrame, span: tuple[float, float] = (0.0, np.inf)) -> Floats:
    """Return the time within ``span`` that counts, as sorted, separate (start, end) rows.

    If the table has ``REVIEWED`` rows, only time inside them or inside an event counts.
    ``IGNORED`` and ``UNSCORED`` time never does.

    >>> rows = [(0, 60, REVIEWED), (10, 20, IGNORED), (70, 75, "fight")]
    >>> counted_time(pd.DataFrame(rows, columns=["start", "end", "label"])).tolist()
    [[0.0, 10.0], [20.0, 60.0], [70.0, 75.0]]
    """
    table = check_intervals(table)
    return counted_in_films(table, np.zeros(len(table), np.intp), np.array([span], np.float64))


def counted_in_films(table: pd.DataFrame, films: NDArray[np.intp], spans: Floats) -> Floats:
    """Like ``counted_time``, for rows of several films that take ``spans`` of one timeline."""
    rows, labels = times(table), table["label"]
    left_out = labels.isin([IGNORED, UNSCORED]).to_numpy()
    seen_whole = ~np.isin(np.arange(len(spans)), films[labels.isin([REVIEWED]).to_numpy()])
    seen = np.vstack([rows[~left_out], spans[seen_whole]])
    return subtract_intervals(intersect_intervals(seen, spans), rows[left_out])


def times(table: pd.DataFrame) -> Floats:
    """Return a checked table's (start, end) rows."""
    return np.column_stack([table["start"].to_numpy(), table["end"].to_numpy()])


def _check_columns(table: Any, scored: bool, name: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"{name} must be a DataFrame with the columns {COLUMNS}, got {type(table).__name__}."
        )
    if not table.columns.is_unique:
        raise ValueError(f"{name} has two columns of one name: {table.columns.tolist()}.")
    if missing := [column for column in COLUMNS if column not in table]:
        if len(table):
            raise ValueError(f"{name} lacks the columns {missing}; it has {list(table.columns)}.")
        table = table.reindex(columns=[*table.columns, *missing])
    return table.assign(score=1.0) if scored and "score" not in table else table


def _check_rows(table: pd.DataFrame, scored: bool, locate: Callable[[int], str]) -> pd.DataFrame:
    def refuse(wrong: Any, problem: Callable[[int], str]) -> None:
        if len(rows := np.flatnonzero(wrong)):
            raise ValueError(f"{locate(rows[0])}: {problem(rows[0])}.")

    def seconds(column: str) -> Floats:
        values = _numbers(table[column])
        refuse(
            ~((values >= 0) & (values <= MAX_SECONDS)),
            lambda row: (
                f"{column} must be a number of seconds from 0 to {MAX_SECONDS:.0e}, "
                f"got {table[column].tolist()[row]!r}"
            ),
        )
        return values

    starts, ends = seconds("start"), seconds("end")
    refuse(
        ends < starts,
        lambda row: f"the interval ends ({ends[row]} s) before it starts ({starts[row]} s)",
    )
    refuse(table["label"].isna(), lambda row: "the label is missing")
    if misspelt := [label for label in table["label"].unique() if _is_misspelt_mark(label)]:
        refuse(
            table["label"].isin(misspelt[:1]),
            lambda row: f"{misspelt[0]!r} would be an event. Write {misspelt[0].strip().lower()!r}",
        )
    if not scored:
        return table.assign(start=starts, end=ends)
    scores = _numbers(table["score"])
    refuse(
        ~np.isfinite(scores) & ~table["label"].isin(RESERVED_LABELS),
        lambda row: (
            f"the score must be a finite number, got {table['score'].tolist()[row]!r}. "
            f"Give time without a score the label {UNSCORED!r}"
        ),
    )
    return table.assign(start=starts, end=ends, score=scores)


def _is_misspelt_mark(label: Any) -> bool:
    return str(label).strip().lower() in RESERVED_LABELS and label not in RESERVED_LABELS


def _numbers(column: pd.Series) -> Floats:
    if column.dtype.kind in "mM":  # pandas would turn these into a count of clock ticks
        return np.full(len(column), np.nan)
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
