"""The base class of our classifiers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ._targets import Floats


def squeeze_binary(scores: Floats) -> Floats:
    """Drop the last axis where two classes share one score, as scikit-learn does."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose labels and probabilities both follow from one score per column."""

    probability: bool
    classes_: NDArray[Any]
    multilabel_: bool

    def _score_columns(self, X: Any) -> Floats:
        raise NotImplementedError

    def _is_calibrated(self) -> bool:
        return self.probability

    def decision_function(self, X: Any) -> Floats:
        """Score each row. The scores of a calibrated model are log-odds.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes there is one score, positive for ``classes_[1]``.
        """
        return squeeze_binary(self._score_columns(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class of each row, or a row of 0 and 1 for multi-label targets."""
        scores = self.decision_function(X)
        if self.multilabel_ or scores.ndim == 1:
            return self.classes_[(scores > 0).astype(np.intp)]
        return self.classes_[scores.argmax(axis=1)]

    @available_if(lambda self: self._is_calibrated())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return calibrated probabilities, which agree with :meth:`predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Rows sum to 1, except for multi-label targets.
        """
        scores = self.decision_function(X)
        if self.multilabel_:
            return expit(scores)
        if scores.ndim == 1:
            return expit(np.column_stack([-scores, scores]))
        return softmax(scores, axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
