"""Arrays to an H.264 and AAC file."""

import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from .._files import written_whole

# The fastest preset that keeps B-frames, CABAC and deblocking, as files from cameras do.
X264_OPTIONS = {"preset": "superfast", "crf": "21"}
KEYFRAME_SECONDS = 2
MAX_DENOMINATOR = 1001  # Of a frame rate, as in 30000/1001.
BT601 = 6  # FFmpeg's tag for the matrix; players guess another one for large untagged frames.


def write_video(
    path: str | os.PathLike[str],
    frames: Iterable[NDArray[np.uint8]],
    *,
    frame_rate: float | Fraction,
    samples: NDArray[Any] | Iterable[NDArray[Any]] | None = None,
    sample_rate: int = 16000,
) -> None:
    """Write frames and sound to an MP4 file, holding one frame and one chunk at a time.

    The same input gives the same bytes. The file is written whole or not at all.

    Parameters
    ----------
    path : path-like
        The file to write, in a folder that exists.
    frames : iterable of uint8 arrays of shape (height, width, 3) or (height, width)
        RGB or grey frames of one size. With none, the file holds only sound.
    frame_rate : float or Fraction
        Frames per second.
    samples : array of shape (n_samples,) or iterable of such arrays, default=None
        Mono sound in [-1, 1], which starts with the first frame. None writes no sound track.
    sample_rate : int, default=16000
        Samples per second: a rate that AAC has, such as 8000, 16000, 44100 or 48000.
    """
    rate = _as_fraction(frame_rate)
    pictures, pieces = iter(frames), _pieces(samples, sample_rate)
    first, first_piece = next(pictures, None), next(pieces, None)
    if first is None and first_piece is None:
        raise ValueError(f"{path}: there is nothing to write. Pass frames, samples or both.")

    with (
        written_whole(path) as draft,
        draft.open("wb") as file,
        av.open(file, "w", format="mp4", options={"fflags": "+bitexact"}) as container,
    ):
        video = None if first is None else _add_video(container, first, rate)
        audio = None if first_piece is None else _add_audio(container, int(sample_rate))
        # Each encoder reports how far it has come, and the one that lags goes next. Otherwise
        # the muxer would hold one whole track in memory while it waits for the other.
        progress: dict[Iterator[float], float] = {}
        if video is not None and first is not None:
            progress[_encode_frames(container, video, chain([first], pictures), rate)] = 0.0
        if audio is not None and first_piece is not None:
            progress[_encode_samples(container, audio, chain([first_piece], pieces))] = 0.0
        while progress:
            lagging = min(progress, key=progress.__getitem__)
            if (seconds := next(lagging, None)) is None:
                del progress[lagging]
            else:
                progress[lagging] = seconds


def _as_fraction(frame_rate: float | Fraction) -> Fraction:
    if not 0 < frame_rate < np.inf:
        raise ValueError(f"frame_rate must be a positive number, got {frame_rate!r}.")
    rate = Fraction(float(frame_rate))
    if rate < 1:  # A time lapse's rate could round to 0, so its period is rounded.
        return 1 / (1 / rate).limit_denominator(MAX_DENOMINATOR)
    return rate.limit_denominator(MAX_DENOMINATOR)


def _pieces(
    samples: NDArray[Any] | Iterable[NDArray[Any]] | None, sample_rate: int
) -> Iterator[NDArray[np.float32]]:
    """Yield the sound in pieces of at most a second, refusing what the encoder cannot take."""
    if samples is None:
        return
    rates = sorted(av.Codec("aac", "w").audio_rates or ())
    if sample_rate not in rates:
        raise ValueError(f"sample_rate must be one of AAC's {rates}, got {sample_rate!r}.")
    length = int(sample_rate)
    for chunk in [samples] if isinstance(samples, np.ndarray) else samples:
        if np.ndim(chunk) != 1:
            raise ValueError(f"samples must be mono, of shape (n,), got shape {np.shape(chunk)}.")
        for start in range(0, len(chunk), length):
            piece = np.ascontiguousarray(chunk[start : start + length], dtype=np.float32)
            if not np.isfinite(piece).all():
                raise ValueError("samples must be finite, got NaN or infinity. Use 0 for silence.")
            yield piece


def _add_video(
    container: OutputContainer, first: NDArray[np.uint8], rate: Fraction
) -> av.VideoStream:
    stream = container.add_stream("libx264", rate=rate, options=X264_OPTIONS)
    assert isinstance(stream, av.VideoStream)
    codec = stream.codec_context
    codec.height, codec.width = _frame_size(first)
    # Chroma can be halved only if both sides are even.
    codec.pix_fmt = "yuv444p" if codec.height % 2 or codec.width % 2 else "yuv420p"
    codec.colorspace = BT601
    codec.gop_size = max(1, round(KEYFRAME_SECONDS * rate))
    codec.thread_count = 1  # x264's output depends on its number of threads.
    return stream


def _add_audio(container: OutputContainer, sample_rate: int) -> av.AudioStream:
    return container.add_stream(
        "aac", rate=sample_rate, layout="mono", bit_rate=48000, options={"aac_coder": "fast"}
    )


def _frame_size(pixels: NDArray[np.uint8]) -> tuple[int, int]:
    is_picture = pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,)) and pixels.size > 0
    if pixels.dtype != np.uint8 or not is_picture:
        raise ValueError(
            "A frame must be a uint8 array of shape (height, width) or (height, width, 3), "
            f"got {pixels.dtype} of shape {pixels.shape}."
        )
    return pixels.shape[0], pixels.shape[1]


def _encode_frames(
    container: OutputContainer,
    stream: av.VideoStream,
    frames: Iterable[NDArray[np.uint8]],
    rate: Fraction,
) -> Iterator[float]:
    reformatter, codec = VideoReformatter(), stream.codec_context
    size, period = (codec.height, codec.width), 1 / rate
    for index, pixels in enumerate(frames):
        if _frame_size(pixels) != size:
            raise ValueError(
                f"Frames must have one size, but frame 0 is {size} and frame {index} is "
                f"{pixels.shape[:2]}."
            )
        # FFmpeg may read past the end of a picture, so it gets a padded copy and not the array.
        frame = reformatter.reformat(
            av.VideoFrame.from_ndarray(pixels, format="gray" if pixels.ndim == 2 else "rgb24"),
            format=codec.pix_fmt,
            dst_colorspace=Colorspace.ITU601,
            src_color_range=ColorRange.JPEG,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        frame.pts, frame.time_base = index, period
        container.mux(stream.encode(frame))
        yield (index + 1) * float(period)
    container.mux(stream.encode(None))


def _encode_samples(
    container: OutputContainer, stream: av.AudioStream, pieces: Iterable[NDArray[np.float32]]
) -> Iterator[float]:
    n_written, rate = 0, stream.codec_context.sample_rate
    for piece in pieces:
        frame = av.AudioFrame.from_ndarray(piece[np.newaxis], format="fltp", layout="mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, n_written, Fraction(1, rate)
        container.mux(stream.encode(frame))
        n_written += len(piece)
        yield n_written / rate
    container.mux(stream.encode(None))
