"""Scoring a long clip by its most eventful window, so that the rest cannot dilute an event."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from ..streams import Clip, Workspace, object_array
from ._films import lay_windows
from ._routes import MAX_BATCH_WINDOWS
from ._shared_work import Clips, find_riders, sharing_work
from ._targets import Floats, Rows

MAX_WHOLE_WINDOWS = 3


def are_long(spans: Floats, window: float | None) -> NDArray[np.bool_]:
    """Mark the spans that are scanned in place of being scored whole."""
    return np.diff(spans)[:, 0] > MAX_WHOLE_WINDOWS * (window or np.inf)


def scan_clip(
    clip: Clip, span: Floats, window: float, score: Callable[[Clips], Floats], branches: Any
) -> tuple[Clips, Floats]:
    """Return a clip's windows, which overlap by half, and the scores of each."""
    spans, scores = lay_windows(span[None], window, window / 2).tolist(), []
    riders = find_riders(branches, [clip], min(np.ptp(span), window * MAX_BATCH_WINDOWS / 2))
    workspace = Workspace(keep_rows=False, riders=riders)
    with sharing_work(object_array([clip]), workspace) as (shared,):
        for first in range(0, len(spans), MAX_BATCH_WINDOWS):
            batch = spans[first : first + MAX_BATCH_WINDOWS]
            scores.append(score(object_array(shared.during(*each) for each in batch)))
            workspace.forget_idle()
    return object_array(clip.during(*each) for each in spans), np.concatenate(scores)


def most_eventful(scores: Floats, background_scores: Floats, multilabel: bool) -> Rows:
    """Return, for each column of the windows' scores, the window least like the background."""
    if multilabel or scores.shape[1] == 1:
        return (scores * background_scores).argmin(axis=0)
    quietness = log_softmax(scores, axis=1)[:, background_scores.argmax()]
    return np.full(scores.shape[1], quietness.argmin())
