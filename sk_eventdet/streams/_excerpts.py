"""Describing only the wanted seconds of a block, when they are few.

The windows that train a model on many hours touch every block and use little of each. Whole
blocks would overflow the cache, and be extracted again on every pass.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ._blocks import block_span, keep_entry, known_entry
from ._clip import Clip
from ._descriptors import DescriptorChunk, concatenate
from ._keys import make_key
from ._reading import TIME_TOLERANCE, Span

MAX_SHARE = 0.5  # Of the block's cost. Above it, the whole block is the better buy.
RUN_UP_SECONDS = 1.5  # What reading before and after a run of seconds costs.


class Excerpt:
    """The seconds of a block in which the descriptors of some intervals start."""

    def __init__(self, block: int, intervals: NDArray[np.float64], duration: float) -> None:
        start, end = block_span(block)
        self._block, self._block_seconds = block, min(end, duration) - start
        self._edges = np.arange(start, end + 1)
        self._edges[1:-1] -= 2 * TIME_TOLERANCE  # A span also takes what starts just before it.
        earliest, latest = intervals[:, :1] - TIME_TOLERANCE, intervals[:, 1:] - 3 * TIME_TOLERANCE
        is_wanted = (earliest < self._edges[1:]) & (self._edges[:-1] < latest)
        self._seconds: list[int] = np.flatnonzero(is_wanted.any(axis=0)).tolist()

    @property
    def is_small(self) -> bool:
        """Whether it costs much less than the whole block."""
        cost = len(self._seconds) + RUN_UP_SECONDS * len(_runs(self._seconds))
        return bool(self._seconds) and cost < MAX_SHARE * self._block_seconds

    def read(
        self, clip: Clip, key: str, describe: Callable[[Span, list[Span]], DescriptorChunk]
    ) -> DescriptorChunk | None:
        """Return its descriptors. Each second is cached alone, so that other excerpts share it.

        Near damage it returns None. The pictures and the losses there depend on where decoding
        starts, so only the whole block gives what a cached one would.
        """
        keys = {second: make_key(key, "second", self._block, second) for second in self._seconds}
        with clip.cache.lock("excerpts", make_key(key, self._block)):
            entries = {second: known_entry(clip, keys[second]) or {} for second in keys}
            for run in _runs([second for second in keys if not entries[second]]):
                span, lost = (self._edges[run[0]], self._edges[run[-1] + 1]), list[Span]()
                chunk = describe(span, lost)
                if any(start < span[1] + RUN_UP_SECONDS for start, _ in lost):
                    return None
                seconds = self._edges.searchsorted(chunk.times, side="right") - 1
                for second in run:
                    entries[second] = chunk.take(seconds == second).to_entry()
                    keep_entry(clip, keys[second], entries[second])
        return concatenate([DescriptorChunk.from_entry(entry) for entry in entries.values()])


def _runs(numbers: list[int]) -> list[list[int]]:
    """Split sorted numbers where they are not consecutive."""
    runs = np.split(np.array(numbers, int), np.flatnonzero(np.diff(numbers) > 1) + 1)
    return [run.tolist() for run in runs if len(run)]
