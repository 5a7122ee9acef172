"""Which column of a typed table holds what, and in which unit."""

from collections.abc import Iterable, Mapping

from ._errors import quoted
from ._interval import AnnotationFile
from ._table import Table, name_key
from ._times import UNIT_WORDS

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


def header_names(column: str, chosen: Mapping[str, str]) -> tuple[str, ...]:
    """Return the headers that a column may have: the user's choice, or else the usual ones."""
    return (chosen[column],) if column in chosen else _HEADERS[column]


def find_columns(table: Table, columns: Iterable[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each of these columns that the table has."""
    found = {column: table.find(header_names(column, chosen)) for column in columns}
    positions = {column: at for column, at in found.items() if at is not None}
    if {"start", "end", "duration"} <= positions.keys() and "end" not in chosen:
        start, end = (name_key(table.header[positions[edge]]) for edge in ("start", "end"))
        if "duration" in chosen or (end in _OFFSET_HEADERS and "onset" not in start):
            del positions["end"]
    return positions


def require_columns(file: AnnotationFile, table: Table) -> dict[str, int]:
    """Find the columns of a table of events, or say which to name."""
    chosen = file.options.columns or {}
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
