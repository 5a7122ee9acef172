import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sk_eventdet.metrics import normalized_detection_cost as cost

TRUE = np.repeat([1, 0], [4, 50])


def test_worked_examples():
    one_of_each_error = np.repeat([0, 1, 0], [1, 4, 49])
    assert cost(TRUE, one_of_each_error) == pytest.approx(0.49975)
    assert cost(TRUE, TRUE) == 0
    assert cost(TRUE, np.zeros(54)) == 1
    assert cost(TRUE, np.ones(54)) == pytest.approx(12.4875)
    assert cost(TRUE, one_of_each_error, miss_cost=1, event_prior=0.5) == pytest.approx(0.27)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(0, 5), min_size=54, max_size=54))
def test_minimum_is_the_least_actual_cost_at_any_threshold(noise):
    scores = np.array(noise) + 3 * TRUE
    least = min(cost(TRUE, scores >= threshold) for threshold in range(10))
    assert cost(TRUE, scores, minimum=True) == pytest.approx(least)


def test_several_events():
    true, said = np.array(list("aabbcc")), np.array(list("abbbcc"))
    expected = {"a": 0.5, "b": 12.4875 / 4, "c": 0}
    assert cost(true, said, average=None).to_dict() == pytest.approx(expected)
    assert cost(true, said, pos_label=["a", "c"]) == 0.25
    true_columns, said_columns = (labels[:, None] == list("abc") for labels in (true, said))
    assert cost(true_columns, said_columns) == pytest.approx(np.mean(list(expected.values())))
    assert cost(true, 0.9 * said_columns, minimum=True) == 0.5
    assert cost(true[:4], said_columns[:4], minimum=True, classes=list("abc")) == 0.75


@pytest.mark.parametrize(
    ("true", "said", "options", "message"),
    [
        (["fight", "nofight"], ["fight", "fight"], {}, "Say which .* with pos_label="),
        (["a", "b"], ["a", "b"], {"pos_label": "A"}, "pos_label must be among"),
        ([0, 1], [0.2, 0.7], {}, "holds scores, not decisions"),
        ([0, 0], [0, 1], {}, "clips with and without"),
        ([0, 1, 2], [0.1, 0.2, 0.3], {"minimum": True}, "a column for each"),
        ([0, 1], [0, 1], {"event_prior": 1}, "between 0 and 1"),
    ],
)
def test_mistakes_are_named(true, said, options, message):
    with pytest.raises(ValueError, match=message):
        cost(true, said, **options)
