"""Finding 1,000 words in 500,000 x 128 values, beside faiss and scikit-learn."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin_min

from benchmarks.samples import sift_rows
from benchmarks.timing import Result, cpu_seconds
from sk_eventdet.encoding._kmeans import fit_kmeans

N_ROWS, N_SCORED, N_WORDS = 500_000, 100_000, 1000


def ours(X: np.ndarray) -> np.ndarray:
    return fit_kmeans(X, N_WORDS, random_state=0)


def mini_batch(X: np.ndarray) -> np.ndarray:
    return MiniBatchKMeans(N_WORDS, compute_labels=False, random_state=0).fit(X).cluster_centers_


def with_faiss(X: np.ndarray) -> np.ndarray:
    import faiss

    faiss.omp_set_num_threads(1)
    model = faiss.Kmeans(X.shape[1], N_WORDS, seed=0)
    model.train(X)
    return model.centroids


def measure(fit, X: np.ndarray) -> tuple[float, float]:
    """Return the seconds of one fit, and its inertia per row."""
    centres = []
    seconds = cpu_seconds(lambda: centres.extend(fit(X)), 1)
    _, distances = pairwise_distances_argmin_min(X[:N_SCORED], np.array(centres))
    return seconds, float(np.mean(distances**2))


def run(data: Path | None) -> Iterator[Result]:
    X = sift_rows(data, N_ROWS)
    fit_kmeans(X[:10], 2, random_state=0)  # Compiles.
    seconds, inertia = measure(ours, X)
    peers = {"MiniBatchKMeans": measure(mini_batch, X)}
    with contextlib.suppress(ModuleNotFoundError):
        peers["faiss"] = measure(with_faiss, X)
    fastest, lowest = np.min(list(peers.values()), axis=0)

    times = "; ".join(f"{name} {figures[0]:.1f} s" for name, figures in peers.items())
    yield Result("k-means", f"{seconds:.1f} s; {times}", fastest / seconds, at_least=2)
    inertias = "; ".join(f"{name} {figures[1]:.4f}" for name, figures in peers.items())
    detail = f"inertia {inertia:.4f}; {inertias}"
    yield Result("k-means", detail, inertia / lowest, "x the lowest", at_most=1.02)
