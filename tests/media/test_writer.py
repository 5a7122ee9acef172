from fractions import Fraction

import av
import numpy as np
import pytest

from sk_eventdet.media import write_video

GREY = np.zeros((32, 48), np.uint8)


def read_samples(path):
    with av.open(path) as file:
        return np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])


@pytest.mark.parametrize("size", [(32, 48), (33, 47)])
@pytest.mark.parametrize("values", [[0, 90, 255], [(255, 0, 0), (20, 200, 90), (0, 0, 255)]])
def test_levels_colours_and_times_survive(tmp_path, size, values):
    frames = [np.full(size + np.shape(value), value, np.uint8) for value in values]
    write_video(tmp_path / "a.mp4", iter(frames), frame_rate=Fraction(30000, 1001))
    with av.open(tmp_path / "a.mp4") as file:
        assert not file.streams.audio
        for index, (frame, value) in enumerate(zip(file.decode(video=0), values, strict=True)):
            assert frame.time == pytest.approx(index * 1001 / 30000)
            assert (frame.height, frame.width) == size
            assert np.abs(frame.to_ndarray(format="rgb24").astype(int) - value).max() <= 4


@pytest.mark.parametrize("rate", [np.float32(12.5), np.int64(25), 0.3, 1 / 1500, 1 / 3600])
def test_any_kind_of_rate_is_kept(tmp_path, rate):
    sound = {"samples": np.zeros(4000), "sample_rate": np.int64(8000)}
    write_video(tmp_path / "a.mp4", [GREY] * 3, frame_rate=rate, **sound)
    with av.open(tmp_path / "a.mp4") as file:
        assert file.streams.audio[0].codec_context.sample_rate == 8000
        assert [frame.time * rate for frame in file.decode(video=0)] == pytest.approx([0, 1, 2])


@pytest.mark.parametrize("view", [np.s_[None, :], np.s_[:, None]])
def test_a_frame_may_have_any_strides(tmp_path, view):
    ramp = np.arange(0, 240, 10, dtype=np.uint8)[view]
    write_video(tmp_path / "a.mp4", [ramp], frame_rate=25)
    with av.open(tmp_path / "a.mp4") as file:
        pixels = next(file.decode(video=0)).to_ndarray(format="rgb24")[..., 1]
    assert pixels == pytest.approx(ramp.astype(int), abs=6)


def test_sound_is_in_step_and_the_same_in_any_chunks(tmp_path):
    times = np.arange(40000) / 16000
    sweep = 0.5 * np.sin(2 * np.pi * (200 + 100 * times) * times)
    for name, samples in {"a.mp4": sweep, "b.mp4": iter(np.array_split(sweep, 7))}.items():
        write_video(tmp_path / name, [], frame_rate=25, samples=samples)
    assert np.abs(read_samples(tmp_path / "a.mp4")[:40000] - sweep).mean() < 0.01
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()


def test_neither_track_is_read_far_ahead(tmp_path):
    order = []

    def seconds(name, second):
        for _ in range(20):
            order.append(name)
            yield second

    write_video(
        tmp_path / "a.mp4", seconds(1, GREY), frame_rate=1, samples=seconds(-1, np.zeros(16000))
    )
    assert len(order) == 40
    assert np.abs(np.cumsum(order)).max() <= 2


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([], {}, "nothing to write"),
        ([], {"samples": np.zeros(0)}, "nothing to write"),
        ([GREY[:0]], {}, "must be a uint8 array"),
        ([GREY], {"samples": np.full(100, np.nan)}, "must be finite"),
        ([GREY], {"samples": np.zeros(100), "sample_rate": 20000}, "must be one of AAC's"),
        ([GREY / 255], {}, "must be a uint8 array"),
        ([GREY, GREY[:16]], {}, "must have one size"),
        ([GREY], {"samples": np.zeros((100, 2))}, "must be mono"),
        ([GREY], {"frame_rate": 0}, "must be a positive number"),
    ],
)
def test_a_mistake_leaves_no_file(tmp_path, frames, options, message):
    with pytest.raises(ValueError, match=message):
        write_video(tmp_path / "a.mp4", frames, **{"frame_rate": 25, **options})
    assert not list(tmp_path.iterdir())
