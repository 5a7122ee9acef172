"""Base classes for descriptor steps: those that follow time, and those that see single frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._blocks import block_numbers, block_span, cached_block, is_known, keep_entry, known_entry
from ._cache import Arrays
from ._clip import Clip
from ._columns import column_cells
from ._descriptors import DescriptorChunk, DescriptorStream, Parts
from ._excerpts import Excerpt
from ._keys import make_key
from ._media import AudioStream, FrameStream
from ._player import Player
from ._processes import can_travel
from ._reading import TIME_TOLERANCE, FrameRequest, Span
from ._steps import StreamStep

Extractor = TypeVar("Extractor", bound=StreamStep)
Stream = TypeVar("Stream", bound=FrameStream | AudioStream)

FRAMES_PER_BATCH = 64


class BlockExtractor(StreamStep):
    """A step whose descriptors extend in time. It is run, and cached, block by block."""

    _takes: ClassVar[type] = FrameStream

    def _part_sizes(self) -> dict[str, int]:
        """Return the length of each part."""
        raise NotImplementedError

    def _describe_block(self, stream: Any, span: Span, lost: list[Span]) -> DescriptorChunk:
        """Return the descriptors that start in the span, reading as far around it as they need."""
        raise NotImplementedError

    def _extent(self, stream: Any) -> float:
        """Return the seconds that one descriptor lasts."""
        return 0.0

    def _transform_stream(self, stream: FrameStream | AudioStream) -> DescriptorStream:
        if isinstance(stream, FrameStream) and stream.is_sampled:
            raise TypeError(
                f"{type(self).__name__} takes consecutive frames but received chosen ones. "
                "Remove the FrameSampler or KeyframeSelector before it."
            )
        return DescriptorStream(_BlockOrigin(stream, self), self._part_sizes())


class FrameExtractor(StreamStep):
    """A step that describes each frame alone. Its descriptors are cached by frame time."""

    _takes: ClassVar[type] = FrameStream

    def _part_sizes(self) -> dict[str, int]:
        """Return the length of each part."""
        raise NotImplementedError

    def _frame_request(self) -> FrameRequest:
        """Return the size and colour in which frames are wanted."""
        raise NotImplementedError

    def _describe_frame(self, pixels: NDArray[np.uint8]) -> tuple[NDArray[np.float32], Parts]:
        """Return the (n, 2) positions, as fractions of the frame, and the parts."""
        raise NotImplementedError

    def _transform_stream(self, stream: FrameStream) -> DescriptorStream:
        return DescriptorStream(_FrameOrigin(stream, self), self._part_sizes())


@dataclass(frozen=True, eq=False)
class _Extraction(Generic[Stream, Extractor]):
    stream: Stream
    extractor: Extractor

    @property
    def clip(self) -> Clip:
        return self.stream.clip

    @property
    def file_key(self) -> str:
        return make_key(self.stream.file_key, self.extractor._key)

    @cached_property
    def selection_key(self) -> str:
        return self.stream.selection_key

    @property
    def empty_is_absent(self) -> bool:
        return isinstance(self.stream, AudioStream)

    @property
    def can_travel(self) -> bool:
        return can_travel([self.clip], [self.extractor])


class _BlockOrigin(_Extraction[FrameStream | AudioStream, BlockExtractor]):
    def intervals(self) -> NDArray[np.float64]:
        return self.stream.shots() if self.stream.is_present else np.empty((0, 2))

    def exposure(self, intervals: NDArray[np.float64]) -> float:
        lengths = intervals[:, 1] - intervals[:, 0]
        # A span barely longer than a descriptor still holds one frame's worth of them.
        return float(np.maximum(lengths - self.extractor._extent(self.stream), lengths / 10).sum())

    def read(
        self, block: int, intervals: NDArray[np.float64], lost: list[Span]
    ) -> Iterator[DescriptorChunk]:
        key, describe = self.file_key, self._describe
        if isinstance(self.stream, FrameStream):  # Sound is small, and is decoded in whole pages.
            excerpt = Excerpt(block, intervals, self.stream.info.duration)
            pays = excerpt.is_small and not is_known(self.clip, key, block)
            if pays and (chunk := excerpt.read(self.clip, key, describe)):
                yield chunk
                return
        entry = cached_block(self.clip, key, block, lambda *span: describe(*span).to_entry(), lost)
        yield DescriptorChunk.from_entry(entry)

    def _describe(self, span: Span, lost: list[Span]) -> DescriptorChunk:
        """Describe a span, and let the workspace's riders describe their frames of it too."""
        if not (riders := self._riders(span)):
            return self.extractor._describe_block(self.stream, span, lost)
        assert isinstance(self.stream, FrameStream)
        player = Player([rider.request for rider in riders])
        chunk = self.extractor._describe_block(replace(self.stream, _player=player), span, lost)
        if lost:  # The smears that follow damage depend on where decoding starts.
            return chunk
        for rider in riders:
            playing = _FrameOrigin(replace(rider.stream, _player=player), rider.extractor)
            for _ in playing.read(block_numbers(span)[-1], playing.intervals(), lost=[]):
                pass  # Its own branch finds the descriptors stored.
        return chunk

    def _riders(self, span: Span) -> "list[_FrameOrigin]":
        stream, shared = self.stream, self.clip.workspace
        if not isinstance(stream, FrameStream) or stream.player or not shared:
            return []
        cache = self.clip.cache
        if not shared.riders or not (
            cache.has_room("descriptors") if cache.path else shared.is_owned
        ):
            return []
        frames = [FrameStream(self.clip.during(*span), stream.reader)]
        rows = (
            extractor.transform(sampler.transform(frames)) for sampler, extractor in shared.riders
        )
        origins = (column_cells(row)[0].origin for row in rows)
        return [origin for origin in origins if origin.can_ride(span)]


