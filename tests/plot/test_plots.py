import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sk_eventdet as ed
from sk_eventdet.media import write_video

BAD_MATH = r"$\cost_{$"  # Matplotlib raises if it reads this as a formula.


@pytest.fixture(scope="module")
def three_shots(tmp_path_factory):
    """Three still scenes of 3 s each, which grow brighter."""
    path = tmp_path_factory.mktemp("shots") / "a $_$ b.mp4"
    blocks = np.random.default_rng(0).integers(0, 100, (3, 6, 8)) + np.reshape(
        [50, 100, 150], (3, 1, 1)
    )
    scenes = blocks.repeat(8, axis=1).repeat(8, axis=2).astype(np.uint8)
    write_video(path, scenes.repeat(30, axis=0), frame_rate=10)
    return path


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def test_space_time_marks_the_cuts(three_shots):
    _, given = plt.subplots()
    ax = drawn(ed.plot.space_time(three_shots, ax=given))
    assert (ax, ax.get_title()) == (given, "a $_$ b.mp4: 2 cuts")
    assert ax.images[0].get_array().shape == (1200, 18)
    assert_allclose(ax.collections[0].get_offsets()[:, 0], [3, 6])


def test_keyframes_come_from_each_shot(three_shots):
    ax = drawn(ed.plot.keyframes(three_shots, ed.KeyframeSelector(n_frames=1)))
    assert [text.get_text() for text in ax.texts] == ["1.5 s", "4.5 s", "7.5 s"]
    assert_allclose([image.get_array().mean() for image in ax.images], [100, 150, 200], atol=12)
    ax = ed.plot.keyframes(three_shots, ed.FrameSampler(step_seconds=1), max_frames=2)
    assert [text.get_text() for text in ax.texts] == ["0.0 s", "8.0 s"]


def test_tracks_lie_on_what_moves(footage, three_shots):
    ax = drawn(ed.plot.tracks(footage.clips[-1], 1.0, max_tracks=100))
    x, y = (ax.collections[1].get_offsets() * (160, 120)).T
    box = footage.clip_boxes[-1].iloc[25]
    is_inside = (box.x < x) & (x < box.x + box.width) & (box.y < y) & (y < box.y + box.height)
    assert (len(x), is_inside.mean() > 0.6) == (100, True)
    assert drawn(ed.plot.tracks(three_shots, 1.5)).get_title().endswith(": 0 tracks")
    with pytest.raises(ValueError, match="runs from 0 to 9 s, got time=20"):
        ed.plot.tracks(three_shots, 20)
    with pytest.raises(ValueError, match="track_steps"):
        ed.plot.tracks(three_shots, extractor=ed.DenseTrajectories(track_steps=0))


def test_evidence_is_drawn_where_and_when_it_lies(three_shots):
    rows = [("a", 4, 0.25, 0.75, 2), ("b", 4, 0.75, 0.25, -1), ("a", 8, 0.5, 0.1, 0.5)]
    evidence = pd.DataFrame(rows, columns=["branch", "time", "x", "y", "credit"])
    shares = pd.Series({"a": 2.5, "b": -1, BAD_MATH: 0})
    found = ed.Explanation(ed.Clip(three_shots), BAD_MATH, 1.5, shares, evidence)

    ax = drawn(ed.plot.evidence(found))
    red, _, blue, opacity = np.moveaxis(ax.images[1].get_array(), 2, 0)
    assert ax.get_title() == f"Evidence for {BAD_MATH} at 4.0 s"
    assert np.unravel_index(opacity.argmax(), opacity.shape) == (36, 16)
    assert (red[36, 16], blue[12, 48], opacity[4, 32]) == (255, 255, 0)
    assert ed.plot.evidence(found, branch="b").images[1].get_array()[36, 16, 3] == 0
    assert ed.plot.evidence(found, 1.0).get_title().startswith("No visible evidence")
    assert [bar.get_width() for bar in drawn(ed.plot.shares(found)).patches] == [2.5, -1, 0]


def test_timeline_leaves_unscored_time_blank():
    rows = [(0, 1, BAD_MATH, 0.2), (3, 4, BAD_MATH, 0.9), (1, 3, "unscored", np.nan)]
    scores = pd.DataFrame(rows, columns=["start", "end", "label", "score"])
    shots = pd.DataFrame({"start": [0, 3.5], "end": [3.5, 4]})
    ax = ed.plot.timeline(scores, events=scores[1:], truth=scores[:0], shots=shots, threshold=0.5)
    names = [text.get_text() for text in drawn(ax).get_legend().get_texts()]
    assert names == [BAD_MATH, "unscored", "cut"]
    assert_allclose(ax.lines[0].get_ydata(), [0.2, 0.2, np.nan, 0.9, 0.9])
    spans = [path.get_extents().intervalx for bars in ax.collections for path in bars.get_paths()]
    assert_allclose(spans, [(3, 4), (1, 3), (3.5, 3.5)])
