"""Turning rows into one visit of each block that they touch."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..streams import (
    BLOCK_SECONDS,
    DescriptorChunk,
    DescriptorStream,
    Span,
    gathering_losses,
    run_jobs,
)

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Visit:
    """One block of one file, with the intervals wanted from it and the row that wants each."""

    stream: DescriptorStream
    block: int
    intervals: NDArray[np.float64]
    rows: NDArray[np.intp]

    def read(self, lost: list[Span]) -> Iterator[DescriptorChunk]:
        """Yield the block's descriptors as stored, some of which may lie outside the intervals."""
        return self.stream.origin.read(self.block, self.intervals, lost)


def run_visits(
    function: Callable[[Visit], Result], visits: Sequence[Visit], n_jobs: int | None, title: str
) -> Iterator[Result]:
    """Yield the result of each visit, in order."""
    footage = 0.0
    if all(visit.stream.origin.can_travel for visit in visits):
        footage = sum(min(float(np.ptp(visit.intervals)), BLOCK_SECONDS) for visit in visits)
    return run_jobs(function, visits, n_jobs, title, footage)


def plan_visits(
    streams: Sequence[DescriptorStream], n_jobs: int | None
) -> tuple[list[Visit], list[NDArray[np.float64]], dict[int, list[Span]]]:
    """Return the visits, each file's in order of time, and every row's intervals and losses.

    The losses are those met in finding its cuts and keyframes.
    """
    by_file: dict[tuple[object, ...], list[int]] = {}
    for row, stream in enumerate(streams):
        by_file.setdefault((stream.origin.file_key, stream.maps), []).append(row)
    files = list(by_file.values())
    # Workers of a search that took the files in one order would queue for each other's locks.
    random.Random().shuffle(files)

    visits: list[Visit] = []
    row_intervals: dict[int, NDArray[np.float64]] = {}
    losses: dict[int, list[Span]] = {}
    jobs = [[streams[row] for row in rows] for rows in files]
    for results, rows in zip(run_jobs(_intervals, jobs, n_jobs, "Shots"), files, strict=True):
        found, lost = zip(*results, strict=True)
        losses.update(zip(rows, lost, strict=True))
        row_intervals.update(zip(rows, found, strict=True))
        intervals, owners = np.concatenate(found), np.repeat(rows, [len(each) for each in found])
        stream = streams[rows[0]]
        for block, touching in stream.blocks(intervals).items():
            visits.append(Visit(stream, block, intervals[touching], owners[touching]))
    return visits, [row_intervals[row] for row in range(len(streams))], losses


def _intervals(streams: list[DescriptorStream]) -> list[tuple[NDArray[np.float64], list[Span]]]:
    results = []
    for stream in streams:
        with gathering_losses(lost := list[Span]()):
            results.append((stream.origin.intervals(), lost))
    return results
