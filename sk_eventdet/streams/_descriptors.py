"""The recipe for a clip's local descriptors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._public import public
from ._blocks import block_numbers
from ._cache import Arrays, Cache
from ._clip import Clip
from ._keys import Operation, array_key, make_key
from ._loss import gathering_losses, report_loss
from ._membership import group_descriptors
from ._reading import TIME_TOLERANCE, Span

Parts = dict[str, NDArray[Any]]

BYTE_UNIT = np.float32(1 / 255)


@dataclass(frozen=True, eq=False)
class DescriptorChunk:
    """Some descriptors, one per row of each array.

    ``times`` and ``ends`` (n,) are the first and last instant that each describes, ``positions``
    (n, 2) its x and y as fractions of the frame, and ``parts`` its (n, size) values by name.
    An extractor may give a part as uint8, which stands for value / 255.
    """

    times: NDArray[np.float64]
    ends: NDArray[np.float64]
    positions: NDArray[np.float32]
    parts: Parts

    @classmethod
    def from_entry(cls, arrays: Arrays) -> Self:
        """Rebuild a chunk from `to_entry`."""
        parts = {name[1:]: values for name, values in arrays.items() if name.startswith(".")}
        return cls(arrays["times"], arrays["ends"], arrays["positions"], parts)

    def to_entry(self) -> Arrays:
        """Flatten the chunk for the cache."""
        parts = {f".{name}": values for name, values in self.parts.items()}
        return {"times": self.times, "ends": self.ends, "positions": self.positions, **parts}

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Return the chosen descriptors."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        return self.from_entry({name: values[rows] for name, values in self.to_entry().items()})

    def inside(self, intervals: NDArray[np.float64]) -> Self:
        """Return the descriptors that lie wholly inside one of the intervals."""
        return self.take(group_descriptors(self.times, self.ends, intervals)[0] >= 0)


def concatenate(chunks: Sequence[DescriptorChunk]) -> DescriptorChunk:
    """Join one or more chunks."""
    entries = [chunk.to_entry() for chunk in chunks]
    joined = {name: np.concatenate([entry[name] for entry in entries]) for name in entries[0]}
    return DescriptorChunk.from_entry(joined)


class Origin(Protocol):
    """Where a row's descriptors come from."""

    @property
    def clip(self) -> Clip | None:
        """The footage, if there is any."""

    @property
    def file_key(self) -> str:
        """Rows with the same key can read each other's blocks."""

    @property
    def selection_key(self) -> str:
        """The key of what this row takes from those blocks."""

    @property
    def empty_is_absent(self) -> bool:
        """Whether no descriptors means no signal, as in silence, rather than nothing seen."""

    @property
    def can_travel(self) -> bool:
        """Whether the reading may go to another process."""

    def intervals(self) -> NDArray[np.float64]:
        """Return the (m, 2) spans that hold this row's descriptors; none if it lacks the medium."""

    def exposure(self, intervals: NDArray[np.float64]) -> float:
        """Return the seconds or frames in which a descriptor could have started."""

    def read(
        self, block: int, intervals: NDArray[np.float64], lost: list[Span]
    ) -> Iterator[DescriptorChunk]:
        """Yield at least the descriptors that start in the block and lie in the intervals."""


