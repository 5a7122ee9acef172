"""Every reader and writer on 10, 10,000 and 100,000 intervals."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd

from benchmarks.cases.metrics import FILM_SECONDS, Calls, make_tables, time_growth
from benchmarks.timing import Result
from sk_eventdet import datasets, io
from sk_eventdet.media import write_video

FRAME_RATE = 25
EXPORTS = ("csv", "json", "etf", "audacity", "vtt", "srt", "edl")
READ_BACK = EXPORTS[:4]
# What each line holds, from a row of events with its times also as frame numbers.
LINES = {
    "vsd": "{0.first} {0.last}",
    "ucf-crime": "{0.video} {0.label} {0.first} {0.last} -1 -1",
    "xd-violence": "{0.video}_label_B1 {0.first} {0.last}",
}


def elan_text(rows: list[Any]) -> str:
    """Return an ELAN document with one tier."""
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="{edge}{row.Index}" TIME_VALUE="{1000 * time:.0f}"/>'
        for row in rows
        for edge, time in (("s", row.start), ("e", row.end))
    )
    annotations = "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{row.Index}" '
        f'TIME_SLOT_REF1="s{row.Index}" TIME_SLOT_REF2="e{row.Index}">'
        f"<ANNOTATION_VALUE>{row.label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
        for row in rows
    )
    body = f"<TIME_ORDER>{slots}</TIME_ORDER><TIER>{annotations}</TIER>"
    return f"<ANNOTATION_DOCUMENT>{body}</ANNOTATION_DOCUMENT>"


def tool_texts(events: pd.DataFrame) -> dict[str, str]:
    """Return the events in each text format that can be read but not written."""
    first, last = (events[["start", "end"]].to_numpy().T * FRAME_RATE).astype(int)
    rows = list(events.assign(first=first, last=last).itertuples())
    database: dict[str, Any] = {video: {"annotations": []} for video in events["video"].unique()}
    results: dict[str, Any] = {video: [] for video in database}
    for row in rows:
        segment = {"segment": [row.start, row.end], "label": row.label}
        database[row.video]["annotations"].append(segment)
        region = {"start": row.start, "end": row.end, "labels": [row.label]}
        results[row.video].append({"type": "labels", "value": region})
    tasks = [
        {"data": {"video": video}, "annotations": [{"result": result}]}
        for video, result in results.items()
    ]
    boris = events.set_axis(["Media file", "Start (s)", "Stop (s)", "Behavior"], axis="columns")
    return {
        "activitynet": json.dumps({"database": database}),
        "label-studio": json.dumps(tasks),
        "boris": boris.assign(**{"Subject": "", "Behavior type": "STATE"}).to_csv(index=False),
        "elan": elan_text(rows),
    } | {format: "\n".join(map(line.format, rows)) for format, line in LINES.items()}


def save_workbook(events: pd.DataFrame, path: Path) -> None:
    """Write the events as an xlsx file."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (list(events), *events.to_numpy().tolist()):
        sheet.append(row)
    book.save(path)


def make_calls(root: Path, n_rows: int) -> Calls:
    """Return a call of each writer, and then of each reader. Some read what the writers wrote."""
    events, found = make_tables(n_rows)
    folder = Path(tempfile.mkdtemp(dir=root))
    for video in events["video"].unique():
        (folder / video).hardlink_to(root / "film.mp4")
    events.to_csv(folder / "events.csv", index=False)
    save_workbook(events, folder / "events.xlsx")

    calls = {}
    for format in EXPORTS:  # a file for each film, since an EDL holds only 999 events
        (folder / format).mkdir()
        calls[f"`write_segments`, {format}"] = partial(
            io.write_segments, found, folder / format, format=format, frame_rate=FRAME_RATE
        )
    for format in READ_BACK:
        calls[f"`read_annotations`, {format}"] = partial(io.read_annotations, folder / format)
    for format, text in tool_texts(events).items():
        (folder / format).write_text(text)
        calls[f"`read_annotations`, {format}"] = partial(
            io.read_annotations, folder / format, format=format
        )
    return calls | {
        "`read_annotations`, xlsx": partial(io.read_annotations, folder / "events.xlsx"),
        "`load_annotated_videos`": partial(io.load_annotated_videos, folder, folder / "events.csv"),
        "`load_manifest`": partial(datasets.load_manifest, folder / "events.csv"),
    }


def run(data: Path | None) -> Iterator[Result]:
    """Report each reader's and writer's times, and how they grow with the input."""
    with tempfile.TemporaryDirectory() as root:
        frames = [np.zeros((32, 32), np.uint8)] * FILM_SECONDS
        write_video(Path(root, "film.mp4"), frames, frame_rate=1)
        yield from time_growth(partial(make_calls, Path(root)), repeats=1)
