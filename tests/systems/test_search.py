"""Searches cost one pass over the videos, and the cache never changes a result."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.metrics import hinge_loss, make_scorer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline

import sk_eventdet as ed
from tests.helpers import LoggingCache, shrink

# The tolerance that docs/tuning.md states.
TOLERANCE = 1e-3
# Tracks have three parts and SIFT one, each with a PCA and a mixture. MFCC has only a mixture.
VOCABULARIES_PER_FIT = 9
# A short clip is one block of tracks, one frame of SIFT and one block of MFCC.
EXTRACTIONS_PER_CLIP = 3
N_CLIPS = 10


@pytest.fixture(scope="module")
def short_footage(tmp_path_factory):
    options = {"n_clips": N_CLIPS // 2, "n_films": 0, "clip_duration": 0.8}
    return ed.datasets.make_event_videos(tmp_path_factory.mktemp("short"), **options)


def search_c(footage, cache):
    model = shrink(ed.make_mictju_pipeline(3), max_samples=300).set_params(
        fusion__video__features__motion__tracks__frame_pixels=160 * 120,
        fusion__video__features__appearance__sift__max_per_frame=100,
    )
    grid = {"fusion__video__svm__C": np.logspace(-3, 4, 8)}
    # Unlike accuracy, the hinge loss shows any change in a score.
    scorer = make_scorer(hinge_loss, response_method="decision_function", greater_is_better=False)
    search = GridSearchCV(model, grid, cv=5, n_jobs=2, scoring=scorer, error_score="raise")
    search.fit(ed.make_clips(footage.clips, cache=cache), footage.labels)
    assert list(cache.computed("descriptors").values()) == [1] * N_CLIPS * EXTRACTIONS_PER_CLIP
    assert list(cache.computed("vocabularies").values()) == [1] * 6 * VOCABULARIES_PER_FIT
    return search


def test_a_search_extracts_each_video_once_on_processes_and_on_a_cluster(
    short_footage, tmp_path_factory
):
    footage = short_footage
    cache = LoggingCache(tmp_path_factory.mktemp("local"))
    local = search_c(footage, cache)

    sizes = {"fusion__video__features__motion__fisher__n_components": [2, 3]}
    clips = ed.make_clips(footage.clips, cache=cache)
    GridSearchCV(local.best_estimator_, sizes, cv=2, n_jobs=2).fit(clips, footage.labels)
    assert cache.computed("descriptors").total() == N_CLIPS * EXTRACTIONS_PER_CLIP

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster), joblib.parallel_config("dask"):
        remote = search_c(footage, LoggingCache(tmp_path_factory.mktemp("cluster")))
    scores = [search.cv_results_["mean_test_score"] for search in (local, remote)]
    np.testing.assert_allclose(*scores, atol=TOLERANCE)
    scores = [search.decision_function(clips) for search in (local, remote)]
    assert np.ptp(scores[0]) > 0
    np.testing.assert_allclose(*scores, atol=TOLERANCE)


def test_scores_do_not_depend_on_the_cache_the_jobs_or_the_batch(footage, tmp_path):
    rows = [*footage.clips[7:13], footage.films[0], footage.films[0]]
    spans = [(None, None)] * 6 + [(1, 4), (2.5, 6)]

    def scores(cache, n_jobs=None):
        clips = [ed.Clip(row, *span, cache=cache) for row, span in zip(rows, spans, strict=True)]
        model = shrink(ed.make_mictju_pipeline(3, n_jobs=n_jobs))
        model.fit(clips[1:5], footage.labels[8:12])
        return model, clips, model.decision_function(clips)

    model, clips, cold = scores(ed.Cache(tmp_path / "roomy"))
    assert np.ptp(cold) > 0.1
    full = ed.Cache(tmp_path / "full", max_bytes=200_000)
    for cache, n_jobs in [(clips[0].cache, None), (full, 2), (False, 2)]:
        np.testing.assert_allclose(scores(cache, n_jobs)[2], cold, atol=TOLERANCE)
    assert 0 < full.info().n_bytes <= full.max_bytes < clips[0].cache.info().n_bytes
    clips[0].cache.clear()
    alone = [model.decision_function([clip])[0] for clip in clips]
    np.testing.assert_allclose(alone, cold, atol=TOLERANCE)


def sound_model():
    encoder = ed.FisherVectorEncoder(n_components=2)
    return make_pipeline(ed.AudioDecoder(), ed.MFCC(), encoder, ed.LinearSVM())


def test_a_test_folds_videos_do_not_reach_its_vocabulary(footage):
    def vocabulary(train, test):
        rows = [*train, *test]
        fold = [(np.arange(4), np.arange(4, 6))]
        videos, labels = footage.clips[rows], footage.labels[rows]
        results = cross_validate(sound_model(), videos, labels, cv=fold, return_estimator=True)
        return results["estimator"][0][-2].means_["mfcc"]

    original = vocabulary([0, 1, 10, 11], [2, 12])
    np.testing.assert_array_equal(vocabulary([0, 1, 10, 11], [3, 13]), original)
    assert not np.allclose(vocabulary([0, 1, 10, 14], [2, 12]), original)


def test_an_overwrite_that_keeps_size_and_mtime_gives_the_new_features(footage, tmp_path):
    encoder = sound_model()[:-1].fit(footage.clips)
    contents = [Path(footage.clips[row]).read_bytes() for row in (0, 10)]
    path, encoded = tmp_path / "camera.mp4", []
    for content in contents:
        padding = 200_000 - len(content)
        path.write_bytes(content + padding.to_bytes(4) + b"free".ljust(padding - 4, b"\0"))
        os.utime(path, (1e9, 1e9))
        encoded.append(encoder.transform([path])[0])
    np.testing.assert_allclose(encoded, encoder.transform(footage.clips[[0, 10]]), atol=1e-6)


def test_a_copy_of_a_video_reuses_its_work(footage, tmp_path):
    cache = LoggingCache(tmp_path)
    paths = [footage.clips[0], shutil.copy(footage.clips[0], tmp_path / "copy.mp4")]
    for path in paths:
        sound_model()[:-1].fit_transform([ed.Clip(path, cache=cache)])
    assert cache.computed("descriptors").total() == cache.computed("rows").total() == 1


def test_copies_among_the_training_videos_count_alike_with_the_cache_off(footage, tmp_path):
    paths = [*footage.clips[9:11], shutil.copy(footage.clips[9], tmp_path / "copy.mp4")]
    on, off = (
        sound_model()[:-1].fit_transform(ed.make_clips(paths, cache=cache))
        for cache in (tmp_path / "cache", False)
    )
    np.testing.assert_allclose(on, off, atol=TOLERANCE)


def test_a_row_that_opts_out_stays_off_the_disk_beside_one_that_does_not(long_film, tmp_path):
    cache = LoggingCache(tmp_path)
    clips = [ed.Clip(long_film, 0, 5, cache=cache), ed.Clip(long_film, 40, 45, cache=False)]
    make_pipeline(ed.AudioDecoder(), ed.MFCC(), ed.MeanPooling()).fit_transform(clips)
    assert cache.computed("descriptors").total() == 1


KILLED_FIT = """
import os, pickle, signal, sys
import sk_eventdet as ed
from tests.helpers import LoggingCache

