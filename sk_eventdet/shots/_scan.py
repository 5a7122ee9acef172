"""One pass over a file that turns its thumbnails into a signal, cached block by block."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..streams import (
    TIME_TOLERANCE,
    Arrays,
    FrameRequest,
    FrameStream,
    Picture,
    Span,
    block_numbers,
    cached_block,
    count_workers,
    make_key,
    report_loss,
    run_jobs,
    spans_within,
)

# A seek decodes from the last keyframe on, so each job reads several blocks without one.
MAX_BLOCKS_PER_JOB = 8


@dataclass(frozen=True)
class Scan:
    """How to measure frames.

    ``measure(times, thumbnails)`` returns arrays with a row per frame. It may look at the frame
    before each one, and ``context`` seconds either way. ``key`` names its code.
    """

    key: str
    request: FrameRequest
    measure: Callable[[NDArray[np.float64], NDArray[np.uint8]], Arrays]
    context: float = 0.0

    def signal(self, stream: FrameStream, span: Span, n_jobs: int | None = None) -> Arrays:
        """Return the ``times`` and measures of the blocks that a span touches. Warn of loss."""
        blocks = block_numbers(span)
        size = min(MAX_BLOCKS_PER_JOB, math.ceil(len(blocks) / count_workers(n_jobs)))
        runs = [blocks[first : first + size] for first in range(0, len(blocks), size)]
        results = list(run_jobs(partial(self._read, stream), runs, n_jobs, "Finding shots"))
        lost = [each for _, found in results for each in found]
        report_loss(stream.clip, spans_within(lost, stream.span))
        parts = [part for run, _ in results for part in run if part] or [{"times": np.empty(0)}]
        return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}

    def _read(self, stream: FrameStream, blocks: range) -> tuple[list[Arrays], list[Span]]:
        # A shared decoder gives no drafts, so its thumbnails differ a little.
        key = make_key(stream.file_key, self.key, self.request, stream.player is None)
        measure = partial(self._measure_block, _Reel(stream, self.request))
        lost: list[Span] = []
        return [cached_block(stream.clip, key, number, measure, lost) for number in blocks], lost

    def _measure_block(self, reel: "_Reel", span: Span, lost: list[Span]) -> Arrays:
        start, end = span
        pictures = reel.take(max(start - self.context - 2 * TIME_TOLERANCE, 0), end + self.context)
        lost += spans_within(reel.lost, span)
        times = np.array([picture.time for picture in pictures])
        inside = slice(*np.searchsorted(times + TIME_TOLERANCE, span))
        if inside.start == inside.stop:
            return {}
        measures = self.measure(times, np.stack([picture.pixels for picture in pictures]))
        return {name: values[inside] for name, values in {"times": times, **measures}.items()}


class _Reel:
    """Hands out overlapping spans in order of time, and keeps the decoder open between them."""

    def __init__(self, stream: FrameStream, request: FrameRequest) -> None:
        self.lost: list[Span] = []
        self._stream, self._request = stream, request
        self._source: Iterator[Picture] = iter(())
        self._held: list[Picture] = []
        self._reached = -math.inf

    def take(self, start: float, end: float) -> list[Picture]:
        """Return the pictures from the one on screen at ``start`` to the first after ``end``."""
        if start > self._reached:
            rest = start, max(end, self._stream.info.duration)
            self._source, self._held = self._stream.pictures(rest, self._request, self.lost), []
        self._held = [picture for picture in self._held if picture.until > start]
        self._reached = end
        while not self._held or self._held[-1].time < end:
            if (picture := next(self._source, None)) is None:
                break
            self._held.append(picture)
        return self._held
