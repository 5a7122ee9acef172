"""The two SVMs beside scikit-learn's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC

from benchmarks.timing import Result, cpu_seconds
from sk_eventdet import Chi2SVM, LinearSVM


def run(data: Path | None) -> Iterator[Result]:
    """Time training on generated rows shaped like Fisher vectors and like bags of words."""
    rng = np.random.default_rng(0)
    labels = np.arange(800) % 2

    # Rows share a few directions, as clips share scenes, and one direction tells the class.
    factors = rng.standard_normal((800, 20), dtype=np.float32)
    factors[:, 0] += 2 * labels - 1
    rows = rng.standard_normal((800, 100_000), dtype=np.float32)
    rows += 0.1 * factors @ rng.standard_normal((20, 100_000), dtype=np.float32)
    rows = normalize(rows, copy=False)
    ours = cpu_seconds(lambda: LinearSVM(C=100).fit(rows, labels))
    peer = cpu_seconds(lambda: LinearSVC(C=100, random_state=0).fit(rows, labels), repeats=1)
    detail = f"{ours:.2f} s, LinearSVC {peer:.2f} s"
    yield Result("Linear SVM, 800 x 100,000", detail, peer / ours, at_least=10)

    words = rng.dirichlet(np.ones(1000), size=800).astype(np.float32)
    model = Chi2SVM()
    ours = cpu_seconds(lambda: model.fit(words, labels))
    svc = SVC(kernel="precomputed", C=model.C)
    peer = cpu_seconds(lambda: svc.fit(chi2_kernel(words, gamma=model.gamma_), labels))
    detail = f"{ours:.2f} s, chi2_kernel and SVC {peer:.2f} s"
    yield Result("Chi-square SVM, 800 x 1,000", detail, peer / ours)