@public
@dataclass(frozen=True, eq=False)
class DescriptorStream:
    """The local descriptors of a clip, computed on demand by `chunks`.

    Descriptor steps make it from frames or sound, and `from_arrays` from values of your own.
    ``part_sizes`` gives the length of each part.
    """

    content: ClassVar[str] = "descriptors"

    origin: Origin
    part_sizes: Mapping[str, int]
    maps: tuple[Operation[Callable[[Parts], Parts]], ...] = ()

    def __repr__(self) -> str:
        return f"DescriptorStream({self.origin.clip or 'arrays'}, {dict(self.part_sizes)})"

    @classmethod
    def from_arrays(
        cls,
        parts: ArrayLike | Mapping[str, ArrayLike],
        *,
        times: ArrayLike | None = None,
        positions: ArrayLike | None = None,
    ) -> Self:
        """Wrap descriptors of your own as one row of input for an encoder.

        Parameters
        ----------
        parts : array of shape (n, size), or a dict of them
            The values. Each named part gets its own PCA and vocabulary.
        times : array of shape (n,), default=None
            Seconds. Without them, the row counts as one second long.
        positions : array of shape (n, 2), default=None
            x and y as fractions of the frame; by default its centre.

        Examples
        --------
        >>> import sk_eventdet as ed
        >>> ed.DescriptorStream.from_arrays({"pose": [[0.1, 0.4], [0.2, 0.3]]})
        DescriptorStream(arrays, {'pose': 2})
        """
        named = parts if isinstance(parts, Mapping) else {"values": parts}
        values = {str(name): np.array(part, np.float32) for name, part in named.items()}
        shapes = {name: part.shape for name, part in values.items()}
        if {len(shape) for shape in shapes.values()} != {2}:
            raise ValueError(f"Each part must have the shape (n, size), got {shapes}.")
        count = next(iter(shapes.values()))[0]
        instants = np.zeros(count) if times is None else np.array(times, np.float64)
        places = np.array(np.full((count, 2), 0.5) if positions is None else positions, np.float32)
        chunk = DescriptorChunk(instants, instants, places, values)
        lengths = {shape[0] for shape in shapes.values()}
        if lengths != {count} or instants.shape != (count,) or places.shape != (count, 2):
            raise ValueError(
                f"Expected one row per descriptor in every array, got parts {shapes}, "
                f"times {instants.shape} and positions {places.shape}."
            )
        if not all(np.isfinite(array).all() for array in chunk.to_entry().values()):
            raise ValueError("Descriptors, times and positions must be finite, got NaN or inf.")
        return cls(_ArrayOrigin(chunk), {name: shape[1] for name, shape in shapes.items()})

    @property
    def key(self) -> str:
        """The key of this row's descriptors."""
        maps = [operation.key for operation in self.maps]
        return make_key(self.origin.file_key, self.origin.selection_key, maps)

    @property
    def cache(self) -> Cache:
        """Where work on this row may be kept."""
        return self.origin.clip.cache if self.origin.clip else Cache("off")

    def mapped(
        self, operation: Operation[Callable[[Parts], Parts]], sizes: Mapping[str, int] | None = None
    ) -> Self:
        """Return a stream whose parts also pass through an operation, row by row."""
        return replace(self, maps=(*self.maps, operation), part_sizes=sizes or self.part_sizes)

    def finish(self, stored: Parts) -> Parts:
        """Turn parts as the origin gives them into this stream's float32 values."""
        parts = {
            name: values * BYTE_UNIT if values.dtype == np.uint8 else np.asarray(values, np.float32)
            for name, values in stored.items()
        }
        for operation in self.maps:
            parts = operation.run(parts)
        return parts

    def blocks(self, intervals: NDArray[np.float64]) -> dict[int, list[int]]:
        """Return the blocks to read, each with the indices of the intervals that touch it."""
        if self.origin.clip is None:
            return {0: list(range(len(intervals)))}
        touched: dict[int, list[int]] = {}
        for index, (start, end) in enumerate(intervals.tolist()):
            for block in block_numbers((start, end)):
                touched.setdefault(block, []).append(index)
        return dict(sorted(touched.items()))

    def chunks(self) -> Iterator[DescriptorChunk]:
        """Yield batches with ``times``, ``ends``, ``positions`` and float32 ``parts``."""
        lost: list[Span] = []
        with gathering_losses(lost):
            intervals = self.origin.intervals()
        met: list[Span] = []
        for block, touching in self.blocks(intervals).items():
            for stored in self.origin.read(block, intervals[touching], met):
                chunk = stored.inside(intervals[touching])
                yield replace(chunk, parts=self.finish(chunk.parts))
        if self.origin.clip is not None:
            lost += [(a, b) for a, b in met if a < intervals.max() and intervals.min() < b]
            report_loss(self.origin.clip, lost)


@dataclass(frozen=True, eq=False)
class _ArrayOrigin:
    chunk: DescriptorChunk

    clip = None
    selection_key = ""
    empty_is_absent = can_travel = False

    @cached_property
    def file_key(self) -> str:
        return make_key(list(self.chunk.parts), array_key(self.chunk.to_entry().values()))

    def intervals(self) -> NDArray[np.float64]:
        times = self.chunk.times if len(self.chunk.times) else np.zeros(1)
        return np.array([[times.min(), times.max() + 2 * TIME_TOLERANCE]])

    def exposure(self, intervals: NDArray[np.float64]) -> float:
        return max(1.0, float(np.ptp(intervals)))

    def read(
        self, block: int, intervals: NDArray[np.float64], lost: list[Span]
    ) -> Iterator[DescriptorChunk]:
        yield self.chunk
