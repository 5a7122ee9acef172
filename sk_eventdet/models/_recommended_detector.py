"""The recommended detector."""

from typing import Any

from ..shots import ShotSegmenter
from ._detector import SegmentDetector
from ._recommended import make_event_classifier


def make_event_detector(
    classifier: Any = None,
    *,
    segmenter: Any = "default",
    random_state: int = 0,
    n_jobs: int | None = None,
    **params: Any,
) -> SegmentDetector:
    """Build the recommended detector of events in long recordings.

    Parameters
    ----------
    classifier : estimator, default=None
        Scores short clips. By default `make_event_classifier`.
    segmenter : shot segmenter, None or "default", default="default"
        By default `ShotSegmenter`. None slides windows over cuts, and saves some time on footage
        that has none, such as a fixed camera's.
    random_state : int, default=0
        Seeds the default classifier.
    n_jobs : int, default=None
        Films, or stretches of one film, to read at once. -1 uses every core.
    **params
        Further parameters of `SegmentDetector`, such as ``min_precision``.

    Returns
    -------
    SegmentDetector

    Examples
    --------
    MIC-TJU's whole system (Zhang et al., MediaEval 2014):

    >>> import sk_eventdet as ed
    >>> classifier = ed.make_mictju_pipeline(run=3)
    >>> ed.make_event_detector(classifier, segmenter=ed.HistogramShotSegmenter()).segmenter
    HistogramShotSegmenter()
    """
    if classifier is None:
        classifier = make_event_classifier(random_state=random_state, n_jobs=n_jobs)
    if segmenter == "default":
        segmenter = ShotSegmenter(n_jobs=n_jobs)
    return SegmentDetector(classifier, segmenter=segmenter, n_jobs=n_jobs, **params)
