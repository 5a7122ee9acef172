"""What a stream asks of a decoder, and what comes back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ._clip import Clip

Span = tuple[float, float]

# Matroska rounds timestamps to milliseconds, so times this close count as equal.
TIME_TOLERANCE = 1e-3


@dataclass(frozen=True)
class MediaInfo:
    """Facts about a whole file. Sizes are those of the upright picture, as a player shows it."""

    duration: float
    has_video: bool
    has_audio: bool
    frame_rate: float = 0.0
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class FrameRequest:
    """Which frames a consumer wants, and in what form.

    A frame is wanted if it is on screen at one of ``times``, or at a multiple of ``1 / rate``
    on the file's timeline; with neither, every frame is. No frame comes twice.

    The clip's mask and region apply first, then the centre crop to ``aspect`` (width over
    height). The result is scaled to ``size`` (width, height) if that is given, else to an area
    between ``min_pixels`` and ``max_pixels``. A ``draft`` picture may trade quality for speed.
    """

    rate: float | None = None
    times: tuple[float, ...] | None = None
    aspect: float | None = None
    size: tuple[int, int] | None = None
    min_pixels: int | None = None
    max_pixels: int | None = None
    color: bool = False
    draft: bool = False


class Picture(NamedTuple):
    """One frame, on screen from ``time`` to ``until``, made for the request at this index."""

    request: int
    time: float
    until: float
    pixels: NDArray[np.uint8]  # (height, width) grey or (height, width, 3) RGB, full range


@dataclass(frozen=True, eq=False)
class FrameChunk:
    """Consecutive frames of one size: ``times`` (n,) and ``frames`` (n, height, width[, 3])."""

    times: NDArray[np.float64]
    frames: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class AudioChunk:
    """Mono ``samples`` in [-1, 1], the first of which sounds at ``start`` seconds."""

    start: float
    sample_rate: int
    samples: NDArray[np.float32]


class Reader(Protocol):
    """An immutable, picklable decoder. It ignores a clip's own start and end."""

    @property
    def key(self) -> str:
        """Everything but the clip that decides the decoded values."""

    def probe(self, clip: Clip) -> MediaInfo:
        """Describe the file, or raise ``MediaError``. Repeated calls are cheap."""


class FrameReader(Reader, Protocol):
    """A decoder of pictures."""

    def read(
        self, clip: Clip, span: Span, requests: Sequence[FrameRequest], lost: list[Span]
    ) -> Iterator[Picture]:
        """Decode the half-open span once, and yield the wanted frames in order of time.

        The frame on screen at the span's start counts as inside it. Seconds that cannot be read
        are appended to ``lost``. A file without pictures yields nothing.
        """


class AudioReader(Reader, Protocol):
    """A decoder of sound."""

    @property
    def sample_rate(self) -> int:
        """Samples per second."""

    def read(self, clip: Clip, span: Span, lost: list[Span]) -> Iterator[AudioChunk]:
        """Yield the span's samples without gaps, with zeros where the file holds none.

        Seconds that cannot be read are appended to ``lost``. A file without sound yields nothing.
        """
