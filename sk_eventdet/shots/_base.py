"""What all shot segmenters share."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..media import VideoDecoder
from ..streams import Arrays, FrameStream, Span, StreamStep
from ._scan import Scan
from ._transitions import Kind, Transition


class Segmenter(StreamStep):
    """A step that tells a stream where its shots are. Subclasses measure frames, then decide."""

    _takes = FrameStream

    n_jobs: int | None

    def _scan(self, key: str) -> Scan:
        """Return how frames are measured. Parameters may reach it only through its request."""
        raise NotImplementedError

    def _decide(self, signal: Arrays) -> list[Transition]:
        """Return the transitions, in order, in the signal of a file with several frames."""
        raise NotImplementedError

    def _transform_stream(self, stream: FrameStream) -> FrameStream:
        return replace(stream, cut_finder=self._operation(self._cut_times))

    def _signal(self, stream: FrameStream, span: Span | None = None) -> Arrays:
        # The key leaves out the thresholds, so a search over them decodes each file once.
        scan = self._scan(type(self)()._parameter_key())
        return scan.signal(stream, span or (0.0, stream.info.duration), self.n_jobs)

    def _boundaries(
        self, stream: FrameStream, span: Span | None = None
    ) -> tuple[NDArray[np.float64], list[Kind]]:
        """Return the time and kind of every boundary in the file, or in the blocks of a span."""
        signal = self._signal(stream, span)
        transitions = self._decide(signal) if len(signal["times"]) > 1 else []
        times = signal["times"][[transition.boundary for transition in transitions]]
        return times, [transition.kind for transition in transitions]

    def _cut_times(self, stream: FrameStream) -> NDArray[np.float64]:
        return self._boundaries(stream, stream.span)[0]

    def _open(self, video: Any) -> FrameStream:
        """Return the frames of one path, `Clip` or stream, which must have pictures."""
        self._check_parameters()
        if isinstance(video, list | tuple) or getattr(video, "ndim", 0) > 0:
            raise TypeError(
                f"Expected one video, got a {type(video).__name__}. Call this once for each."
            )
        is_stream = isinstance(video, FrameStream)
        stream = video if is_stream else VideoDecoder()._transform_one(video)
        if not stream.is_present:
            raise ValueError(f"{stream.clip.name} has no pictures, so it has no shots.")
        return stream
