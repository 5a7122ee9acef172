"""Binary, multi-class and multi-label targets as columns of yes or no, and the way back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, type_of_target

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
ClassWeight = dict[Any, float] | list[dict[Any, float]] | str | None


@dataclass(frozen=True)
class Targets:
    """Labels with one column per score: one column for two classes, else one per class."""

    y: NDArray[Any]
    classes: NDArray[Any]
    truth: NDArray[np.bool_]  # (n_rows, n_columns)
    weights: Floats  # (n_rows, n_columns): the sample weight times the class weight
    sample_weight: Floats  # (n_rows,)

    @property
    def multilabel(self) -> bool:
        return self.y.ndim == 2

    @property
    def multiclass(self) -> bool:
        return not self.multilabel and len(self.classes) > 2

    @property
    def counted(self) -> NDArray[Any]:
        """Mark the rows that have any weight."""
        return np.asarray(self.weights.any(axis=1))

    @property
    def has_contrast(self) -> bool:
        """Tell whether the rows that count differ in their labels."""
        truth = self.truth[self.counted]
        return bool((truth != truth[:1]).any())

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            y=self.y[rows],
            truth=self.truth[rows],
            weights=self.weights[rows],
            sample_weight=self.sample_weight[rows],
        )


def read_targets(
    X: Any, y: Any, sample_weight: ArrayLike | None, class_weight: ClassWeight
) -> Targets:
    """Check the labels and weights of a training set."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    y = check_array(y, ensure_2d=False, dtype=None, accept_sparse=True, input_name="y")
    check_consistent_length(X, y)
    check_classification_targets(y)
    row_weights = _read_sample_weight(sample_weight, y.shape[0])

    if type_of_target(y) == "multilabel-indicator":
        y = (y if isinstance(y, np.ndarray) else y.toarray()).astype(int)
        classes, truth = np.arange(y.shape[1]), y > 0
        rules = class_weight if isinstance(class_weight, list) else [class_weight] * len(classes)
        if len(rules) != len(classes):
            raise ValueError(
                f"class_weight needs one dict for each of {len(classes)} labels, got {len(rules)}."
            )
        weights = np.column_stack(
            [_weigh(column, row_weights, rule) for column, rule in zip(y.T, rules, strict=True)]
        )
    else:
        y = column_or_1d(y, warn=True)
        classes = np.unique(y)
        truth = y[:, None] == (classes[1:] if len(classes) == 2 else classes)
        weights = np.tile(_weigh(y, row_weights, class_weight)[:, None], truth.shape[1])

    targets = Targets(y, classes, truth, weights, row_weights)
    if not targets.has_contrast:
        raise ValueError(
            "Training needs examples of at least two classes, but the rows that have weight hold "
            f"one class: {y[targets.counted][:1].tolist()}. Add examples without the event too."
        )
    return targets


def _read_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite, not negative and not all zero.")
    return weights


def _weigh(labels: NDArray[Any], sample_weight: Floats, class_weight: ClassWeight) -> Floats:
    counted = sample_weight > 0
    classes, codes = np.unique(labels[counted], return_inverse=True)
    per_class = compute_class_weight(
        class_weight, classes=classes, y=labels[counted], sample_weight=sample_weight[counted]
    )
    weights = sample_weight.copy()
    weights[counted] *= per_class[codes]
    return weights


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
