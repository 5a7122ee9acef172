import itertools

import pytest

from sk_eventdet.media import write_video


@pytest.fixture
def film(tmp_path):
    """Return a function that encodes frames and gives the file's path."""
    numbers = itertools.count()

    def write(frames, frame_rate=25):
        path = tmp_path / f"film_{next(numbers)}.mp4"
        write_video(
            path, (frame.round().astype("uint8") for frame in frames), frame_rate=frame_rate
        )
        return path

    return write
