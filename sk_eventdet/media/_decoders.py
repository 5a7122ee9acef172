"""The first step of every pipeline: videos to streams of frames or of sound."""

from .._parameters import check_number
from .._public import public
from ..streams import AudioStream, Clip, FrameStream, StreamStep
from ._audio import SoundReader
from ._check import require_usable
from ._limits import MAX_DURATION, MAX_FRAME_PIXELS, MAX_FRAME_RATE, Limits, check_limits
from ._video import VideoReader


@public
class VideoDecoder(StreamStep):
    """Turn each video into a stream of upright, timed frames.

    Every file is checked at once, and one `MediaError` names all that cannot be used. A file
    without pictures is no error: its row counts as absent. The next step chooses the frames' size
    and rate.

    Parameters
    ----------
    max_frame_pixels : int, default=40_000_000
    max_frame_rate : float, default=2000
    max_duration : float, default=one week, in seconds
        A file past one of these is refused. They can be lowered, but not raised.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.VideoDecoder(max_duration=600)
    VideoDecoder(max_duration=600)
    """

    def __init__(
        self,
        *,
        max_frame_pixels: int = MAX_FRAME_PIXELS,
        max_frame_rate: float = MAX_FRAME_RATE,
        max_duration: float = MAX_DURATION,
    ) -> None:
        self.max_frame_pixels = max_frame_pixels
        self.max_frame_rate = max_frame_rate
        self.max_duration = max_duration

    def _limits(self) -> Limits:
        return Limits(self.max_frame_pixels, self.max_frame_rate, self.max_duration)

    def _check_parameters(self) -> None:
        check_limits(self)

    def _check_rows(self, rows: list[Clip]) -> None:
        require_usable(rows, self._limits())

    def _transform_stream(self, stream: Clip) -> FrameStream:
        return FrameStream(stream, VideoReader(self._limits()))


@public
class AudioDecoder(StreamStep):
    """Turn each video or sound file into a stream of mono samples, on the pictures' timeline.

    Every file is checked at once, and one `MediaError` names all that cannot be used. A file
    without sound is no error: its row counts as absent.

    Parameters
    ----------
    sample_rate : int, default=16_000
        Samples per second.
    max_duration : float, default=one week, in seconds
        A longer file is refused.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.AudioDecoder(sample_rate=8000)
    AudioDecoder(sample_rate=8000)
    """

    def __init__(self, *, sample_rate: int = 16_000, max_duration: float = MAX_DURATION) -> None:
        self.sample_rate = sample_rate
        self.max_duration = max_duration

    def _check_parameters(self) -> None:
        check_number(self, "sample_rate", at_least=1000, at_most=192_000, whole=True)
        check_number(self, "max_duration", above=0, at_most=MAX_DURATION)

    def _check_rows(self, rows: list[Clip]) -> None:
        require_usable(rows, Limits(max_duration=self.max_duration))

    def _transform_stream(self, stream: Clip) -> AudioStream:
        limits = Limits(max_duration=self.max_duration)
        return AudioStream(stream, SoundReader(int(self.sample_rate), limits))