class _FrameOrigin(_Extraction[FrameStream, FrameExtractor]):
    @property
    def request(self) -> FrameRequest:
        """What a player is asked for, if the frames are evenly spaced."""
        step = self.stream.frame_step
        return replace(self.extractor._frame_request(), rate=1 / step if step else None)

    def can_ride(self, span: Span) -> bool:
        """Tell whether a player can serve these frames, and any is due in the span."""
        rate = self.request.rate
        is_due = rate and math.ceil((span[0] - TIME_TOLERANCE) * rate) < span[1] * rate
        return bool(is_due) and Player.can_serve(self.request)

    def intervals(self) -> NDArray[np.float64]:
        times = self.stream.frame_times().round(6)
        return np.column_stack([times, times + 1.5 * TIME_TOLERANCE])

    def exposure(self, intervals: NDArray[np.float64]) -> float:
        return len(intervals)

    def read(
        self, block: int, intervals: NDArray[np.float64], lost: list[Span]
    ) -> Iterator[DescriptorChunk]:
        start, end = block_span(block)
        times = [time for time in np.unique(intervals[:, 0]).tolist() if start <= time < end]
        for first in range(0, len(times), FRAMES_PER_BATCH):
            batch = times[first : first + FRAMES_PER_BATCH]
            entries = self._entries(block, batch, lost)
            yield from (DescriptorChunk.from_entry(entries[t]) for t in batch if t in entries)

    def _entries(self, block: int, times: list[float], lost: list[Span]) -> dict[float, Arrays]:
        """Return the descriptors of each readable frame. Those not yet known share one decode."""
        clip, file_key = self.clip, self.file_key
        keys = {time: make_key(file_key, time) for time in times}
        entries: dict[float, Arrays] = {}
        damage: list[Span] = []

        def look_up() -> list[float]:
            for time in keys.keys() - entries.keys():
                if entry := known_entry(clip, keys[time]):
                    entries[time] = entry
            return [time for time in times if time not in entries]

        if look_up():
            with clip.cache.lock("frames", make_key(file_key, block)):
                request = self.extractor._frame_request()
                for time, pixels in self.stream.pictures_at(look_up(), request, damage):
                    positions, parts = self.extractor._describe_frame(pixels)
                    instants = np.full(len(positions), time)
                    entries[time] = DescriptorChunk(instants, instants, positions, parts).to_entry()
                    # A damaged frame is decoded again each time, so that it is reported each time.
                    if not any(start <= time < end for start, end in damage):
                        keep_entry(clip, keys[time], entries[time])
                lost.extend(damage)
        return entries
