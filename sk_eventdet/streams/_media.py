"""Recipes for a clip's frames and its sound."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._public import public
from ._clip import Clip
from ._keys import Operation, code_key, make_key
from ._loss import gathering_losses, report_loss
from ._membership import spans_within
from ._parallel import stop_if_abandoned
from ._player import Player
from ._reading import (
    TIME_TOLERANCE,
    AudioChunk,
    AudioReader,
    FrameChunk,
    FrameReader,
    FrameRequest,
    MediaInfo,
    Picture,
    Reader,
    Span,
)
from ._shared import Memo

AnyReader = TypeVar("AnyReader", bound=Reader)
TimeFinder = Operation[Callable[["FrameStream"], NDArray[np.float64]]]
_Cuts = tuple[NDArray[np.float64], list[Span]]  # With the seconds that could not be searched.

CHUNK_BYTES = 16_000_000
MAX_REMEMBERED_FILES = 256

# Every window of a film asks for the film's cuts, and finding them means reading all of it.
_recent_cuts: Memo[_Cuts] = Memo(MAX_REMEMBERED_FILES)


@dataclass(frozen=True)
class MediaStream(Generic[AnyReader]):
    """A clip and the decoder that will read it."""

    clip: Clip
    reader: AnyReader

    @property
    def info(self) -> MediaInfo:
        """Facts about the whole file."""
        return self.reader.probe(self.clip)

    @property
    def span(self) -> Span:
        """The clip's seconds, cut off at the end of the file."""
        return self.clip.start or 0.0, min(self.clip.end or math.inf, self.info.duration)

    @property
    def file_key(self) -> str:
        """The key of what is decoded, which all spans of the file share."""
        return make_key(self.clip.footage_key(), self.reader.key, code_key("streams", "media"))

    @property
    def selection_key(self) -> str:
        """The key of what this row takes from the file."""
        return make_key(self.clip.start, self.clip.end)

    def shots(self) -> NDArray[np.float64]:
        """Return the (n, 2) spans that tile the clip between its known cuts."""
        return np.array([self.span])


@public
@dataclass(frozen=True)
class AudioStream(MediaStream[AudioReader]):
    """The sound of a clip, decoded on demand by `chunks`. `AudioDecoder` makes it."""

    content: ClassVar[str] = "sound"

    @property
    def is_present(self) -> bool:
        """Whether the file has a sound track."""
        return self.info.has_audio

    def chunks(self) -> Iterator[AudioChunk]:
        """Yield consecutive pieces, each with ``start``, ``sample_rate`` and mono ``samples``."""
        lost: list[Span] = []
        yield from self.sound(self.span, lost)
        report_loss(self.clip, lost)

    def sound(self, span: Span, lost: list[Span]) -> Iterator[AudioChunk]:
        """Yield any span of the file, and append the unreadable seconds to ``lost``."""
        for chunk in self.reader.read(self.clip, span, lost):
            stop_if_abandoned()
            yield chunk


