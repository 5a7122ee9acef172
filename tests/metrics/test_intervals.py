import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sk_eventdet import metrics

spans = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted), max_size=8)
seeded = settings(derandomize=True, deadline=None, max_examples=80)


def seconds(intervals):
    return {second for start, end in intervals for second in range(int(start), int(end))}


@seeded
@given(spans, spans)
def test_set_operations_agree_with_python_sets(first, second):
    a, b = seconds(first), seconds(second)
    for result, expected in [
        (metrics.merge_intervals(first), a),
        (metrics.intersect_intervals(first, second), a & b),
        (metrics.subtract_intervals(first, second), a - b),
    ]:
        assert seconds(result) == expected
        assert (np.diff(result.ravel()) > 0).all()
    covered = [len(seconds([span]) & b) for span in first]
    assert metrics.covered_seconds(first, second).tolist() == covered


@seeded
@given(spans, spans)
def test_pairs_are_those_that_share_a_moment(first, second):
    expected = [
        (i, j)
        for i, a in enumerate(first)
        for j, b in enumerate(second)
        if (seconds([a]) or {a[0]}) & (seconds([b]) or {b[0]})
    ]
    assert sorted(zip(*metrics.overlapping_pairs(first, second), strict=True)) == expected


def test_merging_bridges_gaps():
    assert metrics.merge_intervals([(0, 1), (2, 3), (5, 6)], gap=1).tolist() == [[0, 3], [5, 6]]


def test_unbounded_time():
    table = pd.DataFrame({"start": [2], "end": [3], "label": metrics.IGNORED})
    counted = metrics.counted_time(table)
    assert counted.tolist() == [[0, 2], [3, np.inf]]
    assert metrics.covered_seconds([(1, 9)], counted).tolist() == [7]
    assert metrics.counted_time(pd.DataFrame(), span=(1, 9)).tolist() == [[1, 9]]


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("start", [0, -1], "row 1: start must be a number of seconds .* got -1"),
        ("start", [0, "1:30"], "row 1: start must be .* got '1:30'"),
        ("start", pd.to_timedelta([0, 1], unit="s"), "row 0: start must be a number"),
        ("end", [np.nan, 5], "row 0: end must be"),
        ("end", [5, np.inf], "row 1: end must be"),
        ("end", [5, 0.5], r"row 1: the interval ends \(0.5 s\) before it starts \(1.0 s\)"),
        ("label", ["a", None], "row 1: the label is missing"),
        ("score", [1, np.nan], "row 1: the score must be a finite number"),
    ],
)
def test_a_wrong_cell_is_named_with_its_film_and_row(column, values, message):
    good = pd.DataFrame({"start": [0, 1], "end": [5, 5], "label": "a"})
    with pytest.raises(ValueError, match=rf"y_pred\[1\], {message}"):
        metrics.event_f1([good, good], [good, good.assign(**{column: values})])


def test_a_wrong_table_is_named():
    with pytest.raises(ValueError, match=r"lacks the columns \['end', 'label'\]"):
        metrics.check_intervals(pd.DataFrame({"start": [0]}))
    with pytest.raises(TypeError, match="must be a DataFrame"):
        metrics.check_intervals([(0, 1, "a")])
