"""k-means that works on random batches, so that its cost does not grow with the sample."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._kernel import kernel

Seed = int | np.random.RandomState | None

# Rows per cluster in each Lloyd step. Early steps move the centres far, so a rough batch
# serves; only the last ones need precise means.
BATCH_SCHEDULE = (16, 16, 16, 16, 24, 24, 32, 32, 48, 64, 96, 256, 256)
MIN_BATCH_ROWS = 4096
SEEDING_ROWS_PER_CLUSTER = 4
SEEDING_TRIALS = 8
BLOCK_ROWS = 512  # The distances of one block stay in the processor's cache.


def fit_kmeans(
    X: NDArray[Any], n_clusters: int, *, random_state: Seed, rough: bool = False
) -> NDArray[np.float32]:
    """Return centres (n_clusters, D) for the rows of ``X``, of any real type.

    Only one batch of ``X`` is converted at a time. With fewer distinct rows than clusters,
    some centres repeat. ``rough`` skips the last step, for centres that EM will move anyway.
    """
    if len(X) < n_clusters:
        raise ValueError(
            f"Fitting {n_clusters} clusters needs at least as many rows, but got {len(X)}. "
            "Pass more data or ask for fewer clusters."
        )
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))

    def draw(rows_per_cluster: int) -> NDArray[np.float32]:
        n_rows = min(len(X), max(rows_per_cluster * n_clusters, MIN_BATCH_ROWS))
        rows = np.sort(rng.choice(len(X), n_rows, replace=False, shuffle=False))
        return np.asarray(X[rows], dtype=np.float32)

    centres = _seed_centres(draw(SEEDING_ROWS_PER_CLUSTER), n_clusters, rng)
    for rows_per_cluster in BATCH_SCHEDULE[:-1] if rough else BATCH_SCHEDULE:
        centres = _lloyd_step(draw(rows_per_cluster), centres)
    return centres


def nearest_centres(X: NDArray[Any], centres: NDArray[np.float32]) -> NDArray[np.intp]:
    """Return the index of the centre closest to each row of ``X``."""
    # Far from the origin, float32 products would lose the differences between centres.
    origin = centres.mean(axis=0)
    shifted = centres - origin
    # [x, 1] . [c, -|c|^2 / 2] is largest for the closest centre c.
    projection = np.column_stack([shifted, -0.5 * _squared_norms(shifted)]).T
    extended = np.ones((min(len(X), BLOCK_ROWS), len(projection)), dtype=np.float32)
    nearest = np.empty(len(X), dtype=np.intp)
    for start in range(0, len(X), BLOCK_ROWS):
        block = X[start : start + BLOCK_ROWS]
        np.subtract(block, origin, out=extended[: len(block), :-1])
        nearest[start : start + BLOCK_ROWS] = (extended[: len(block)] @ projection).argmax(axis=1)
    return nearest


def _seed_centres(
    X: NDArray[np.float32], n_clusters: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Choose rows by greedy k-means++. scikit-learn's, in float64, outlasts our whole fit."""
    centred = X - X.mean(axis=0)
    norms, ones = _squared_norms(centred), np.ones(len(X), dtype=np.float32)
    # [a, |a|^2, 1] . [-2b, 1, |b|^2] is the squared distance from a to b.
    left = np.column_stack([centred, norms, ones])
    right = np.ascontiguousarray(np.column_stack([-2 * centred, ones, norms]).T)

    chosen = [rng.integers(len(X))]
    distances = left[chosen[0]] @ right
    for draws in rng.random((n_clusters - 1, SEEDING_TRIALS)):
        cumulative = np.cumsum(np.maximum(distances, 0), dtype=np.float64)
        trials = np.searchsorted(cumulative, draws * cumulative[-1])
        outcomes = np.minimum(left[trials] @ right, distances)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(trials[best])
        distances = outcomes[best]
    return X[chosen]


def _lloyd_step(X: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.float32]:
    """Move each centre to the mean of its rows, and idle ones to the rows served worst."""
    sums, counts, distances = _sum_clusters(X, centres, nearest_centres(X, centres))
    moved = (sums / np.maximum(counts, 1)[:, None]).astype(np.float32)
    if n_idle := np.count_nonzero(counts == 0):
        moved[counts == 0] = X[np.argpartition(distances, -n_idle)[-n_idle:]]
    return moved


@kernel
def _sum_clusters(
    X: NDArray[np.float32], centres: NDArray[np.float32], labels: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Return each cluster's sum and size, and each row's squared distance from its centre."""
    sums, counts, distances = np.zeros(centres.shape), np.zeros(len(centres)), np.zeros(len(X))
    for row in range(len(X)):
        label, distance = labels[row], 0.0
        for d in range(X.shape[1]):
            sums[label, d] += X[row, d]
            distance += (X[row, d] - centres[label, d]) ** 2
        counts[label] += 1
        distances[row] = distance
    return sums, counts, distances


def _squared_norms(X: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.einsum("nd,nd->n", X, X)
