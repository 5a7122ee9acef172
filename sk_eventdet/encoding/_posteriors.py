"""Sparse posteriors: each row belongs to only a handful of a mixture's components."""

import math

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel

Floats = NDArray[np.float32]
Indices = NDArray[np.uint32]  # Unsigned, so that Numba does not test for negative indices.

# A component 10,000 times less likely than a row's best one gets no share of the row.
MAX_EXTRA_COST = np.float32(math.log(1e4))
FLAGS_PER_WORD = 8


def add_posterior_moments(
    statistics: Floats, X: Floats, costs: Floats, means: Floats, groups: NDArray[np.intp]
) -> None:
    """Add ``posterior * [1, x, x^2]``, about each component's mean, to each row's group.

    ``costs`` (n, K) are negative log densities, shifted so that all are positive.
    """
    rows, components, log_densities = _likely_pairs(costs)
    _add_pairs(statistics, X, means, groups, rows, components, np.exp(log_densities))


@kernel
def _likely_pairs(costs: Floats) -> tuple[Indices, Indices, Floats]:
    """List the (row, component) pairs that count, with log densities relative to the row's best."""
    n_rows, n_components = costs.shape
    # Positive floats sort like their bits, and only the integer minimum vectorises.
    cost_bits, best_bits = costs.view(np.int32), np.empty(n_rows, np.int32)
    best = best_bits.view(np.float32)
    words = np.zeros(costs.size // FLAGS_PER_WORD + 1, np.uint64)
    flags = words.view(np.bool_)
    for row in range(n_rows):
        least = cost_bits[row, 0]
        for k in range(n_components):
            least = min(least, cost_bits[row, k])
        best_bits[row] = least
        limit = best[row] + MAX_EXTRA_COST
        for k in range(n_components):
            flags[np.uintp(row * n_components + k)] = costs[row, k] <= limit

    rows = _raised_flags(words)
    components, log_densities = np.empty_like(rows), np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        rows[pair], components[pair] = divmod(rows[pair], np.uint32(n_components))
        log_densities[pair] = best[rows[pair]] - costs[rows[pair], components[pair]]
    return rows, components, log_densities


@inlined
def _raised_flags(words: NDArray[np.uint64]) -> Indices:
    """Return the indices of the few bytes that are set, without a branch to mispredict."""
    busy, n_busy = np.empty(len(words), np.uint32), 0
    for word in range(len(words)):
        busy[np.uintp(n_busy)] = word
        n_busy += words[word] != 0

    flags = words.view(np.bool_)
    raised, n_raised = np.empty(n_busy * FLAGS_PER_WORD, np.uint32), 0
    for i in range(n_busy):
        for offset in range(FLAGS_PER_WORD):
            flag = np.uint32(busy[i] * FLAGS_PER_WORD + offset)
            raised[np.uintp(n_raised)] = flag
            n_raised += flags[flag]
    return raised[:n_raised]


@kernel
def _add_pairs(
    statistics: Floats,
    X: Floats,
    means: Floats,
    groups: NDArray[np.intp],
    rows: Indices,
    components: Indices,
    densities: Floats,
) -> None:
    n_rows, n_features = X.shape
    totals = np.zeros(n_rows, np.float32)
    for pair in range(len(rows)):
        totals[rows[pair]] += densities[pair]
    for pair in range(len(rows)):
        row, component = rows[pair], components[pair]
        group, posterior = np.uintp(groups[row]), densities[pair] / totals[row]
        statistics[group, component, 0] += posterior
        for d in range(n_features):
            x = X[row, d] - means[component, d]
            statistics[group, component, np.uintp(1 + d)] += posterior * x
            statistics[group, component, np.uintp(1 + n_features + d)] += posterior * x * x
