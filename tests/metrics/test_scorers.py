import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from sk_eventdet import Clip
from sk_eventdet.metrics import event_f1, make_event_scorer

TRUE = pd.DataFrame({"start": [10, 30], "end": [20, 40], "label": "a"})


class FixedDetector(BaseEstimator):
    """Gives every film the same four ten-second scores."""

    def __init__(self, threshold=0.5):
        self.threshold = threshold

    def fit(self, X, y):
        return self

    def score_timeline(self, X):
        starts, scores = np.arange(0, 40, 10), [0.1, 0.9, 0.6, 0.3]
        line = pd.DataFrame({"start": starts, "end": starts + 10, "label": "a", "score": scores})
        return [line for _ in X]

    propose = score_timeline

    def find_events(self, timelines):
        return [line[line["score"] > self.threshold] for line in timelines]

    def predict(self, X):
        return self.find_events(self.score_timeline(X))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("event_f1", 0.5),
        ("event_precision", 0.5),
        ("event_recall", 0.5),
        ("false_alarms_per_hour", -90),
        ("frame_average_precision", 5 / 6),
        ("frame_roc_auc", 0.75),
        ("map2014", 5 / 6),
        ("temporal_map", 5 / 6),
    ],
)
def test_unpickled_scorer_gives_the_metric(metric, expected):
    scorer = pickle.loads(pickle.dumps(make_event_scorer(metric)))
    assert scorer(FixedDetector(), ["x.mp4", "y.mp4"], [TRUE, TRUE]) == pytest.approx(expected)


def test_a_search_finds_the_best_threshold():
    grid = {"threshold": [0.0, 0.2, 0.7]}
    search = GridSearchCV(FixedDetector(), grid, scoring=make_event_scorer(event_f1), cv=2)
    search.fit(["x.mp4", "y.mp4"], np.fromiter([TRUE, TRUE], object))
    assert search.best_params_ == {"threshold": 0.2}
    assert search.best_score_ == pytest.approx(0.8)


def test_events_outside_a_clip_are_no_misses():
    scorer = make_event_scorer("event_recall")
    assert scorer(FixedDetector(), [Clip("x.mp4", end=25)], [TRUE]) == 1
    assert scorer(FixedDetector(), [Clip("x.mp4", start=25)], [TRUE]) == 0


@pytest.mark.parametrize("classifier", [LogisticRegression(), DecisionTreeClassifier()])
@pytest.mark.parametrize("minimum", [False, True])
def test_detection_cost_of_an_event_that_sorts_first(classifier, minimum):
    classifier.fit([[1], [-1]], ["fight", "nofight"])
    scorer = make_event_scorer("normalized_detection_cost", pos_label="fight", minimum=minimum)
    assert scorer(classifier, [[1], [-1], [-1]], ["fight", "fight", "nofight"]) == -0.5


def test_mistakes_show_before_the_search():
    with pytest.raises(ValueError, match="metric must be one of"):
        make_event_scorer("f1")
    with pytest.raises(TypeError, match="tiou"):
        make_event_scorer("temporal_map", tiou=0.5)


def test_a_scorer_is_pickled_under_its_public_name():
    content = pickle.dumps(make_event_scorer("event_f1"))
    assert b"sk_eventdet.metrics" in content
    assert b"_scorers" not in content


def test_a_span_of_a_film_whose_table_names_it():
    detector = FixedDetector(threshold=1)
    scorer = make_event_scorer("event_recall")
    assert scorer(detector, [Clip("a.mp4", 5, 25)], [TRUE.assign(video="a.mp4")]) == 0
