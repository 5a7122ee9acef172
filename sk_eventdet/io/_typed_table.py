"""Tables of events that people type or scripts write: one row per event."""

import math
from collections.abc import Iterable, Iterator, Mapping

from ._errors import quoted
from ._formulas import unescape_formula
from ._interval import DEFAULT_LABEL, AnnotationFile, Interval
from ._table import Table, name_key
from ._times import UNIT_WORDS, TimeReader

_CLOCK_WORDS = ("mm:ss", "hh:mm:ss", "h:mm:ss", "hh:mm:ss.ms", "hh:mm:ss.fff", "timecode", "tc")


def _time_headers(*stems: str) -> dict[str, str | None]:
    """Map each header of a time column, the most exact first, to the unit that it states."""
    endings: dict[str, str | None] = dict.fromkeys((*UNIT_WORDS["seconds"], "ss.msec"), "seconds")
    endings |= {"": None} | dict.fromkeys(_CLOCK_WORDS, "seconds")
    endings |= {word: unit for unit, words in UNIT_WORDS.items() for word in words}
    return {
        name_key(pattern.format(stem=stem, ending=ending)): unit
        for ending, unit in endings.items()
        for stem in stems
        for pattern in (
            "{stem} {ending}",
            "{stem} time {ending}",
            "{stem} in {ending}",
            "{stem} time in {ending}",
            "{ending} {stem}",
            "time {stem} {ending}",
            "t {stem} {ending}",
            "event {stem} {ending}",
        )
    }


_OFFSET_HEADERS = _time_headers("offset")
_TIME_HEADERS = {
    "start": _time_headers("start", "begin", "onset", "from"),
    # An offset may also be a shift of the clock, so every other name for the end comes first.
    "end": _time_headers("end", "stop", "finish", "to", "until") | _OFFSET_HEADERS,
    "duration": _time_headers("duration", "length"),
}
_HEADERS = {
    "video": (
        "video", "video file", "video name", "video path", "video id", "video file name", "file",
        "file name", "path", "file path", "film", "movie", "clip", "clip name", "recording",
        "media", "media file", "media file name",
    ),
    "label": (
        "label", "labels", "class", "class name", "label name", "event", "event label",
        "event type", "event name", "behavior", "behaviour", "action", "activity", "category",
        "annotation", "type", "tag",
    ),
    "subject": ("subject", "participant"),
    "score": ("score", "confidence"),
    "frame_rate": ("fps", "frame rate"),
} | {column: tuple(headers) for column, headers in _TIME_HEADERS.items()}  # fmt: skip

COLUMNS = tuple(_HEADERS)
_NO_VALUE = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "nan", "none", "null"}
_NO_EVENT = {"na", "nan", "none", "normal", "negative", "nothing", "noevent", "noevents"}


def header_names(column: str, chosen: Mapping[str, str]) -> tuple[str, ...]:
    """Return the headers that a column may have: the user's choice, or else the usual ones."""
    return (chosen[column],) if column in chosen else _HEADERS[column]


def read_typed_table(file: AnnotationFile, table: Table) -> Iterator[Interval]:
    positions = _require_columns(file, table)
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


def find_columns(table: Table, columns: Iterable[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each of these columns that the table has."""
    found = {column: table.find(header_names(column, chosen)) for column in columns}
    positions = {column: at for column, at in found.items() if at is not None}
    if {"start", "end", "duration"} <= positions.keys() and "end" not in chosen:
        start, end = (name_key(table.header[positions[edge]]) for edge in ("start", "end"))
        if "duration" in chosen or (end in _OFFSET_HEADERS and "onset" not in start):
            del positions["end"]
    return positions


def _require_columns(file: AnnotationFile, table: Table) -> dict[str, int]:
    chosen = file.options.columns
    positions = find_columns(table, COLUMNS, chosen)
    needed = {"start", "end" if "duration" not in positions else "duration", *chosen}
    if missing := sorted(needed - set(positions)):
        raise file.source.error(
            f"there is no column {chosen.get(missing[0], missing[0])!r} among "
            f"{quoted(table.header)}. Name it with columns={{{missing[0]!r}: ...}}.",
            table.header_row,
        )
    if "label" not in positions and file.options.label is None:
        # Labels under an unknown header must not melt into one.
        known = {"", *(name_key(name) for names in _HEADERS.values() for name in names)}
        others = [
            name
            for at, name in enumerate(table.header)
            if name_key(name) not in known and at not in positions.values()
        ]
        if others:
            raise file.source.error(
                f"no column is named 'label'. If it is one of {quoted(others)}, pass "
                "columns={'label': ...}. If all rows are one kind of event, name it with label=.",
                table.header_row,
            )
    return positions


def column_unit(
    file: AnnotationFile, table: Table, column: str, positions: Mapping[str, int]
) -> str:
    """Return the unit of the plain numbers in a column of times."""
    header = table.header[positions[column]]
    stated, given = _TIME_HEADERS[column].get(name_key(header)), file.options.unit
    if stated and given and stated != given:
        raise file.source.error(
            f"the column {quoted(header)} is in {stated}, but unit={given!r} was passed.",
            table.header_row,
        )
    if not (stated or given) and (file.options.frame_rate or "frame_rate" in positions):
        both = [positions.get("start"), positions.get("end", positions.get("duration"))]
        numbers = [cell for at in both for cell in table.column(at) if cell]
        if numbers and all(cell.removesuffix(".0").isdecimal() for cell in numbers):
            raise file.source.error(
                "there is a frame rate and all times are whole numbers, so they could be frames "
                "or seconds. Pass unit='frames' or unit='seconds', or name the unit in the "
                "headers, as in start_frame or start_s.",
                table.header_row,
            )
    return stated or given or "seconds"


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
