"""The sound of one generated shot."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16000
CHUNK_SAMPLES = 4 * SAMPLE_RATE
LOWEST_ALARM_HERTZ, ALARM_STEP = 450, 1.35  # each kind of event rings this much higher


def make_sound(
    kinds: NDArray[np.intp], first_frame: int, frame_rate: float, rng: np.random.Generator
) -> Iterator[NDArray[np.float64]]:
    """Yield chunks of hiss, hum and birdsong, with an alarm in frames whose kind is not 0."""
    hiss, hum, song = rng.uniform([0.005, 0.01, 0.005], [0.03, 0.06, 0.03])
    hum_hertz, song_hertz, song_pace = rng.uniform([70, 2500, 0.4], [220, 5000, 1.2])
    detune, alarm_pace, alarm = rng.uniform([0.95, 4, 0.15], [1.05, 7, 0.3])
    # Both ends are rounded on the film's timeline, so that sound never drifts from the picture.
    start, stop = (
        round(frame * SAMPLE_RATE / frame_rate) for frame in (first_frame, first_frame + len(kinds))
    )
    for offset in range(0, stop - start, CHUNK_SAMPLES):
        times = np.arange(offset, min(offset + CHUNK_SAMPLES, stop - start)) / SAMPLE_RATE
        samples = hiss * rng.standard_normal(len(times), np.float32) + hum * _sine(hum_hertz, times)
        samples += song * _sine(song_hertz, times) * np.maximum(0, 5 * _sine(song_pace, times) - 4)

        kind = kinds[np.minimum((times * frame_rate).astype(np.intp), len(kinds) - 1)]
        during = np.flatnonzero(kind)
        pitch = detune * LOWEST_ALARM_HERTZ * ALARM_STEP ** (kind[during] - 1)
        tone = _sine(pitch, times[during]) + 0.5 * _sine(2 * pitch, times[during])
        samples[during] += alarm * tone * (0.6 + 0.4 * _sine(alarm_pace, times[during]))
        yield samples


def _sine(hertz: float | NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.float64]:
    # Single precision is several times faster, and exact enough once whole cycles are removed.
    cycles = hertz * times
    return np.sin((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)).astype(np.float64)
