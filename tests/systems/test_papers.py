"""The papers' systems, from files to scores."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed
from sk_eventdet.media import write_video
from tests.helpers import shrink


def frames_of(video):
    chunks = ed.VideoDecoder().transform([video])[0, 0].chunks()
    return np.concatenate([chunk.frames for chunk in chunks])


def sound_of(video):
    chunks = ed.AudioDecoder().transform([video])[0, 0].chunks()
    return np.concatenate([chunk.samples for chunk in chunks])


def motion_encoder():
    steps = ed.VideoDecoder(), ed.DenseTrajectories(), ed.DescriptorPCA()
    return make_pipeline(*steps, ed.FisherVectorEncoder(n_components=4, max_samples=5000))


@pytest.fixture(scope="module")
def run_3(footage):
    return shrink(ed.make_mictju_pipeline()).fit(footage.clips, footage.labels)


@pytest.mark.parametrize(
    ("run", "weights"),
    [
        (1, {"motion": 4 / 5, "audio": 1 / 5}),
        (2, {"video": 4 / 5, "audio": 1 / 5}),
        (3, {"video": 1 / 2, "audio": 1 / 2}),
        (4, {"motion": 4 / 6, "appearance": 1 / 6, "audio": 1 / 6}),
        (5, {"motion": 1 / 3, "appearance": 1 / 3, "audio": 1 / 3}),
    ],
)
def test_each_run_sums_its_branches_with_the_papers_weights(footage, run, weights):
    model = shrink(ed.make_mictju_pipeline(run)).fit(footage.clips[::2], footage.labels[::2])
    held_out = footage.clips[1::2]
    assert list(model[-1].branches_) == list(weights)
    summed = model[-1].branch_scores(held_out) @ list(weights.values())
    np.testing.assert_allclose(model.decision_function(held_out), summed, atol=1e-6)
    assert model.score(held_out, footage.labels[1::2]) >= 0.9


@pytest.mark.parametrize(
    ("cue", "branch", "blind"),
    [("motion", "motion", "audio"), ("look", "appearance", "audio"), ("sound", "audio", "motion")],
)
def test_each_branch_learns_its_own_cue(tmp_path, cue, branch, blind):
    data = ed.datasets.make_event_videos(
        tmp_path, n_clips=16, n_films=0, clip_duration=1.2, cues=cue
    )
    model = shrink(ed.make_mictju_pipeline(5), n_components=16, max_samples=10_000)
    branches = dict(model[-1].branches)
    seeing, guessing = (
        cross_val_score(branches[name], data.clips, data.labels, cv=4, scoring="roc_auc").mean()
        for name in (branch, blind)
    )
    assert seeing >= 0.9
    assert guessing <= 0.75


def test_a_span_scores_like_the_same_footage_in_its_own_file(footage, run_3, tmp_path):
    spans = [ed.Clip(footage.films[0], start, start + 2) for start in range(1, 18, 2)]
    files = [tmp_path / f"{span.start}.mp4" for span in spans]
    for span, path in zip(spans, files, strict=True):
        write_video(path, frames_of(span), frame_rate=25, samples=sound_of(span))
    in_film, alone = run_3.decision_function(spans), run_3.decision_function(files)
    assert np.ptp(in_film) > 1
    np.testing.assert_allclose(in_film, alone, atol=0.2 * np.ptp(in_film))


def test_each_region_of_a_file_is_judged_by_its_own_content(footage, tmp_path):
    model = make_pipeline(motion_encoder(), ed.LinearSVM())
    model.fit(footage.clips[1:-1], footage.labels[1:-1])
    both = np.concatenate([frames_of(footage.clips[0]), frames_of(footage.clips[-1])], axis=2)
    write_video(tmp_path / "cages.mp4", both, frame_rate=25)
    regions = [ed.Clip(tmp_path / "cages.mp4", region=(x, 0, 160, 120)) for x in (0, 160)]
    assert model.predict(regions).tolist() == ["calm", "fight"]


def test_a_masked_clock_is_not_learned(tmp_path):
    data = ed.datasets.make_event_videos(
        tmp_path, n_clips=12, n_films=0, clip_duration=0.2, cues="sound"
    )
    stripes = np.where(np.arange(48) % 6 < 3, 255, 0)[:, None, None]
    for path, label in zip(data.clips, data.labels, strict=True):
        frames = frames_of(path)
        frames[:, :48, :48] = stripes if label == "fight" else stripes.swapaxes(0, 1)
        write_video(path, frames, frame_rate=25)
    branch = dict(shrink(ed.make_mictju_pipeline(5), 8)[-1].branches)["appearance"]

    def auc(mask):
        clips = ed.make_clips(data.clips, mask=mask)
        scores = cross_val_predict(branch, clips, data.labels, cv=3, method="decision_function")
        return roc_auc_score(data.labels, scores)

    assert auc(mask=None) > 0.95
    assert auc(mask=(0, 0, 48, 48)) < 0.7


def test_clips_without_sound_motion_or_a_second_frame_get_finite_scores(footage, run_3, tmp_path):
    frames = frames_of(footage.clips[0])
    videos = {
        "mute": (frames, None),
        "silent": (frames, np.zeros(32_000, np.float32)),
        "still": ([frames[0]] * 50, None),
        "black": (0 * frames, None),
        "one frame": (frames[:1], None),
    }
    paths = [tmp_path / f"{name}.mp4" for name in videos]
    for path, (pictures, samples) in zip(paths, videos.values(), strict=True):
        write_video(path, pictures, frame_rate=25, samples=samples)
    assert np.isfinite(run_3.decision_function(paths)).all()
    video, audio = run_3[-1].branch_scores(paths).T
    assert np.isnan(audio).all()
    np.testing.assert_allclose(run_3.decision_function(paths), video)
    nikon = shrink(ed.make_nikon_pipeline()).fit(footage.clips, footage.labels)
    assert np.isfinite(nikon.decision_function(paths)).all()


def test_all_unreadable_files_are_named_with_their_causes(footage, run_3, tmp_path):
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(ed.MediaError) as error:
        run_3.predict([tmp_path / "gone.mp4", footage.clips[0], tmp_path / "empty.mp4"])
    assert error.match(r"gone\.mp4.*(exist|[Nn]o such)")
    assert error.match(r"empty\.mp4.*empty")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([ed.DenseTrajectories()], "takes frames but received videos. Put VideoDecoder"),
        ([ed.VideoDecoder(), ed.MFCC()], "takes sound but received frames. Put AudioDecoder"),
        ([ed.VideoDecoder(), ed.FisherVectorEncoder()], "received frames. Put DenseTraj"),
        ([ed.AudioDecoder(), ed.DescriptorPCA()], "received sound. Put MFCC"),
        ([ed.VideoDecoder(), ed.DenseSIFT(), ed.LinearSVM()], "FisherVectorEncoder"),
        ([ed.VideoDecoder(), ed.DenseSIFT(), ed.FrameSampler()], "Move it earlier"),
        ([ed.AudioDecoder(), ed.MFCC(), ed.MeanPooling(), ed.SignedSqrt()], "before the encoder"),
        (
            [ed.VideoDecoder(), ed.FrameSampler(), ed.DenseTrajectories(), ed.MeanPooling()],
            "Remove the FrameSampler",
        ),
    ],
)
def test_steps_in_the_wrong_order_name_the_missing_one(footage, steps, message):
    with pytest.raises(TypeError, match=message):
        make_pipeline(*steps).fit(footage.clips[9:11], footage.labels[9:11])
