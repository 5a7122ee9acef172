"""Binary, multi-class and multi-label targets as columns of yes or no."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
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


def count_columns(n_classes: int, multilabel: bool) -> int:
    """Return how many scores a row gets: one if the choice is between two classes."""
    return 1 if n_classes == 2 and not multilabel else n_classes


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
