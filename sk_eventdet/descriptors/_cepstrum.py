"""Mel cepstra and their derivatives. The values are librosa's, without its slow start."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

MIN_POWER = 1e-10
DELTA_REACH = 4  # Windows on each side that a derivative looks at.
BATCH_WINDOWS = 256  # The spectra of one batch stay in the processor's cache.

# Slaney's mel scale is linear up to a knee and logarithmic above it.
KNEE_HERTZ, KNEE_MELS = 1000.0, 15.0
MELS_PER_LOG_HERTZ = 27 / math.log(6.4)


def mel_cepstra(
    windows: NDArray[np.float32], *, sample_rate: int, n_mels: int, n_coefficients: int
) -> NDArray[np.float32]:
    """Return the cepstrum of each row of samples, as (n, n_coefficients)."""
    n_windows, length = windows.shape
    hann = np.hanning(length + 1)[:-1].astype(np.float32)
    # A row each for the real and the imaginary part, whose squares add up to the power.
    filters = _mel_filters(sample_rate, length, n_mels).repeat(2, axis=0)
    power = np.empty((n_windows, n_mels), dtype=np.float32)
    for start in range(0, n_windows, BATCH_WINDOWS):
        batch = slice(start, start + BATCH_WINDOWS)
        power[batch] = fft.rfft(windows[batch] * hann).view(np.float32) ** 2 @ filters
    decibels = 10 * np.log10(np.maximum(power, MIN_POWER))
    return fft.dct(decibels, norm="ortho")[:, :n_coefficients]


def with_deltas(cepstra: NDArray[np.float32]) -> NDArray[np.float32]:
    """Append the slope and curvature of a parabola fitted around each row; end rows repeat."""
    offsets = np.arange(-DELTA_REACH, DELTA_REACH + 1)
    _, slope, half_curvature = np.linalg.pinv(np.vander(offsets, 3, increasing=True))
    padded = np.pad(cepstra, ((DELTA_REACH, DELTA_REACH), (0, 0)), mode="edge")
    neighbours = sliding_window_view(padded, len(offsets), axis=0)
    deltas = [neighbours @ weights.astype(np.float32) for weights in (slope, 2 * half_curvature)]
    return np.hstack([cepstra, *deltas])


@lru_cache(maxsize=8)
def _mel_filters(sample_rate: int, length: int, n_mels: int) -> NDArray[np.float32]:
    """Return triangles of unit area, evenly spaced in mels, as (n_frequencies, n_mels)."""
    nyquist = sample_rate / 2
    top = KNEE_MELS * min(nyquist / KNEE_HERTZ, 1)
    top += MELS_PER_LOG_HERTZ * math.log(max(nyquist / KNEE_HERTZ, 1))
    mels = np.linspace(0, top, n_mels + 2)
    corners = KNEE_HERTZ * np.where(
        mels < KNEE_MELS, mels / KNEE_MELS, np.exp((mels - KNEE_MELS) / MELS_PER_LOG_HERTZ)
    )
    hertz = fft.rfftfreq(length, 1 / sample_rate)
    triangles = [
        np.interp(hertz, (low, peak, high), (0, 2 / (high - low), 0))
        for low, peak, high in sliding_window_view(corners, 3)
    ]
    return np.column_stack(triangles).astype(np.float32)
