"""Which prediction finds which true event."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._comparison import Events
from ._intervals import Floats, Indices, common_parts, covered_seconds, overlapping_pairs

# Times such as 0.1 are not exact, which must not decide a ratio that lies on its threshold.
RATIO_TOLERANCE = 1e-6


class Pairs(NamedTuple):
    """Predictions and true events that meet in time that counts, with their seconds."""

    predicted: Indices
    true: Indices
    shared: Floats
    predicted_seconds: Floats
    true_seconds: Floats

    def iou(self) -> Floats:
        """Return intersection over union. A true point has no length, and scores 1 if met."""
        union = self.predicted_seconds + self.true_seconds - self.shared
        return np.divide(self.shared, union, out=np.ones(len(union)), where=self.true_seconds > 0)


def find_pairs(true: Events, predicted: Events, counted: Floats) -> Pairs:
    """Return every pair that could be a hit."""
    found, wanted = overlapping_pairs(predicted.spans, true.spans)
    shared = covered_seconds(common_parts(predicted.spans[found], true.spans[wanted]), counted)
    pairs = Pairs(found, wanted, shared, predicted.seconds[found], true.seconds[wanted])
    meet = (shared > 0) | (pairs.predicted_seconds == 0) | (pairs.true_seconds == 0)
    return Pairs(*(column[meet] for column in pairs))


def claim(
    pairs: Pairs, hits: NDArray[np.bool_], quality: Floats, *, several: bool = False
) -> tuple[Indices, Indices]:
    """Let each prediction, best first, claim the best free true event that it hits.

    Return the predictions and their events. With ``several``, each claims all that are free.
    """
    found, wanted = pairs.predicted[hits], pairs.true[hits]
    order = np.lexsort((wanted, -np.round(quality[hits] / RATIO_TOLERANCE), found))
    owners: dict[int, int] = {}
    served = -1
    for prediction, event in zip(found[order].tolist(), wanted[order].tolist(), strict=True):
        if (several or prediction != served) and event not in owners:
            owners[event] = served = prediction
    return np.fromiter(owners.values(), np.intp), np.fromiter(owners, np.intp)


def claim_by_iou(pairs: Pairs, iou: float) -> tuple[Indices, Indices]:
    """Match one to one where intersection over union reaches ``iou``."""
    ratios = pairs.iou()
    return claim(pairs, ratios >= iou - RATIO_TOLERANCE, ratios)


def check_iou(iou: float) -> float:
    """Return a valid threshold."""
    if np.ndim(iou) or not 0 <= iou <= 1:
        raise ValueError(f"iou must be a number from 0 to 1, got {iou!r}.")
    return iou


def count_down(scores: Floats, hits: Indices) -> tuple[Floats, Indices, Indices]:
    """Return each distinct value of falling scores, and the predictions and hits down to it."""
    n_predicted = np.flatnonzero(np.diff(scores, append=-np.inf)) + 1
    return scores[n_predicted - 1], n_predicted, np.searchsorted(np.sort(hits), n_predicted)
