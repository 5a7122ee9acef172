"""Reading any classifier's scores as evidence for each event."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.pipeline import Pipeline

from ._branch import score_branch
from ._fusion import ABSENT_MARGIN, LateFusionClassifier
from ._targets import Floats


@dataclass(frozen=True)
class Outputs:
    """How to read a classifier: its classes, and which of them are events."""

    classes: NDArray[Any]
    events: Sequence[int]
    multilabel: bool

    @property
    def labels(self) -> list[Any]:
        return self.classes[self.events].tolist()

    @property
    def n_columns(self) -> int:
        return 1 if len(self.classes) == 2 and not self.multilabel else len(self.classes)

    def score(self, classifier: Any, clips: NDArray[np.object_]) -> Floats:
        """Return the (n, n_columns) scores of clips, NaN where the classifier can see nothing."""
        if isinstance(fusion := sole_step(classifier), LateFusionClassifier):
            scores = fusion.branch_scores(clips)
            return fuse(fusion, scores.reshape(len(clips), -1, self.n_columns))
        return score_branch(classifier, clips, self.classes, self.n_columns)

    def evidence(self, scores: Floats) -> Floats:
        """Return each event's score against all other classes, or NaN where there is none."""
        known = np.nan_to_num(scores, nan=-ABSENT_MARGIN)
        if self.n_columns == 1:
            known = np.hstack([-known, known])
        elif not self.multilabel:
            rivals = [logsumexp(np.delete(known, c, axis=1), axis=1) for c in range(self.n_columns)]
            known = known - np.column_stack(rivals)
        return np.where(np.isnan(scores).all(axis=1, keepdims=True), np.nan, known[:, self.events])


def sole_step(classifier: Any) -> Any:
    """Look through Pipelines that hold a single step."""
    while isinstance(classifier, Pipeline) and len(classifier) == 1:
        classifier = classifier[0]
    return classifier


def fuse(fusion: LateFusionClassifier, branch_scores: Floats) -> Floats:
    """Return the fused scores, but NaN for rows that no branch could see."""
    return np.where(np.isnan(branch_scores).all(axis=1), np.nan, fusion.fuse_scores(branch_scores))
