"""BORIS projects, and their aggregated and tabular exports."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ._errors import quoted
from ._interval import AnnotationFile, Interval
from ._json import expecting, json_seconds, text
from ._source import Source
from ._table import Table, name_key
from ._times import TimeReader

TIME_HEADERS = ("Start (s)", "Time")
KIND_HEADERS = ("Behavior type", "Status")
_FIRST_PLAYER = re.compile(r"player #\d+:([^|]*)", re.IGNORECASE)


class _Observation(NamedTuple):
    """Files that play one after another, on a clock that starts at ``offset``."""

    name: str
    files: tuple[str, ...]
    durations: tuple[float, ...]
    offset: float


class _Event(NamedTuple):
    row: int | str
    observation: _Observation
    subject: str
    behavior: str
    modifiers: str
    kind: str  # START, STOP, POINT, STATE (with an end), or EDGE (starts and stops in turn)
    time: float
    end: float


def is_boris_export(table: Table) -> bool:
    keys = set(map(name_key, table.header))
    return {"subject", "behavior"} <= keys and (
        "behaviortype" in keys or {"status", "time"} <= keys
    )


def read_boris_export(file: AnnotationFile, table: Table) -> Iterator[Interval]:
    return _place_events(file.source, _exported_events(file, table))


def read_boris_project(file: AnnotationFile, project: Any) -> Iterator[Interval]:
    source, times = file.source, TimeReader(file)
    with expecting(source, "a BORIS project"):
        behaviors = project["behaviors_conf"].values()
        types = {text(entry["code"]): text(entry["type"]).lower() for entry in behaviors}
        observations = {**project["observations"]}
    for name, entry in observations.items():
        place = f"observation {quoted(name)}"
        with expecting(source, "an observation of media files", place):
            # A live observation has no video, and one without events may be yet to be coded.
            if entry.get("type", "MEDIA") != "MEDIA" or not entry["events"]:
                continue
            files = tuple(map(text, entry["file"]["1"]))
            lengths = entry.get("media_info", {}).get("length", {})
            durations = [json_seconds(lengths[f], times, place) for f in files if f in lengths]
            offset = json_seconds(entry.get("time offset", 0), times, place)
            observation = _Observation(name, files, tuple(durations), offset)
            events = []
            for number, (time, *names) in enumerate(entry["events"], 1):
                row = f"{place}, event {number}"
                subject, behavior, modifiers = map(text, names[:3])
                if not types.get(behavior, "").startswith(("state", "point")):
                    raise source.error(
                        f"the ethogram has no state or point event {quoted(behavior)}.", row
                    )
                kind = "EDGE" if types[behavior].startswith("state") else "POINT"
                at = json_seconds(time, times, row)
                events.append(_Event(row, observation, subject, behavior, modifiers, kind, at, at))
        yield from _place_events(source, sorted(events, key=lambda event: event.time))


def _exported_events(file: AnnotationFile, table: Table) -> Iterator[_Event]:
    def column(*names: str) -> list[str]:
        return table.column(table.find(names))

    starts, stops = column(*TIME_HEADERS), column("Stop (s)")
    subjects, behaviors, kinds = column("Subject"), column("Behavior"), column(*KIND_HEADERS)
    modifiers = [
        table.column(at)
        for at, name in enumerate(table.header)
        if re.fullmatch(r"modifiers?\d*", name_key(name))
    ]
    times = TimeReader(file, starts + stops, plain_comma=True)
    above = {name_key(cells[0]): cells[1] for cells in table.preamble if len(cells) > 1}
    descriptions = zip(
        column("Observation id"),
        column("Source"),
        column("Media file name", "Media file path", "Media file"),
        column("Media duration (s)"),
        column("Time offset (s)"),
        strict=True,
    )
    for index, (name, players, media, lengths, offset) in enumerate(descriptions):
        row, kind = table.rows[index][0], kinds[index].upper()
        if kind not in ("START", "STOP", "POINT", "STATE"):
            raise file.source.error(
                f"expected the type STATE, POINT, START or STOP, but found {quoted(kinds[index])}.",
                row,
            )
        listed = player[1] if (player := _FIRST_PLAYER.match(players)) else players
        if ";" not in listed and not player:
            listed = media or listed
        files = tuple(part.strip() for part in listed.split(";") if part.strip() not in ("", "NA"))
        lengths_listed = lengths.split("|")[0].split(";") if ";" in lengths else []
        offset = offset or above.get("timeoffsets", "")
        observation = _Observation(
            name or above.get("observationid", ""),
            files,
            tuple(times.seconds(length.strip(), row) for length in lengths_listed),
            0.0 if offset in ("", "NA") else times.seconds(offset, row),
        )
        time = times.seconds(starts[index], row)
        end = times.seconds(stops[index], row) if kind == "STATE" else time
        chosen = "|".join(cells[index] for cells in modifiers).rstrip("|")
        yield _Event(row, observation, subjects[index], behaviors[index], chosen, kind, time, end)


def _place_events(source: Source, events: Iterable[_Event]) -> Iterator[Interval]:
    playlists: dict[str, tuple[str, ...]] = {}
    for event in _pair_edges(source, events):
        name, files, durations, _ = event.observation
        if not files:
            raise source.error("the observation has no media file.", event.row)
        changes_file = name and playlists.setdefault(name, files) != files
        if changes_file or max(len(durations), 1) != len(files):
            raise source.error(
                "the observation runs over several files, but their names or lengths are missing. "
                "Read the project file, or export it again from a current BORIS.",
                event.row,
            )
        yield from _split_over_files(event)


def _pair_edges(source: Source, events: Iterable[_Event]) -> Iterator[_Event]:
    running: dict[tuple[str, ...], _Event] = {}
    for event in events:
        if event.kind in ("POINT", "STATE"):
            yield event
            continue
        names = event.observation.name, event.subject, event.behavior, event.modifiers
        key = tuple(unicodedata.normalize("NFC", name) for name in names)
        if key in running and event.kind != "START":
            yield running.pop(key)._replace(end=event.time)
        elif key not in running and event.kind != "STOP":
            running[key] = event
        else:
            fault = "starts again before it stops" if key in running else "stops without a start"
            raise source.error(f"{quoted(event.behavior)} {fault}.", event.row)
    for event in running.values():
        raise source.error(f"{quoted(event.behavior)} starts but never stops.", event.row)


def _split_over_files(event: _Event) -> Iterator[Interval]:
    """Move an event from the observation's clock to that of each file that it touches."""
    name, files, durations, offset = event.observation
    details: dict[str, str | float] = {
        "subject": event.subject,
        "modifiers": event.modifiers,
        "observation": name,
        "offset": offset,
    }
    start, end = event.time - offset, event.end - offset
    for video, duration in zip(files, (*durations[: len(files) - 1], math.inf), strict=True):
        if start < duration:
            yield Interval(event.row, video, start, min(end, duration), event.behavior, details)
            if round(end - duration, 6) <= 0:
                return
        start, end = max(start - duration, 0), end - duration
