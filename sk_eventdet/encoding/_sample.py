"""A bounded random sample of the training descriptors, spread evenly over the footage."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..streams import (
    DescriptorChunk,
    DescriptorStream,
    Parts,
    array_key,
    block_span,
    code_key,
    concatenate,
    make_key,
    merge_spans,
)
from ._plan import Visit, plan_visits, run_visits

# Busy blocks give up to this many times their share, to make up for empty ones.
OVERDRAW = 2
SLAB_ROWS = 8192


def draw_sample(
    streams: Sequence[DescriptorStream],
    max_samples: int,
    seed: int,
    n_jobs: int | None,
    dtype: DTypeLike = np.float32,
) -> Parts:
    """Return at most ``max_samples`` descriptors. Neither the cache nor ``n_jobs`` changes them."""
    visits, _, _ = plan_visits(streams, n_jobs)
    exposures = [_exposure(visit) for visit in visits]
    per_exposure = OVERDRAW * max_samples / (math.fsum(exposures) or 1)

    lowest = _Lowest(max_samples)
    sample_block = partial(_sample_block, per_exposure=per_exposure, seed=seed)
    drawn = run_visits(sample_block, visits, n_jobs, "Describing")
    for chunk, visit, exposure in zip(drawn, visits, exposures, strict=True):
        if chunk is not None:
            place = int(visit.rows[0]), visit.block
            jitter = np.random.default_rng([seed, *place]).random()
            lowest.add(place, chunk, (np.arange(len(chunk.times)) + jitter) / exposure)

    pieces = lowest.pieces()
    count = sum(len(chunk.times) for chunk, _ in pieces.values())
    sample = {name: np.empty((count, size), dtype) for name, size in streams[0].part_sizes.items()}
    filled = 0
    for row, block in sorted(pieces):
        chunk, _ = pieces.pop((row, block))
        for first in range(0, len(chunk.times), SLAB_ROWS):
            slab = chunk.take(slice(first, first + SLAB_ROWS))
            for name, values in streams[row].finish(slab.parts).items():
                sample[name][filled : filled + len(values)] = values
            filled += len(slab.times)
    return sample


def _exposure(visit: Visit) -> float:
    covered = merge_spans(visit.intervals)
    if visit.stream.origin.clip is not None:
        covered = covered.clip(*block_span(visit.block))
    return max(visit.stream.origin.exposure(covered), 1e-3)


def _sample_block(visit: Visit, per_exposure: float, seed: int) -> DescriptorChunk | None:
    """Return up to its quota of a block's wanted descriptors, in random order."""
    # Rounding up to a power of two lets the folds of a search share each block's sample.
    quota = 2 ** math.ceil(math.log2(1 + round(per_exposure * _exposure(visit))))
    origin = visit.stream.origin
    wanted = visit.block, array_key([visit.intervals]), quota, seed
    key = make_key(origin.file_key, wanted, code_key("encoding"))
    if entry := visit.stream.cache.read("samples", key):
        return DescriptorChunk.from_entry(entry)

    lowest, n_read, n_wanted = _Lowest(quota), 0, 0
    for index, stored in enumerate(visit.read(lost=[])):
        chunk = stored.inside(visit.intervals)
        n_read, n_wanted = n_read + len(stored.times), n_wanted + len(chunk.times)
        generator = np.random.default_rng([seed, visit.block, n_wanted])
        lowest.add((index, 0), chunk, generator.random(len(chunk.times)))
    if not (pieces := lowest.pieces()):
        return None
    chunks, priorities = zip(*pieces.values(), strict=True)
    sample = concatenate(chunks).take(np.argsort(np.concatenate(priorities)))
    if len(sample.times) < n_read / 2:  # Otherwise the block itself is as quick to read.
        visit.stream.cache.write("samples", key, sample.to_entry())
    return sample


class _Lowest:
    """The descriptors with the lowest priorities among all that were added."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._count, self._bar = capacity, 0, math.inf
        self._pieces: dict[tuple[int, int], tuple[DescriptorChunk, NDArray[np.float64]]] = {}

    def add(
        self, place: tuple[int, int], chunk: DescriptorChunk, priorities: NDArray[np.float64]
    ) -> None:
        if (is_low := priorities < self._bar).any():
            self._pieces[place] = chunk.take(is_low), priorities[is_low]
            self._count += int(is_low.sum())
        if self._count > 1.5 * self._capacity:
            self._prune()

    def pieces(self) -> dict[tuple[int, int], tuple[DescriptorChunk, NDArray[np.float64]]]:
        if self._count > self._capacity:
            self._prune()
        return self._pieces

    def _prune(self) -> None:
        everything = np.concatenate([priorities for _, priorities in self._pieces.values()])
        self._bar = np.partition(everything, self._capacity)[self._capacity]
        previous, self._pieces, self._count = self._pieces, {}, 0
        for place in list(previous):
            self.add(place, *previous.pop(place))
