from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sk_eventdet as ed
from sk_eventdet.media import write_video
from sk_eventdet.streams import FrameRequest, Player, Workspace, _player

SECONDS = 100
REQUESTS = [FrameRequest(size=(8, 8)), FrameRequest(rate=0.8, max_pixels=64, color=True)]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    path = tmp_path_factory.mktemp("player") / "film.mp4"
    frames = (np.full((16, 16), number % 250, np.uint8) for number in range(3 * SECONDS))
    write_video(path, frames, frame_rate=3)
    return path


def open_stream(film, player=None):
    return ed.VideoDecoder().transform([ed.Clip(film).within(Workspace(player=player))])[0, 0]


def seen(pictures):
    return [(each.request, each.time, each.until, each.pixels.tobytes()) for each in pictures]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 990), st.integers(1, 300), st.sampled_from(REQUESTS)), max_size=4
    )
)
def test_a_player_shows_what_a_decoder_of_ones_own_would(film, reads):
    shared, alone = open_stream(film, Player()), open_stream(film)
    for start, length, request in reads:
        span = start / 10, (start + length) / 10
        assert seen(shared.pictures(span, request, [])) == seen(alone.pictures(span, request, []))


def test_a_reader_that_falls_behind_misses_nothing(film, monkeypatch):
    monkeypatch.setattr(_player, "MAX_HELD_BYTES", 1000)
    stream, span = open_stream(film, Player(REQUESTS)), (0, SECONDS)
    slow = stream.pictures(span, REQUESTS[1], [])
    first = next(slow)
    assert len(list(stream.pictures(span, REQUESTS[0], []))) == 3 * SECONDS
    expected = seen(open_stream(film).pictures(span, REQUESTS[1], []))
    assert seen([first, *slow]) == seen(stream.pictures(span, REQUESTS[1], [])) == expected


def test_a_workspace_forgets_the_blocks_left_behind():
    workspace, block = Workspace(), {"values": np.zeros(3)}
    for key in "ab":
        workspace.remember(key, block)
    workspace.forget_idle()
    assert workspace.recall("b") is block
    workspace.forget_idle()
    assert (workspace.recall("a"), workspace.recall("b")) == (None, block)


def test_a_failed_decode_is_not_taken_for_the_end_of_the_film(film, monkeypatch):
    stream, span = open_stream(film, Player(REQUESTS)), (0, SECONDS)
    readers = [stream.pictures(span, request, []) for request in REQUESTS]
    for reader in readers:
        next(reader)
    with monkeypatch.context() as patch:
        patch.setattr("cv2.resize", Mock(side_effect=MemoryError))
        for reader in readers:
            with pytest.raises(MemoryError):
                list(reader)
    assert len(list(stream.pictures(span, REQUESTS[0], []))) == 3 * SECONDS
