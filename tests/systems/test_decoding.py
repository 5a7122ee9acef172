"""The branches of a model share one decode of each clip."""

from collections import Counter

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed
from sk_eventdet.media._video import VideoReader
from sk_eventdet.streams import Workspace
from tests.helpers import shrink
from tests.media.scene_files import store


@pytest.fixture
def decodes(monkeypatch):
    counts, read = Counter(), VideoReader.read

    def counted(self, clip, *arguments):
        counts[clip.name] += 1
        return read(self, clip, *arguments)

    monkeypatch.setattr(VideoReader, "read", counted)
    return counts


@pytest.fixture
def described(monkeypatch):
    frames, describe = [], ed.DenseSIFT._describe_frame

    def counted(self, pixels):
        frames.append(pixels.shape)
        return describe(self, pixels)

    monkeypatch.setattr(ed.DenseSIFT, "_describe_frame", counted)
    return frames


@pytest.mark.parametrize("is_cached", [True, False])
@pytest.mark.parametrize("make", [ed.make_event_classifier, ed.make_mictju_pipeline])
def test_fitting_and_predicting_decode_each_clip_once(make, is_cached, footage, tmp_path, decodes):
    clips = ed.make_clips(footage.clips[5:15], cache=is_cached and tmp_path)
    model = shrink(make()).fit(clips[1:-1], footage.labels[6:14])
    model.predict(clips[[0, -1]])
    assert decodes == {clip.name: 1 for clip in clips}


def test_a_shared_decode_gives_each_branch_the_scores_that_it_gets_alone(footage):
    model = shrink(ed.make_event_classifier()).set_params(weights=None, window=None)
    model.fit(footage.clips[7:13], footage.labels[7:13])
    clips = ed.make_clips(footage.clips[[0, -1]], cache=False).tolist()
    clips += [ed.Clip(footage.films[0], *span, cache=False) for span in [(3.2, 5.1), (0, 20)]]
    alone = [
        [branch.decision_function([c])[0] for branch in model.branches_.values()] for c in clips
    ]
    together = [model.branch_scores([clip])[0] for clip in clips]
    np.testing.assert_allclose(together, alone, atol=1e-5)


def track(clip, sampler, sift):
    shared = clip.within(Workspace(riders=[(sampler, sift)]))
    (stream,) = make_pipeline(ed.VideoDecoder(), ed.DenseTrajectories()).transform([shared])[0]
    list(stream.chunks())


def test_riders_describe_only_frames_that_are_due_small_and_can_be_kept(
    footage, tmp_path, described
):
    film, often, sift = footage.films[0], ed.FrameSampler(step_seconds=0.5), ed.DenseSIFT()
    track(ed.Clip(film, 5.2, 6.5, cache=ed.Cache(tmp_path, max_bytes=0)), often, sift)
    track(ed.Clip(film, 5.2, 6.5, cache=False), ed.FrameSampler(step_seconds=4), sift)
    track(ed.Clip(film, 5.2, 6.5, cache=False), often, ed.DenseSIFT(max_pixels=None))
    assert not described
    track(ed.Clip(film, 5.2, 6.5, cache=tmp_path), often, sift)
    assert len(described) == 4  # Whole seconds are tracked: 5 to 7.


def test_riders_leave_damaged_footage_to_their_own_branch(tmp_path, described):
    whole = store(muxer={"moov_size": "5000"})
    for name, content in [("cut.mp4", whole[: len(whole) * 3 // 4]), ("whole.mp4", whole)]:
        (tmp_path / name).write_bytes(content)
        track(ed.Clip(tmp_path / name), ed.FrameSampler(step_seconds=0.5), ed.DenseSIFT())
        assert bool(described) == (name == "whole.mp4")


def test_a_branch_without_weight_costs_a_detector_nothing(footage, described):
    weights = {"motion": 1, "appearance": 0, "audio": 0}
    classifier = shrink(ed.make_event_classifier()).set_params(weights=weights)
    films = ed.make_clips(footage.films[:1], cache=False)
    ed.SegmentDetector(classifier).fit(films, footage.events[:1])
    assert not described
