import json
import pickle
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_array_equal
from scipy.stats import loguniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from sk_eventdet import Cache, Chi2SVM, LateFusionClassifier, LinearSVM
from sk_eventdet.io import load_model, save_model
from sk_eventdet.metrics import make_event_scorer

X = pd.DataFrame(np.random.default_rng(0).random((40, 3)), columns=["a", "b", "c"])
y = np.where(X["a"] > 0.5, "fight", "calm")
GRID = {"C": range(1, 3)}
COLUMNS = make_column_transformer(
    (StandardScaler(), make_column_selector("a")), remainder="passthrough"
)
MODELS = {
    "union": make_pipeline(make_union(StandardScaler(), Normalizer()), Chi2SVM()),
    "columns": make_pipeline(COLUMNS, LinearSVM(class_weight={"fight": 2})),
    "fusion": LateFusionClassifier([("a", LinearSVM()), ("b", "drop")], weights="learn"),
    "grid": GridSearchCV(LinearSVM(), GRID, cv=KFold(2), scoring="roc_auc"),
    "own scorer": GridSearchCV(
        LinearSVM(),
        GRID,
        cv=2,
        scoring=make_event_scorer("normalized_detection_cost", pos_label="fight"),
    ),
    "random": RandomizedSearchCV(LinearSVM(), {"C": loguniform(1, 9)}, n_iter=2, random_state=0),
    "halving": HalvingGridSearchCV(LinearSVM(), GRID, cv=2, random_state=0),
    "calibrated": CalibratedClassifierCV(LinearSVM(), cv=2),
}


@pytest.fixture
def path(tmp_path):
    save_model(LinearSVM().fit(X, y), tmp_path / "model.skops")
    return tmp_path / "model.skops"


def write_archive(path, content, header):
    skops.io.dump(content, path)
    with ZipFile(path, "a") as archive:
        archive.writestr("sk_eventdet.json", json.dumps(header))


@pytest.mark.parametrize("name", MODELS)
def test_round_trip(name, path):
    model = MODELS[name].fit(X, y)
    before = repr(model)
    save_model(model, path)
    loaded = load_model(path)
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert type(loaded) is type(model)
    assert repr(model) == before


def test_the_file_is_compressed(path):
    model = LinearSVM().fit(np.eye(2, 100_000), [0, 1])
    save_model(model, path)
    assert path.stat().st_size < model.coef_.nbytes / 20


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (FunctionTransformer(lambda X: X), "lambda"),
        (LinearSVM(class_weight={False: 1, True: 2}), "key False"),
        (LinearSVM(cv=(fold for fold in [])), "could not be loaded back"),
        ("model.skops", "an estimator, then a path"),
    ],
)
def test_what_cannot_be_loaded_back_is_not_saved(model, message, path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match=message):
        save_model(model, path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda _: b"", "not a model file"),
        (lambda _: b"video,label\n", "not a model file"),
        (lambda _: skops.io.dumps(LinearSVM()), "not a model file"),
        (lambda _: pickle.dumps(LinearSVM()), "is a pickle"),
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: content[:60] + bytes(20) + content[80:], "cannot be loaded"),
    ],
)
def test_other_files_are_refused_by_name(spoil, message, path):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=f"model.skops.*{message}"):
        load_model(path)


def test_a_newer_format_is_refused_before_its_content_is_read(path):
    write_archive(path, FunctionTransformer(json.loads), {"format": 2, "written_by": "9.0"})
    with pytest.raises(ValueError, match=r"newer model format 2.*9\.0"):
        load_model(path)


@pytest.mark.parametrize("part", [json.loads, Path, Cache, loguniform(1, 2)])
def test_unlisted_types_are_refused(part, path):
    write_archive(path, FunctionTransformer(part), {"format": 1})
    with pytest.raises(ValueError, match="not trusted"):
        load_model(path)
