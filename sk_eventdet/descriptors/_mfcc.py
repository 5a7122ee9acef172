"""The step that describes sound."""

import math
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .._parameters import check_number
from .._public import public
from ..streams import TIME_TOLERANCE, AudioStream, BlockExtractor, DescriptorChunk, Span
from ._cepstrum import DELTA_REACH, mel_cepstra, with_deltas


@public
class MFCC(BlockExtractor):
    """Describe sound by mel-frequency cepstral coefficients and their two derivatives.

    Takes sound and gives descriptors with one part, ``"mfcc"`` (``3 * n_coefficients`` values).
    Windows of digital silence are dropped, so a silent clip counts as one without sound. A file
    shorter than one window is padded to fill it.

    The window, the overlap and the 60 values are those of MIC-TJU's system for MediaEval 2014.
    The rest follows librosa: a Hann window, Slaney's mel filters, decibels, and derivatives over
    nine windows. Unlike librosa's default, no floor follows the loudest sound, so a window's
    values depend only on the sound around it.

    Parameters
    ----------
    n_coefficients : int, default=20
        Coefficients of each window, the first of which is its loudness.
    n_mels : int, default=40
        Mel bands, from 0 Hz to half the sample rate.
    window_duration : float, default=0.032
        Seconds.
    overlap : float, default=0.5
        The share of a window that the next one covers too.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> from sklearn.pipeline import make_pipeline
    >>> sound = make_pipeline(ed.AudioDecoder(), ed.MFCC(n_coefficients=13))
    >>> sound[-1]
    MFCC(n_coefficients=13)
    """

    _takes: ClassVar[type] = AudioStream

    def __init__(
        self,
        *,
        n_coefficients: int = 20,
        n_mels: int = 40,
        window_duration: float = 0.032,
        overlap: float = 0.5,
    ) -> None:
        self.n_coefficients = n_coefficients
        self.n_mels = n_mels
        self.window_duration = window_duration
        self.overlap = overlap

    def _check_parameters(self) -> None:
        check_number(self, "n_mels", at_least=1, whole=True)
        check_number(self, "n_coefficients", at_least=1, at_most=self.n_mels, whole=True)
        check_number(self, "window_duration", at_least=0.002, at_most=1)
        check_number(self, "overlap", at_least=0, at_most=0.95)

    def _part_sizes(self) -> dict[str, int]:
        return {"mfcc": 3 * self.n_coefficients}

    def _extent(self, stream: AudioStream) -> float:
        return self.window_duration

    def _describe_block(self, stream: AudioStream, span: Span, lost: list[Span]) -> DescriptorChunk:
        rate = stream.reader.sample_rate
        length = max(2, round(self.window_duration * rate))
        hop = max(1, round(length * (1 - self.overlap)))
        # Window i starts at sample i * hop of the file, whichever block it falls in.
        first, stop = (math.ceil(round(edge * rate) / hop) for edge in span)
        lead = max(0, first - DELTA_REACH)
        samples = _read(stream, lead * hop, (stop - 1 + DELTA_REACH) * hop + length, lost)
        if len(samples) < length:
            # Past the start of the file, what is left is too short for a window of its own.
            samples = np.pad(samples if lead == 0 else samples[:0], (0, length))[:length]

        windows = sliding_window_view(samples, length)[::hop]
        cepstra = mel_cepstra(
            windows, sample_rate=rate, n_mels=self.n_mels, n_coefficients=self.n_coefficients
        )
        numbers = lead + np.arange(len(windows))
        kept = (first <= numbers) & (numbers < stop) & windows.any(axis=1)
        times = numbers[kept] * hop / rate
        # Spans are half-open, so a window must stop just short of its end to fit one exactly.
        ends = np.minimum(times + length / rate, stream.info.duration) - 2 * TIME_TOLERANCE
        positions = np.full((len(times), 2), 0.5, dtype=np.float32)
        parts = {"mfcc": with_deltas(cepstra)[kept]}
        return DescriptorChunk(times, np.maximum(times, ends), positions, parts)


def _read(stream: AudioStream, first: int, stop: int, lost: list[Span]) -> NDArray[np.float32]:
    """Return a range of the file's samples, or as many of them as it has."""
    rate = stream.reader.sample_rate
    pieces = [chunk.samples for chunk in stream.sound((first / rate, stop / rate), lost)]
    return np.concatenate([np.empty(0, np.float32), *pieces])
