"""Gaussian mixtures with diagonal covariances. One kernel serves fitting and encoding."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._kernel import kernel
from ._kmeans import Seed, fit_kmeans
from ._posteriors import add_posterior_moments

BLOCK_ROWS = 512  # The costs of one block stay in the processor's cache.

# The stages of EM: rows per component, number of steps, and stride. Early steps each take
# another batch, which is cheap and shakes components out of poor optima. EM creeps, and any
# stride under 2 still converges, so most steps go further than it suggests.
EM_SCHEDULE = (
    (128, 2, 1.0),
    (128, 48, 1.5),
    (256, 32, 1.5),
    (math.inf, 10, 1.8),
    (math.inf, 2, 1.0),
)
MIN_BATCH_ROWS = 8192
MAX_PASSES = 10  # Over the rows, in one stage. A small sample has little more to give.
MIN_SUPPORT = 0.5  # A component that explains fewer rows than this is empty.
MIN_RELATIVE_VARIANCE = 1e-6  # Of the widest column; what a constant column is given.


class Mixture(NamedTuple):
    """K Gaussians in D dimensions: ``weights`` (K,), ``means`` and ``variances`` (K, D)."""

    weights: NDArray[np.float32]
    means: NDArray[np.float32]
    variances: NDArray[np.float32]


def fit_mixture(
    X: NDArray[Any], n_components: int, *, random_state: Seed, variance_floor: float = 0.01
) -> Mixture:
    """Fit a mixture to at least ``n_components`` rows by EM, starting from k-means.

    No variance falls below ``variance_floor`` times that of its column of ``X``.
    """
    rng = check_random_state(random_state)
    means = fit_kmeans(X, n_components, random_state=rng, rough=True)
    X = np.asarray(X[rng.permutation(len(X))], dtype=np.float32)
    spread = _column_variances(X)
    floor = variance_floor * spread

    # Narrow, equal spheres make the first step assign each row to its nearest centre.
    mixture = Mixture(
        np.full(n_components, 1 / n_components, dtype=np.float32),
        means,
        np.full_like(means, 0.01 * spread.mean()),
    )
    for rows_per_component, n_steps, stride in EM_SCHEDULE:
        batch_rows = max(rows_per_component * n_components, MIN_BATCH_ROWS)
        batches = np.array_split(X, max(1, round(len(X) / batch_rows)))
        for rows in (batches * MAX_PASSES)[:n_steps]:
            (statistics,) = mixture_statistics(rows, mixture, np.zeros(len(rows), np.intp), 1)
            mixture = _maximise(statistics, mixture, floor, stride)
    return mixture


def mixture_statistics(
    X: NDArray[Any], mixture: Mixture, groups: NDArray[np.integer], n_groups: int
) -> NDArray[np.float32]:
    """Sum ``posterior * [1, x, x^2]`` over each group of rows, into (n_groups, K, 1 + 2D).

    ``x`` is measured from the component's own mean, which keeps float32 precise however far
    the data lies from the origin. The statistics of two sets of rows add up to their union's.
    """
    n_components, n_features = mixture.means.shape
    groups = np.ascontiguousarray(groups, dtype=np.intp)
    if X.shape != (len(groups), n_features):
        raise ValueError(f"Expected rows of shape {(len(groups), n_features)}, but got {X.shape}.")
    if len(groups) and not 0 <= groups.min() <= groups.max() < n_groups:
        raise ValueError(f"Expected groups in [0, {n_groups}), got {groups.min()}..{groups.max()}.")

    means = np.ascontiguousarray(mixture.means, dtype=np.float32)
    origin, coefficients = _cost_polynomial(mixture)
    statistics = np.zeros((n_groups, n_components, 1 + 2 * n_features), dtype=np.float32)
    scratch = np.empty((min(len(X), BLOCK_ROWS), n_components), dtype=np.float32)
    for start in range(0, len(X), BLOCK_ROWS):
        block = np.ascontiguousarray(X[start : start + BLOCK_ROWS], dtype=np.float32)
        costs = np.matmul(_powers(block, origin), coefficients, out=scratch[: len(block)])
        add_posterior_moments(statistics, block, costs, means, groups[start:])
    return statistics


def _column_variances(X: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return each column's variance, made positive."""
    variances = (X - X[0]).var(axis=0).astype(np.float64)
    return np.maximum(variances, MIN_RELATIVE_VARIANCE * variances.max() or 1.0)


def _maximise(
    statistics: NDArray[np.float32], mixture: Mixture, floor: NDArray[np.float64], stride: float
) -> Mixture:
    """Take EM's M step, and give each empty component half of the most spread-out one."""
    support = statistics[:, 0].astype(np.float64)
    shifts, squares = np.hsplit(statistics[:, 1:] / np.maximum(support, MIN_SUPPORT)[:, None], 2)
    means = mixture.means + stride * shifts
    growth = np.maximum(squares - shifts**2, floor) / mixture.variances
    variances = np.maximum(mixture.variances * growth**stride, floor)
    for empty in np.flatnonzero(support < MIN_SUPPORT):
        scatter = support[:, None] * (variances - floor + 1e-9 * floor)
        donor, axis = np.unravel_index(scatter.argmax(), scatter.shape)
        support[[donor, empty]] = support[donor] / 2
        means[empty], variances[empty] = means[donor], variances[donor]
        step = 0.5 * math.sqrt(variances[donor, axis] - floor[axis])
        means[[donor, empty], axis] += (-step, step)
    return Mixture(*(a.astype(np.float32) for a in (support / support.sum(), means, variances)))


def _cost_polynomial(mixture: Mixture) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return an origin, and the matrix that takes ``[1, x, x^2]`` about it to costs.

    A cost is minus the log of a component's weighted density, plus a constant that makes
    every cost positive.
    """
    weights, means, variances = mixture
    origin = (weights @ means).astype(np.float32)
    offsets = means - origin
    slopes = offsets / variances
    at_mean = 0.5 * np.log(variances).sum(axis=1) - np.log(weights)
    at_origin = at_mean - at_mean.min() + 1 + 0.5 * np.einsum("kd,kd->k", offsets, slopes)
    coefficients = np.hstack([at_origin[:, None], -slopes, 0.5 / variances])
    return origin, np.ascontiguousarray(coefficients.T, dtype=np.float32)


@kernel
def _powers(X: NDArray[np.float32], origin: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return ``[1, x, x^2]`` for each row, measured from the origin."""
    n_rows, n_features = X.shape
    powers = np.empty((n_rows, 1 + 2 * n_features), dtype=np.float32)
    for row in range(n_rows):
        powers[row, 0] = 1
        for d in range(n_features):
            x = X[row, d] - origin[d]
            powers[row, 1 + d] = x
            powers[row, np.uintp(1 + n_features + d)] = x * x
    return powers
