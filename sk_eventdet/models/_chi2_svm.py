"""An SVM with the exponential chi-square kernel, for histograms."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from .._kernel import inlined, kernel
from .._parameters import check_number
from .._public import public
from ._gram_svm import GramSVM
from ._targets import ClassWeight, Floats, read_targets

Histograms = NDArray[np.float32]

# Makes 0 / 0 zero without a branch.
TINY = np.float32(1e-30)
# Rows compared at a time, so that they stay in the processor's cache.
TILE_ROWS = 64
# Rows scored at a time, so that memory does not grow with their number.
BATCH_ROWS = 1024


@public
class Chi2SVM(GramSVM):
    """SVM for bags of words, with the kernel ``exp(-gamma_ * sum((x - y)**2 / (x + y)))``.

    Several classes or labels are each trained against the rest, on one shared kernel matrix.
    The denominator takes absolute values, which is the same as giving negative entries bins of
    their own, so the kernel stays valid for any rows.

    Parameters
    ----------
    C : float, default=10.0
        Cost of a margin violation.
    gamma : float, default=1.0
        Sharpness of the kernel, in units of one over the mean distance between training rows.
        The default is the rule of Zhang, Marszalek, Lazebnik and Schmid (2007).
    class_weight : dict, list of dict or "balanced", default=None
        Multiplies the weight of each class's rows, in calibration too. For multi-label targets
        it weighs 0 against 1 in each column, and a list gives one dict per column.
    probability : bool, default=False
        Rescale the scores to log-odds, by Platt scaling of out-of-fold scores, and offer
        ``predict_proba``. The folds reuse the Gram matrix, so they cost little.
    cv : int, splitter or iterable of (train, test), default=5
        The folds behind ``probability``. A number is lowered if the classes are too small.
    max_bytes : int, default=None
        Refuse a training set whose Gram matrix and its working copy, 16 bytes per pair of rows,
        would exceed this. By default, the memory available on the machine.
    random_state : int, RandomState or None, default=0
        Shuffles the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or the column numbers of a multi-label target.
    gamma_ : float
        ``gamma`` over the mean training distance.
    support_vectors_ : float32 ndarray of shape (n_support, n_features)
    dual_coef_ : ndarray of shape (1, n_support) or (n_classes, n_support)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    multilabel_ : bool
        Whether the target was a matrix of 0 and 1.

    Examples
    --------
    >>> from sk_eventdet import Chi2SVM
    >>> svm = Chi2SVM().fit([[0.1, 0.9], [0.8, 0.2]], ["calm", "fight"])
    >>> svm.predict([[0.7, 0.3]]).tolist()
    ['fight']
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        gamma: float = 1.0,
        class_weight: ClassWeight = None,
        probability: bool = False,
        cv: Any = 5,
        max_bytes: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.probability = probability
        self.cv = cv
        self.max_bytes = max_bytes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from histograms (n_samples, n_bins) and labels (n_samples[, n_labels])."""
        check_number(self, "gamma", above=0)
        rows = self._read_histograms(X, reset=True)
        targets = read_targets(rows, y, sample_weight, self.class_weight)
        self._check_problem(len(rows))

        distances = _distances(rows, rows, True)
        shares = targets.sample_weight / targets.sample_weight.sum()
        mean_distance = float(shares @ distances @ shares)
        self.gamma_ = self.gamma / (mean_distance or 1.0)  # Identical rows have no scale.

        dual = self._fit_gram(self._to_kernel(distances), targets)
        support = dual.any(axis=0)
        self.support_vectors_, self.dual_coef_ = rows[support], dual[:, support]
        return self

    def _score_columns(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "dual_coef_")
        rows = self._read_histograms(X, reset=False)
        support = np.require(self.support_vectors_, requirements=["C", "W"])
        products = [
            self._to_kernel(_distances(rows[batch], support, False)) @ self.dual_coef_.T
            for batch in gen_batches(len(rows), BATCH_ROWS)
        ]
        return np.concatenate(products) + self.intercept_

    def _read_histograms(self, X: ArrayLike, *, reset: bool) -> Histograms:
        # One memory layout, so that Numba compiles the kernel once.
        rows = np.require(self._read_rows(X, reset=reset), np.float32, ["C", "W"])
        self._require_finite(rows.sum(axis=1, keepdims=True))
        return rows

    def _to_kernel(self, distances: Floats) -> Floats:
        """Turn distances into kernel values, in place."""
        distances *= -self.gamma_
        return np.exp(distances, out=distances)


@inlined
def _chi_square(x: Histograms, y: Histograms) -> np.float32:
    total = np.float32(0)
    for word in range(len(x)):
        difference = x[word] - y[word]
        total += difference * difference / max(abs(x[word]) + abs(y[word]), TINY)
    return total


@kernel
def _distances(left: Histograms, right: Histograms, symmetric: bool) -> Floats:
    """Return the chi-square distance of every pair of rows, (n_left, n_right)."""
    distances = np.empty((len(left), len(right)))
    for first in range(0, len(right), TILE_ROWS):
        last = min(first + TILE_ROWS, len(right))
        for i in range(first if symmetric else 0, len(left)):
            for j in range(first, last):
                distances[i, j] = _chi_square(left[i], right[j])
                if symmetric:
                    distances[j, i] = distances[i, j]
    return distances
