"""The branches of a model share one decode of each clip."""

from collections import Counter

import numpy as np
import pytest

import sk_eventdet as ed
from sk_eventdet.media._video import VideoReader
from tests.helpers import shrink


@pytest.fixture
def decodes(monkeypatch):
    counts, read = Counter(), VideoReader.read

    def counted(self, clip, *arguments):
        counts[clip.name] += 1
        return read(self, clip, *arguments)

    monkeypatch.setattr(VideoReader, "read", counted)
    return counts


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
