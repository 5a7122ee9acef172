"""Pooling each row's descriptors into numbers, in one pass over the blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ..streams import (
    Clip,
    DescriptorStream,
    Parts,
    Span,
    group_descriptors,
    make_key,
    object_array,
    report_loss,
)
from ._plan import Visit, plan_visits, run_visits
from ._sample import SLAB_ROWS
from ._vocabulary import PartStep


@dataclass
class _Sums:
    """What one visit found for each of its rows."""

    rows: NDArray[np.intp]
    counts: NDArray[np.float64]
    parts: Parts = field(default_factory=dict)
    lost: list[Span] = field(default_factory=list)


class Encoder(PartStep):
    """A step that gives one row of numbers per stream, from sums over its descriptors."""

    n_jobs: int | None

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return an (n, n_features) array. A row is NaN where its medium is absent."""
        streams = self._rows(X)
        self._check_rows(streams)
        encoded = np.empty((len(streams), self._n_features()), np.float32)
        model_key = make_key(self._parameter_key(), self._fitted_key())
        keys = {
            row: make_key(model_key, stream.key)
            for row, stream in enumerate(streams)
            if _keeps_rows(stream)
        }
        missing = []
        for row, stream in enumerate(streams):
            if row in keys and (entry := stream.cache.read("rows", keys[row])):
                encoded[row] = entry["row"]
            else:
                missing.append(row)

        losses: dict[str, tuple[Clip, list[Span]]] = {}
        for index, values, lost in self._encode([streams[row] for row in missing]):
            row, clip = missing[index], streams[missing[index]].origin.clip
            encoded[row] = values
            if clip and lost:  # Not cached, so that the loss is reported each time.
                losses.setdefault(clip.name, (clip, []))[1].extend(lost)
            elif row in keys:
                streams[row].cache.write("rows", keys[row], {"row": encoded[row]})
        for clip, lost in losses.values():
            report_loss(clip, lost)
        return encoded

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the name of each column, which starts with its part."""
        check_is_fitted(self)
        return object_array(self._feature_names())

    def _feature_names(self) -> Iterator[str]:
        raise NotImplementedError

    def _n_features(self) -> int:
        raise NotImplementedError

    def _fitted_key(self) -> str:
        """Return the key of what was learned."""
        return ""

    def _sum_part(
        self, part: str, values: NDArray[np.float32], groups: NDArray[np.intp], n_groups: int
    ) -> NDArray[Any]:
        """Return (n_groups, ...) statistics that add up over descriptors."""
        raise NotImplementedError

    def _make_row(self, sums: Parts, count: float, exposure: float) -> NDArray[Any]:
        """Turn the sums of ``count`` descriptors, at least one, into a row."""
        raise NotImplementedError

    def _encode(
        self, streams: Sequence[DescriptorStream]
    ) -> Iterator[tuple[int, NDArray[Any] | float, list[Span]]]:
        """Yield each row's index, values and lost seconds as soon as its last block is summed."""
        visits, intervals, losses = plan_visits(streams, self.n_jobs)
        n_visits = Counter(row for visit in visits for row in set(visit.rows.tolist()))
        yield from ((row, np.nan, []) for row in range(len(streams)) if row not in n_visits)

        totals: defaultdict[int, Parts] = defaultdict(dict)
        counts = np.zeros(len(streams))
        for sums in run_visits(self._sum_block, visits, self.n_jobs, "Encoding"):
            counts[sums.rows] += sums.counts
            for index, row in enumerate(sums.rows.tolist()):
                total, origin = totals[row], streams[row].origin
                for part, values in sums.parts.items():
                    total[part] = total[part] + values[index] if part in total else values[index]
                first, last = intervals[row][0, 0], intervals[row][-1, 1]
                losses[row] += [
                    (start, end) for start, end in sums.lost if first < end and start < last
                ]
                n_visits[row] -= 1
                if n_visits[row] == 0:
                    encoded: NDArray[Any] | float = np.nan if origin.empty_is_absent else 0.0
                    if counts[row]:
                        encoded = self._make_row(
                            total, counts[row], origin.exposure(intervals[row])
                        )
                    del totals[row]
                    yield row, encoded, losses.pop(row)

    def _sum_block(self, visit: Visit) -> _Sums:
        rows, owners = np.unique(visit.rows, return_inverse=True)
        sums = _Sums(rows, np.zeros(len(rows)))
        for chunk in visit.read(sums.lost):
            for first in range(0, len(chunk.times), SLAB_ROWS):
                slab = chunk.take(slice(first, first + SLAB_ROWS))
                groups, holds = group_descriptors(slab.times, slab.ends, visit.intervals)
                if not (is_wanted := groups >= 0).any():
                    continue
                slab, groups, n_groups = slab.take(is_wanted), groups[is_wanted], holds.shape[1]
                shares = np.zeros((len(rows), n_groups), np.float32)
                holder, held = np.nonzero(holds)
                shares[owners[holder], held] = 1
                sums.counts += shares @ np.bincount(groups, minlength=n_groups)
                active = np.flatnonzero(shares.any(axis=1))
                for part, values in visit.stream.finish(slab.parts).items():
                    by_group = self._sum_part(part, values, groups, n_groups)
                    if part not in sums.parts:
                        sums.parts[part] = np.zeros((len(rows), *by_group.shape[1:]), np.float32)
                    sums.parts[part][active] += np.tensordot(shares[active], by_group, axes=1)
        return sums


def _keeps_rows(stream: DescriptorStream) -> bool:
    clip = stream.origin.clip
    return bool(clip and clip.cache.path and (not clip.workspace or clip.workspace.keep_rows))
