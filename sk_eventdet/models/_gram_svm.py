"""What both SVMs share: one-against-the-rest training on one Gram matrix."""

import warnings
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.utils.validation import validate_data

from .._parameters import check_number
from ._calibration import can_calibrate, fit_calibration
from ._folds import inner_folds
from ._scoring_classifier import ScoringClassifier
from ._targets import ClassWeight, Floats, Targets

EXACT_TOLERANCE = 1e-10
EXACT_ITERATIONS_PER_ROW = 100
# LIBSVM's own cap, which scikit-learn lifts. Only badly scaled features reach it.
MAX_ITERATIONS = 10_000_000
# The Gram matrix in float64, and one working copy.
BYTES_PER_PAIR = 16


class GramSVM(ScoringClassifier):
    """An SVM that sees its training rows only through their Gram matrix."""

    C: float
    class_weight: ClassWeight
    cv: Any
    max_bytes: int | None
    random_state: Any

    def _read_rows(self, X: Any, *, reset: bool) -> NDArray[Any]:
        if isinstance(X, np.ndarray) and X.size and hasattr(X.flat[0], "chunks"):
            raise TypeError(
                f"{type(self).__name__} takes numbers but received {X.flat[0].content}. Put a "
                "descriptor step and an encoder, such as FisherVectorEncoder, before it."
            )
        # Callers find NaN from sums that they need anyway, which saves a pass over the rows.
        return validate_data(
            self, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite=False
        )

    def _require_finite(self, row_sums: NDArray[Any]) -> None:
        """Refuse the rows of X whose sums, of shape (n_rows, n_sums), are not finite."""
        bad = np.flatnonzero(~np.isfinite(row_sums).all(axis=1))
        if len(bad):
            raise ValueError(
                f"{type(self).__name__} needs finite numbers, but {len(bad)} of {len(row_sums)} "
                f"rows hold NaN or infinity (first: row {bad[0]}). An encoder gives NaN for a "
                "clip that lacks its modality, such as one without sound. Make each modality a "
                "branch of LateFusionClassifier, which skips such rows, or leave these clips out."
            )

    def _check_problem(self, n_rows: int) -> None:
        """Refuse bad parameters, and too many rows, before the Gram matrix is computed."""
        check_number(self, "C", above=0)
        check_number(self, "max_bytes", above=0, optional=True)
        needed = BYTES_PER_PAIR * n_rows**2
        allowed = psutil.virtual_memory().available if self.max_bytes is None else self.max_bytes
        if needed > allowed:
            raise MemoryError(
                f"{type(self).__name__} needs {needed / 1e9:.3g} GB to compare {n_rows:,} rows, "
                f"but may use {allowed / 1e9:.3g} GB. Train on at most "
                f"{int((allowed / BYTES_PER_PAIR) ** 0.5):,} rows, for instance by sampling the "
                "negatives, or use SGDClassifier."
            )

    def _fit_gram(self, gram: Floats, targets: Targets) -> Floats:
        """Set the classes and intercepts; return each row's coefficient, (n_columns, n_rows)."""
        dual, intercept = _solve(gram, targets, self.C)
        if self.probability:
            slopes, offsets = self._calibrate(gram, targets)
            dual, intercept = slopes[:, None] * dual, slopes * intercept + offsets
        self.classes_, self.multilabel_ = targets.classes, targets.multilabel
        self.intercept_ = intercept
        return dual

    def _calibrate(self, gram: Floats, targets: Targets) -> tuple[Floats, Floats]:
        folds = inner_folds(self.cv, targets, None, self.random_state)
        held_out = targets.take(np.array([row for _, test in folds for row in test], dtype=np.intp))
        if not can_calibrate(held_out):
            return np.ones(1), np.zeros(1)
        scores = []
        for train, test in folds:
            dual, intercept = _solve(gram[np.ix_(train, train)], targets.take(train), self.C)
            scores.append(gram[np.ix_(test, train)] @ dual.T + intercept)
        line = fit_calibration(np.concatenate(scores), held_out)
        return line.slopes, line.offsets + line.prior


def _solve(gram: Floats, targets: Targets, C: float) -> tuple[Floats, Floats]:
    """Return the dual coefficients and the intercept of one SVM per column."""
    dual = np.zeros(targets.truth.T.shape)
    intercept = np.zeros(len(dual))
    for column, (truth, weights) in enumerate(zip(targets.truth.T, targets.weights.T, strict=True)):
        # LIBSVM misnumbers its support vectors if it has to drop weightless rows itself.
        rows = np.flatnonzero(weights)
        if len(np.unique(truth[rows])) < 2:
            intercept[column] = 1 if truth[rows].any() else -1
            continue
        counted = gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)]
        svm = _fit_libsvm(counted, truth[rows], weights[rows], C)
        dual[column, rows[svm.support_]] = svm.dual_coef_[0]
        intercept[column] = svm.intercept_[0]
    return dual, intercept


def _fit_libsvm(gram: Floats, truth: NDArray[np.bool_], weights: Floats, C: float) -> SVC:
    """Solve to rounding error, so that the order of the rows does not show in the scores.

    That is quick for long rows. With few features it can crawl, and LIBSVM's tolerance has to do.
    """
    budget = EXACT_ITERATIONS_PER_ROW * len(gram)
    exact = SVC(kernel="precomputed", C=C, tol=EXACT_TOLERANCE, max_iter=budget)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        exact.fit(gram, truth, sample_weight=weights)
    if exact.fit_status_ == 0:
        return exact
    usual = SVC(kernel="precomputed", C=C, max_iter=MAX_ITERATIONS)
    return usual.fit(gram, truth, sample_weight=weights)
