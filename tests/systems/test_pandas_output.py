"""Everything works when a user has asked scikit-learn for pandas output everywhere."""

import pandas as pd
from matplotlib import pyplot
from sklearn import config_context

import sk_eventdet as ed
from tests.helpers import shrink


def test_results_are_those_of_arrays(footage, tmp_path):
    film, clip = footage.films[0], footage.clips[0]

    def results():
        classifier = shrink(ed.make_event_classifier())
        detector = ed.make_event_detector(classifier).fit(footage.clips[6:14], footage.labels[6:14])
        timelines = detector.score_timeline([film])
        ed.plot.write_report(tmp_path / "report.html", detector, [film], timelines)
        ed.plot.keyframes(clip)
        ed.plot.tracks(clip)
        pyplot.close("all")
        return ed.detect_shots(film), timelines[0], ed.explain(detector, clip).evidence

    with config_context(transform_output="pandas"):
        found = results()
    for table, expected in zip(found, results(), strict=True):
        pd.testing.assert_frame_equal(table, expected, atol=1e-3)
