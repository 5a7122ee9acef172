from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sk_eventdet.datasets import load_clip_folder, make_event_videos
from sk_eventdet.datasets._script import plan_cuts, plan_events

SMALL = {"size": (96, 72), "n_clips": 0, "film_duration": 8}


def read_frames(path):
    with av.open(path) as file:
        return np.array([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)], float)


def read_samples(path):
    with av.open(path) as file:
        return np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])


def test_files_match_what_is_returned(tmp_path):
    labels = ("calm", "fight", "fall")
    options = {**SMALL, "n_clips": 1, "n_films": 2}
    data = make_event_videos(tmp_path, labels=labels, clip_duration=0.4, **options)
    assert dict(zip(*load_clip_folder(tmp_path / "clips"), strict=True)) == dict(
        zip(data.clips, labels, strict=True)
    )
    assert read_frames(data.clips[0]).shape == (10, 72, 96, 3)
    written = pd.read_csv(tmp_path / "events.csv")
    assert set(written["label"]) == {"fight", "fall"}
    for film, events, cuts in zip(data.films, data.events, data.cuts, strict=True):
        rows = written[written["video"] == Path(film).name]
        assert rows[["start", "end", "label"]].values.tolist() == events.values.tolist()
        change = np.abs(np.diff(read_frames(film), axis=0)).mean(axis=(1, 2, 3))
        assert len(change) == 199
        assert (np.flatnonzero(change > 25) + 1) / 25 == pytest.approx(cuts)
        assert len(read_samples(film)) == pytest.approx(8 * 16000, abs=1024)


@pytest.mark.parametrize("cue", ["motion", "look", "sound"])
def test_an_event_shows_by_its_cue_alone(tmp_path, cue):
    plain, cued = (
        make_event_videos(tmp_path / str(len(cues)), cues=cues, cuts=False, **SMALL)
        for cues in [(), (cue,)]
    )
    start, end, _ = cued.events[0].iloc[0]
    boxes = cued.film_boxes[0]
    during = boxes["time"].between(start, end, inclusive="left").to_numpy()
    assert boxes.equals(plain.film_boxes[0]) == (cue != "motion")
    pixels = np.abs(read_frames(cued.films[0]) - read_frames(plain.films[0])).mean(axis=3)
    assert pixels.any() == (cue != "sound")
    noise = np.abs(read_samples(cued.films[0]) - read_samples(plain.films[0]))
    assert noise.any() == (cue == "sound")

    if cue == "motion":
        speed = boxes["y"].diff().abs()
        assert speed[during].mean() > 3 * speed[~during].mean()
    elif cue == "look":
        assert ((pixels > 50).sum(axis=(1, 2)) > 20).tolist() == during.tolist()
        for changed, box in zip(pixels[during] > 50, boxes[during].itertuples(), strict=True):
            y, x = np.argwhere(changed).mean(axis=0)
            assert (x, y) == pytest.approx((box.x + box.width / 2, box.y + box.height / 2), abs=6)
    else:
        loud = noise[:128000].reshape(200, -1).mean(axis=1) > 0.015
        assert loud.tolist() == during.tolist()


def test_the_seed_alone_decides_a_file(tmp_path):
    def film(name, **options):
        data = make_event_videos(tmp_path / name, **{**SMALL, "film_duration": 4, **options})
        return Path(data.films[0]).read_bytes()

    assert film("a") == film("b", n_clips=1, n_films=2) != film("c", random_state=1)


@pytest.mark.parametrize("moving", [False, True])
def test_camera(tmp_path, moving):
    data = make_event_videos(tmp_path, **SMALL, cuts=False, moving_camera=moving, sound=False)
    roofs = read_frames(data.films[0])[:, 4:14]
    assert (roofs.std(axis=0).mean() > 4) == moving


def test_nothing_asked_for_writes_nothing(tmp_path):
    assert not any(map(len, make_event_videos(tmp_path, n_clips=0, n_films=0).values()))
    assert not list(tmp_path.iterdir())


def test_a_film_without_events(tmp_path):
    data = make_event_videos(tmp_path, **{**SMALL, "film_duration": 0.04}, event_share=0)
    assert data.events[0].shape == (0, 3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(200, 20000), st.floats(0.01, 1), st.booleans(), st.integers(0, 99))
def test_events_keep_their_lengths_share_and_distance(n_frames, share, at_cuts, seed):
    rng, lengths = np.random.default_rng(seed), [(50, 100), (8, 8)]
    events = plan_events(n_frames, lengths, share=share, gap=25, first_turn=seed, rng=rng)
    cuts = plan_cuts(n_frames, events, (75, 175), gap=25, at_events=at_cuts, rng=rng)
    edges = [edge for event in events for edge in event[:2]]
    assert np.diff([0, *edges, n_frames])[::2].min() >= 25
    assert np.diff([0, *cuts, n_frames]).min() > 0
    if share < 0.5:
        assert abs(sum(stop - start for start, stop, _ in events) - share * n_frames) <= 100
    for start, stop, kind in events:
        assert lengths[kind - 1][0] <= stop - start <= lengths[kind - 1][1]
        assert [cut for cut in cuts if start - 25 < cut < stop + 25] == [start, stop] * at_cuts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cues": ["smell"]}, "cues must be among"),
        ({"cues": "sound", "sound": False}, "Sound is the only cue"),
        ({"labels": "fight"}, "labels must be 1 to 8"),
        ({"labels": ["calm", "a/b"]}, "plain name for a folder"),
        ({"event_duration": {"fall": (1, 2)}}, "event_duration for 'fight'"),
        ({"film_duration": 3}, "no room for an event"),
        ({"cuts": False, "events_at_cuts": True}, "needs cuts=True"),
        ({"size": (8, 8)}, "must be >= 32"),
    ],
)
def test_mistakes_are_named(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        make_event_videos(tmp_path, **{**SMALL, **options})
