"""A linear SVM for few, very long rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._public import public
from ._gram_svm import GramSVM
from ._targets import ClassWeight, Floats, read_targets


@public
class LinearSVM(GramSVM):
    """Linear SVM for Fisher vectors and other rows with far more columns than examples.

    It solves the problem of ``SVC(kernel="linear")`` on the Gram matrix, and keeps one weight
    vector per class in place of the support vectors. Several classes or labels are each trained
    against the rest, where ``SVC`` trains pairs.

    Parameters
    ----------
    C : float, default=100.0
        Cost of a margin violation. The default is MIC-TJU's (Zhang et al., MediaEval 2014) and
        suits rows of about unit length. Scale other features first.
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
    coef_ : float32 ndarray of shape (1, n_features) or (n_classes, n_features)
        The scores are ``X @ coef_.T + intercept_``, calibrated or not.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    multilabel_ : bool
        Whether the target was a matrix of 0 and 1.

    Examples
    --------
    >>> from sk_eventdet import LinearSVM
    >>> svm = LinearSVM().fit([[0.0, 1.0], [1.0, 0.0]], ["calm", "fight"])
    >>> svm.predict([[0.9, 0.2]]).tolist()
    ['fight']
    """

    def __init__(
        self,
        *,
        C: float = 100.0,
        class_weight: ClassWeight = None,
        probability: bool = False,
        cv: Any = 5,
        max_bytes: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.probability = probability
        self.cv = cv
        self.max_bytes = max_bytes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from rows (n_samples, n_features) and labels (n_samples[, n_labels])."""
        rows = self._read_rows(X, reset=True)
        targets = read_targets(rows, y, sample_weight, self.class_weight)
        self._check_problem(len(rows))
        with np.errstate(invalid="ignore", over="ignore"):
            gram = (rows @ rows.T).astype(np.float64, copy=False)
        self._require_finite(gram.diagonal()[:, None])
        dual = self._fit_gram(gram, targets)
        self.coef_ = (dual.astype(rows.dtype) @ rows).astype(np.float32)
        return self

    def _score_columns(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "coef_")
        with np.errstate(invalid="ignore", over="ignore"):
            products = self._read_rows(X, reset=False) @ self.coef_.T
        self._require_finite(products)
        return products + self.intercept_