@public
@dataclass(frozen=True)
class FrameStream(MediaStream[FrameReader]):
    """The pictures of a clip, decoded on demand by `chunks`. `VideoDecoder` makes it.

    Later steps annotate it. A segmenter sets ``cut_finder``, which returns the sorted cut times
    in the blocks that a clip touches. `FrameSampler` sets ``frame_step``, in seconds, and
    `KeyframeSelector` sets ``frame_chooser``, which returns the times of this row's frames.
    """

    content: ClassVar[str] = "frames"

    cut_finder: TimeFinder | None = None
    frame_step: float | None = None
    frame_chooser: TimeFinder | None = None
    _player: Player | None = None

    @property
    def is_present(self) -> bool:
        """Whether the file has pictures."""
        return self.info.has_video

    @property
    def player(self) -> Player | None:
        """The decoder that the clip shares with others, if any."""
        return self._player or (self.clip.workspace.player if self.clip.workspace else None)

    @property
    def is_sampled(self) -> bool:
        """Whether a step has chosen among the frames."""
        return self.frame_step is not None or self.frame_chooser is not None

    @property
    def selection_key(self) -> str:
        finders = [finder and finder.key for finder in (self.cut_finder, self.frame_chooser)]
        return make_key(super().selection_key, self.frame_step, finders)

    def shots(self) -> NDArray[np.float64]:
        """Return the (n, 2) spans that tile the clip between its known cuts."""
        start, end = self.span
        cuts, lost = self._file_cuts()
        report_loss(self.clip, spans_within(lost, (start, end)))
        inner = cuts[slice(*np.searchsorted(cuts, [start + TIME_TOLERANCE, end - TIME_TOLERANCE]))]
        return np.column_stack([[start, *inner], [*inner, end]])

    def frame_times(self) -> NDArray[np.float64]:
        """Return the sorted times of the chosen frames. Any span with pictures has at least one."""
        if not self.is_present:
            return np.empty(0)
        if self.frame_chooser is not None:
            return np.unique(self.frame_chooser.run(replace(self, frame_chooser=None)))
        step = self.frame_step or 1 / self.info.frame_rate
        first, stop = (math.ceil((edge - TIME_TOLERANCE) / step) for edge in self.span)
        return np.array(np.arange(first, stop) * step if first < stop else self.span[:1], float)

    def chunks(self, *, color: bool = True, max_pixels: int | None = None) -> Iterator[FrameChunk]:
        """Yield batches with ``times`` and upright ``frames``, RGB or grey, as uint8."""
        lost: list[Span] = []
        with gathering_losses(lost):
            times = tuple(self.frame_times().tolist()) if self.is_sampled else None
        request = FrameRequest(times=times, color=color, max_pixels=max_pixels)
        pictures = self.pictures(self.span, request, lost)
        for shape, alike in itertools.groupby(pictures, key=lambda picture: picture.pixels.shape):
            while batch := list(itertools.islice(alike, 1 + CHUNK_BYTES // math.prod(shape))):
                frames = np.stack([picture.pixels for picture in batch])
                yield FrameChunk(np.array([picture.time for picture in batch]), frames)
        report_loss(self.clip, lost)

    def pictures(self, span: Span, request: FrameRequest, lost: list[Span]) -> Iterator[Picture]:
        """Yield the wanted frames of any span, and append the unreadable seconds to ``lost``."""
        if self.player:
            pictures = self.player.read(self.reader, self.clip, span, request, lost)
        else:
            pictures = self.reader.read(self.clip, span, [request], lost)
        for picture in pictures:
            stop_if_abandoned()
            yield picture

    def pictures_at(
        self, times: Sequence[float], request: FrameRequest, lost: list[Span]
    ) -> Iterator[tuple[float, NDArray[np.uint8]]]:
        """Yield each time with the picture on screen then, unless it is lost, in no set order.

        ``lost`` may also gain seconds that lie before or after all of the times.
        """
        wanted = set(times)

        def claim(picture: Picture) -> Iterator[tuple[float, NDArray[np.uint8]]]:
            for time in sorted(wanted):
                if picture.time <= time + TIME_TOLERANCE < picture.until:
                    wanted.remove(time)
                    yield time, picture.pixels

        def read(span: Span, **choice: Any) -> Iterator[tuple[float, NDArray[np.uint8]]]:
            for picture in self.pictures(span, replace(request, **choice), lost):
                yield from claim(picture)

        if wanted and self.player and self.frame_step:
            yield from read(
                (min(wanted), max(wanted) + 2 * TIME_TOLERANCE), rate=1 / self.frame_step
            )
        if wanted:  # A narrower span would report only the part of a loss between two of the times.
            yield from read((0, self.info.duration), times=tuple(sorted(wanted)))

    def _file_cuts(self) -> _Cuts:
        finder = self.cut_finder
        if finder is None or not self.is_present or (self.player and self.player.is_trial):
            return np.empty(0), []

        def find() -> _Cuts:
            whole, lost = self.clip.during(None, None), list[Span]()
            if self.player:  # A pass over all of the film would take it from its place.
                whole = whole.within(None)
            with gathering_losses(lost):
                return finder.run(FrameStream(whole, self.reader)), lost

        return _recent_cuts.fetch((self.file_key, finder.key), find)
