"""Nikon's Key-(M,N): a few frames from each of the longest shots."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._parameters import check_number
from .._public import public
from ..streams import (
    TIME_TOLERANCE,
    Arrays,
    FrameRequest,
    FrameStream,
    StreamStep,
    gathering_losses,
)
from ._scan import Scan

# If every frame is dark, those within this share of the brightest count as bright.
DIM_SHARE = 0.8


@public
class KeyframeSelector(StreamStep):
    """Keep N evenly spaced frames from each of the M longest shots, leaving out dark frames.

    This is Key-(M,N) of Nikon's TRECVID MED 2010 system. Put a segmenter before it, or each row
    counts as one shot. Of a shot's l bright frames it takes those at l / (N + 1), 2 l / (N + 1)
    and so on. If shots have fewer than N, the next longest shots make up the difference.

    Parameters
    ----------
    n_shots : int, default=3
        M. A row with fewer shots gives fewer frames. The paper shows 1 and 3.
    n_frames : int, default=3
        N, the frames per shot. The paper shows 1 and 3.
    min_brightness : float, default=80
        A frame whose mean grey level, from 0 to 255, is below this is dark, as in the paper.

    Notes
    -----
    The paper's rule leaves nothing of a row that is dark throughout. Such a row is judged against
    80% of its own brightest frame.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> from sklearn.pipeline import make_pipeline
    >>> keys = make_pipeline(ed.VideoDecoder(), ed.ShotSegmenter(), ed.KeyframeSelector(n_shots=1))
    """

    _takes = FrameStream

    def __init__(self, *, n_shots: int = 3, n_frames: int = 3, min_brightness: float = 80) -> None:
        self.n_shots = n_shots
        self.n_frames = n_frames
        self.min_brightness = min_brightness

    def _check_parameters(self) -> None:
        check_number(self, "n_shots", at_least=1, whole=True)
        check_number(self, "n_frames", at_least=1, whole=True)
        check_number(self, "min_brightness", at_least=0, at_most=255)

    def _transform_stream(self, stream: FrameStream) -> FrameStream:
        return replace(stream, frame_step=None, frame_chooser=self._operation(self._choose))

    def _choose(self, stream: FrameStream) -> NDArray[np.float64]:
        request = FrameRequest(size=(40, 30), draft=True)
        scan = Scan(type(self)()._parameter_key(), request, _measure_brightness)
        signal = scan.signal(stream, stream.span)
        with gathering_losses([]):  # The scan has read every frame, and has reported them.
            shots = stream.shots()
        inside = slice(*np.searchsorted(signal["times"] + TIME_TOLERANCE, stream.span))
        if inside.start == inside.stop:  # The row lies within the life of one frame.
            return shots[:1, 0]
        times, brightness = signal["times"][inside], signal["brightness"][inside]
        peak = brightness.max()
        least = self.min_brightness if peak >= self.min_brightness else DIM_SHARE * peak
        return key_times(times[brightness >= least], shots, self.n_shots, self.n_frames)


def key_times(
    times: NDArray[np.float64], shots: NDArray[np.float64], n_shots: int, n_frames: int
) -> NDArray[np.float64]:
    """Choose among sorted frame times by Key-(M,N). Of equally long shots, the earlier wins."""
    ranges = np.searchsorted(times + TIME_TOLERANCE, shots)
    lengths = np.round((shots[:, 1] - shots[:, 0]) / TIME_TOLERANCE)
    chosen: list[int] = []
    for first, stop in ranges[np.argsort(-lengths, kind="stable")].tolist():
        count = min(n_frames, stop - first, n_shots * n_frames - len(chosen))
        chosen += [first + j * (stop - first) // (count + 1) for j in range(1, count + 1)]
    return times[sorted(chosen)]


def _measure_brightness(times: NDArray[np.float64], thumbnails: NDArray[np.uint8]) -> Arrays:
    return {"brightness": thumbnails.mean(axis=(1, 2), dtype=np.float32)}
