"""Frames at a regular interval."""

from dataclasses import replace

from .._parameters import check_number
from .._public import public
from ..streams import FrameStream, StreamStep


@public
class FrameSampler(StreamStep):
    """Keep one frame in so many, for steps that describe single frames.

    The frames lie on a grid that starts at the file's first picture, so overlapping spans share
    them. A span that falls between two of them gets its own first frame.

    Parameters
    ----------
    step_frames : int, default=60
        Frames from one sample to the next, at the file's usual rate. The default is MIC-TJU's.
    step_seconds : float, default=None
        Seconds from one sample to the next. If given, it replaces ``step_frames``, and files of
        any frame rate are sampled alike.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> from sklearn.pipeline import make_pipeline
    >>> look = make_pipeline(ed.VideoDecoder(), ed.FrameSampler(step_seconds=1), ed.DenseSIFT())
    """

    _takes = FrameStream

    def __init__(self, *, step_frames: int = 60, step_seconds: float | None = None) -> None:
        self.step_frames = step_frames
        self.step_seconds = step_seconds

    def _check_parameters(self) -> None:
        check_number(self, "step_frames", at_least=1, whole=True)
        check_number(self, "step_seconds", at_least=0.002, optional=True)

    def _transform_stream(self, stream: FrameStream) -> FrameStream:
        if not stream.is_present:
            return stream
        step = self.step_seconds or self.step_frames / stream.info.frame_rate
        return replace(stream, frame_step=float(step), frame_chooser=None)
