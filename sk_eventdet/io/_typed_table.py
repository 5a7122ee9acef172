"""Tables of events that people type or scripts write: one row per event."""

import math
from collections.abc import Iterator

from ._columns import COLUMNS, column_unit, require_columns
from ._errors import quoted
from ._formulas import unescape_formula
from ._interval import DEFAULT_LABEL, AnnotationFile, Interval
from ._table import Table, name_key
from ._times import TimeReader

_NO_VALUE = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "nan", "none", "null"}
_NO_EVENT = {"na", "nan", "none", "normal", "negative", "nothing", "noevent", "noevents"}


def read_typed_table(file: AnnotationFile, table: Table) -> Iterator[Interval]:
    positions = require_columns(file, table)
    cells = {column: table.column(positions.get(column)) for column in COLUMNS}
    closing = "end" if "end" in positions else "duration"
    start_unit, end_unit = (
        column_unit(file, table, name, positions) for name in ("start", closing)
    )
    times = TimeReader(file, cells["start"] + cells[closing], plain_comma=table.separator == ";")
    if "video" not in positions:
        cells["video"] = [file.video] * len(table.rows)
        yield Interval(None, file.video)
    blank_label = "" if "label" in positions else file.options.label or DEFAULT_LABEL

    for index, row in enumerate(table.numbers):
        video, label = (unescape_formula(cells[name][index]) for name in ("video", "label"))
        first, last = cells["start"][index], cells[closing][index]
        if first.lower() in _NO_VALUE and last.lower() in _NO_VALUE:
            if label.lower() not in _NO_VALUE and name_key(label) not in _NO_EVENT:
                raise file.source.error(
                    f"the event {quoted(label)} has no times. Fill them in or, for a video "
                    "without events, leave the label empty too.",
                    row,
                )
            if video:
                yield Interval(row, video)
            continue
        rate = _number(file, cells["frame_rate"][index], row)
        stated_rate = rate if rate > 0 else None
        start = times.seconds(first, row, start_unit, stated_rate)
        end = times.seconds(last, row, end_unit, stated_rate)
        details: dict[str, str | float] = {}
        if "subject" in positions:
            details["subject"] = unescape_formula(cells["subject"][index])
        if "score" in positions:
            details["score"] = _number(file, cells["score"][index], row)
        end += start if closing == "duration" else 0
        yield Interval(row, video, start, end, label or blank_label, details)


def _number(file: AnnotationFile, cell: str, row: int) -> float:
    if cell.lower() in _NO_VALUE:
        return math.nan
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.inf
    if math.isinf(number):
        raise file.source.error(f"expected a number, but found {quoted(cell)}.", row)
    return number
