"""Dense SIFT beside VLFeat, keypoint SIFT beside OpenCV, and MFCC beside librosa."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import librosa
import numpy as np
from av.video.reformatter import VideoReformatter
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed
from benchmarks import vlfeat
from benchmarks.samples import CELL, N_SCALES, STEP, describe_densely, grey_frames
from benchmarks.timing import Result, cpu_seconds
from sk_eventdet.descriptors._sift_grid import pyramid
from sk_eventdet.io import list_videos
from sk_eventdet.media import write_video

N_CLIPS = 2
SOUND_SECONDS = 120


def run(data: Path | None) -> Iterator[Result]:
    yield from dense_sift(grey_frames(data, 8))
    with tempfile.TemporaryDirectory() as folder:
        if data is None:
            clips = ed.datasets.make_event_videos(folder, n_clips=1, n_films=0, size=(320, 240))
            yield keypoint_sift(list(clips.clips))
        else:
            yield keypoint_sift([str(path) for path in list_videos(data)[:N_CLIPS]])
        yield mfcc(Path(folder) / "sound.mp4")


def dense_sift(frames: list[np.ndarray]) -> Iterator[Result]:
    if (library := vlfeat.load()) is None:
        return

    def peer() -> None:
        for frame in frames:
            for level in pyramid(frame, cell=CELL, n_scales=N_SCALES):
                vlfeat.dense_sift(library, level, cell=CELL, step=STEP)

    count = sum(len(describe_densely(frame)) for frame in frames)
    ours, theirs = in_turns(lambda: [len(describe_densely(frame)) for frame in frames], peer, 10)
    detail = f"{count / ours / 1e6:.1f} M descriptors/s; VLFeat {count / theirs / 1e6:.2f} M/s"
    yield Result("Dense SIFT", detail, theirs / ours, at_least=6)


def keypoint_sift(videos: list[str]) -> Result:
    def peer() -> None:
        sift, reformatter = cv2.SIFT.create(), VideoReformatter()
        for video in videos:
            with av.open(video) as container:
                container.streams.video[0].codec_context.thread_count = 1
                for frame in container.decode(video=0):
                    grey = reformatter.reformat(frame, 320, 240, "gray", threads=1)
                    sift.detectAndCompute(grey.to_ndarray(), None)

    ours, theirs = in_turns(lambda: extract(videos, ed.VideoDecoder(), ed.KeypointSIFT()), peer, 4)
    detail = f"{ours:.2f} s with decoding; OpenCV {theirs:.2f} s"
    return Result("Keypoint SIFT", detail, ours / theirs, "x the time", at_most=1.05)


def mfcc(path: Path) -> Result:
    noise = np.random.default_rng(0).normal(scale=0.1, size=SOUND_SECONDS * 48_000)
    write_video(path, [], frame_rate=25, samples=noise, sample_rate=48_000)

    def peer() -> None:
        resampler = av.AudioResampler("fltp", "mono", 16_000)
        with av.open(path) as container:
            frames = [new for old in container.decode(audio=0) for new in resampler.resample(old)]
        samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
        power = librosa.feature.melspectrogram(
            y=samples, sr=16_000, n_fft=512, hop_length=256, n_mels=40, center=False
        )
        cepstra = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None))
        for order in (1, 2):
            librosa.feature.delta(cepstra, order=order, mode="nearest")

    ours, theirs = in_turns(lambda: extract([path], ed.AudioDecoder(), ed.MFCC()), peer, 10)
    detail = f"{SOUND_SECONDS} s of 48 kHz AAC in {ours:.3f} s; librosa {theirs:.3f} s"
    return Result("MFCC", detail, ours / theirs, "x the time", at_most=1.05)


def in_turns(ours: Callable, peer: Callable, repeats: int) -> np.ndarray:
    """Return the least time of each. Taking turns spreads the machine's drift over both."""
    return np.min([(cpu_seconds(ours, 1), cpu_seconds(peer, 1)) for _ in range(repeats)], axis=0)


def extract(videos: list, *steps: object) -> None:
    for (stream,) in make_pipeline(*steps).fit_transform(videos):
        for _ in stream.chunks():
            pass
