"""Improved Fisher vectors (Perronnin, Sanchez and Mensink, 2010) from mixture statistics."""

import math

import numpy as np
from numpy.typing import NDArray

from .._kernel import inlined, kernel
from ._gmm import Mixture


def fisher_vectors(statistics: NDArray[np.float32], mixture: Mixture) -> NDArray[np.float32]:
    """Turn the output of ``mixture_statistics``, (n, K, 1 + 2D), into vectors (n, 2KD).

    All gradients for the means come first, then all for the variances. Each value gets a signed
    square root and each vector unit length. A group without rows gives zeros.
    """
    weights, _, variances = mixture
    n_components, n_features = variances.shape
    if statistics.shape[1:] != (expected := (n_components, 1 + 2 * n_features)):
        raise ValueError(f"Expected statistics of shape (n, *{expected}), got {statistics.shape}.")
    vectors = np.empty((len(statistics), 2, n_components, n_features), dtype=np.float32)
    _fill_vectors(np.ascontiguousarray(statistics, dtype=np.float32), weights, variances, vectors)
    return vectors.reshape(len(statistics), 2 * variances.size)


@kernel
def _fill_vectors(
    statistics: NDArray[np.float32],
    weights: NDArray[np.float32],
    variances: NDArray[np.float32],
    vectors: NDArray[np.float32],
) -> None:
    # The published formula also divides by the number of rows, which unit length cancels.
    n_components, n_features = variances.shape
    for row in range(len(statistics)):
        squared_length = 0.0
        for k in range(n_components):
            support = statistics[row, k, 0]
            first, second = statistics[row, k, 1:], statistics[row, k, 1 + n_features :]
            mean_scale = np.float32(1 / math.sqrt(weights[k]))
            variance_scale = np.float32(1 / math.sqrt(2 * weights[k]))
            size = np.float32(0)
            for d in range(n_features):
                precision = np.float32(1) / variances[k, d]
                for_mean = mean_scale * first[d] * math.sqrt(precision)
                for_variance = variance_scale * (second[d] * precision - support)
                vectors[row, 0, k, d] = _signed_root(for_mean)
                vectors[row, 1, k, d] = _signed_root(for_variance)
                size += abs(for_mean) + abs(for_variance)
            squared_length += float(size)
        if squared_length > 0:
            values, scale = vectors[row].reshape(-1), np.float32(1 / math.sqrt(squared_length))
            for i in range(len(values)):
                values[i] *= scale


@inlined
def _signed_root(value: float) -> float:
    return math.copysign(math.sqrt(abs(value)), value)