class Doomed(LoggingCache):
    def write(self, *entry):
        if self.computed("descriptors").total() == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        super().write(*entry)

pickle.load(sys.stdin.buffer).fit([ed.Clip(sys.argv[1], cache=Doomed(sys.argv[2]))])
"""


@pytest.fixture(scope="module")
def long_film(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    options = {"n_clips": 0, "film_duration": 100, "size": (64, 48), "frame_rate": 5}
    return ed.datasets.make_event_videos(folder, **options).films[0]


def test_a_killed_fit_resumes_and_a_truncated_entry_is_redone(long_film, tmp_path):
    model = sound_model()[:-1]
    command = [sys.executable, "-c", KILLED_FIT, long_film, tmp_path]
    root = Path(__file__).parents[2]
    assert subprocess.run(command, input=pickle.dumps(model), cwd=root).returncode == -9

    cache = LoggingCache(tmp_path)
    assert cache.computed("descriptors").total() == 2
    resumed = clone(model).fit_transform([ed.Clip(long_film, cache=cache)])
    assert list(cache.computed("descriptors").values()) == [1] * 4

    for path in [next(cache.path.glob("descriptors/*")), *cache.path.glob("rows/*")]:
        path.write_bytes(path.read_bytes()[:300])
    repaired = clone(model).fit_transform([ed.Clip(long_film, cache=cache)])
    assert sorted(cache.computed("descriptors").values()) == [1, 1, 1, 2]
    uncached = clone(model).fit_transform([ed.Clip(long_film, cache=False)])
    np.testing.assert_allclose([resumed, repaired], [uncached] * 2, atol=TOLERANCE)


def test_overlapping_windows_cost_one_pass_and_equal_their_own_descriptors(long_film, tmp_path):
    cache = LoggingCache(tmp_path, max_bytes=0)
    windows = [ed.Clip(long_film, start, start + 7, cache=cache) for start in range(0, 93, 2)]
    streams = make_pipeline(ed.AudioDecoder(), ed.MFCC()).transform(windows)
    pooled = ed.MeanPooling(normalize=False, n_jobs=2).fit_transform(streams)
    assert cache.computed("descriptors").total() == 4
    for row in (0, 13, 29):
        values = np.concatenate([chunk.parts["mfcc"] for chunk in streams[row, 0].chunks()])
        assert len(values) == pytest.approx(7 / 0.016, abs=3)
        np.testing.assert_allclose(pooled[row], values.mean(axis=0), atol=1e-3)


def test_the_blocks_of_one_film_can_go_to_other_processes(footage, long_film):
    classifier = sound_model().fit(footage.clips, footage.labels)
    detector = ed.SegmentDetector.from_classifier(classifier)
    film = [ed.Clip(long_film, cache=False)]
    alone = detector.score_timeline(film)[0]["score"]
    with joblib.parallel_config("loky"):
        shared = detector.set_params(n_jobs=2).score_timeline(film)[0]["score"]
        rows = sound_model()[:-1].set_params(fishervectorencoder__n_jobs=2).fit_transform(film)
    np.testing.assert_allclose(rows, sound_model()[:-1].fit_transform(film), atol=TOLERANCE)
    assert np.ptp(alone) > 0.3
    np.testing.assert_allclose(shared, alone, atol=TOLERANCE)


def test_a_vocabulary_reads_small_samples_in_place_of_blocks(long_film, tmp_path):
    cache = LoggingCache(tmp_path)
    streams = sound_model()[:2].transform([ed.Clip(long_film, cache=cache)])
    ed.FisherVectorEncoder(n_components=2, max_samples=200).fit(streams)
    shutil.rmtree(cache.path / "descriptors")
    ed.FisherVectorEncoder(n_components=3, max_samples=200).fit(streams)
    assert cache.computed("descriptors").total() == cache.computed("samples").total() == 4
