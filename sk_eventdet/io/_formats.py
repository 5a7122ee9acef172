"""Choosing the reader for an annotation file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from . import _boris, _json, _line_formats
from ._columns import COLUMNS, header_names
from ._elan import LABEL_FROM_TIER, read_elan
from ._errors import check_option
from ._interval import AnnotationFile, Interval, Options
from ._table import find_table
from ._times import UNITS, check_frame_rate
from ._typed_table import read_typed_table

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
SUFFIXES = {
    "table": _TABLE_SUFFIXES,
    "json": (".json",),
    "activitynet": (".json",),
    "audacity": (".txt",),
    "boris": (".boris", *_TABLE_SUFFIXES),
    "elan": (".eaf",),
    "etf": (".etf",),
    "label-studio": (".json",),
    "ucf-crime": (".txt",),
    "vsd": (".txt",),
    "xd-violence": (".txt",),
}
_JSON_READERS = {
    "activitynet": _json.read_activitynet,
    "boris": _boris.read_boris_project,
    "json": _json.read_segment_list,
    "label-studio": _json.read_label_studio,
}
_LINE_READERS = {
    "audacity": _line_formats.read_audacity,
    "etf": _line_formats.read_etf,
    "ucf-crime": _line_formats.read_ucf_crime,
    "vsd": _line_formats.read_vsd,
    "xd-violence": _line_formats.read_xd_violence,
}
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\]])')
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|ANNOTATION_DOCUMENT)")


def check_options(options: Options) -> Options:
    """Refuse an impossible choice, and make the frame rate exact."""
    check_option("format", options.format, (None, *SUFFIXES))
    check_option("unit", options.unit, (None, *UNITS))
    check_option("decimal", options.decimal, (None, ".", ","))
    for column in options.columns or {}:
        check_option("each key of columns", column, COLUMNS)
    return replace(options, frame_rate=check_frame_rate(options.frame_rate))


def read_file(file: AnnotationFile, *, in_folder: bool) -> Iterator[Interval]:
    """Read one file in the given format, or in the one that its content shows."""
    source, format, suffix = file.source, file.options.format, file.source.path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise source.error(f"{suffix} workbooks cannot be read. Save it as xlsx or CSV.")
    if source.is_workbook and format in (None, "table", "boris"):
        return _read_tabular(file, format)
    if format == "elan" or (format is None and (suffix == ".eaf" or _XML_START.match(source.data))):
        _refuse_table_options(file, "elan")
        return read_elan(file)
    is_json = suffix in (".json", ".boris") or _JSON_START.match(source.data)
    if format in _JSON_READERS.keys() - {"boris"} or (is_json and format in (None, "boris")):
        document = _json.parse_json(source)
        format = format or _recognise_json(file, document)
        _refuse_table_options(file, format)
        return _JSON_READERS[format](file, document)
    format = format or _line_formats.recognise_lines(file)
    if format is None and in_folder and suffix == ".txt" and not source.text.strip():
        format = "audacity"  # a label file without labels
    if format in _LINE_READERS:
        _refuse_table_options(file, format)
        return _LINE_READERS[format](file)
    return _read_tabular(file, format)


def _refuse_table_options(file: AnnotationFile, format: str) -> None:
    options = file.options
    if options.unit or (options.columns and (format, options.columns) != ("elan", LABEL_FROM_TIER)):
        raise file.source.error(
            f"unit= and columns= apply to tables with a header, but the format is {format!r}."
        )


def _recognise_json(file: AnnotationFile, document: Any) -> str:
    first = document[0] if isinstance(document, list) and document else document
    keys = first.keys() if isinstance(first, dict) else set()
    if "observations" in keys:
        return "boris"
    if keys & {"database", "results"}:
        return "activitynet"
    if keys & {"data", "annotation_id"}:
        return "label-studio"
    if isinstance(document, list):
        return "json"
    raise file.source.error(
        "expected a BORIS project, a Label Studio export, ActivityNet's layout or a list of "
        "segments, but this JSON is none of them."
    )


def _read_tabular(file: AnnotationFile, format: str | None) -> Iterator[Interval]:
    chosen = file.options.columns or {}
    opening = (*header_names("start", chosen), *_boris.TIME_HEADERS)
    closing = (*header_names("end", chosen), *header_names("duration", chosen))
    table = find_table(file.source, [opening, closing + _boris.KIND_HEADERS], file.options.sheet)
    if table is None and not file.source.data.strip():
        raise file.source.error("the file is empty.")
    if table is None:
        raise file.source.error(
            "no row names a start and an end column. Add a header such as "
            "'video,start,end,label', name the columns with columns={'start': ..., 'end': ...}, "
            f"or pass format=, one of {', '.join(SUFFIXES)}."
        )
    if format != "table" and _boris.is_boris_export(table):
        _refuse_table_options(file, "boris")
        return _boris.read_boris_export(file, table)
    if format == "boris":
        raise file.source.error(
            "expected BORIS's columns Subject, Behavior and Behavior type.", table.header_row
        )
    return read_typed_table(file, table)
