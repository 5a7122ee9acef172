"""Fitting a mixture of 256 Gaussians to 256,000 x 64 values, beside scikit-learn.

Both get one low variance floor. The encoder's own trades likelihood for accuracy.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sklearn.mixture import GaussianMixture

from benchmarks.samples import as_sklearn, reduced_sift_rows
from benchmarks.timing import Result, cpu_seconds
from sk_eventdet.encoding._gmm import fit_mixture

N_ROWS, N_HELD_OUT, N_COMPONENTS = 256_000, 40_000, 256


def run(data: Path | None) -> Iterator[Result]:
    rows = reduced_sift_rows(data, N_ROWS + N_HELD_OUT)
    X, held_out = rows[:N_ROWS], rows[N_ROWS:]
    spread = X.var(axis=0)
    floor = 0.01 * spread.min()  # With its own default, the peer's Gaussians can collapse.
    fit = partial(fit_mixture, X, N_COMPONENTS, random_state=0, variance_floor=floor / spread)
    model = as_sklearn(fit())
    ours = cpu_seconds(fit, 1)
    peer = GaussianMixture(N_COMPONENTS, covariance_type="diag", reg_covar=floor, random_state=0)
    theirs = cpu_seconds(lambda: peer.fit(X), 1)

    detail = f"{ours:.1f} s; scikit-learn {theirs:.0f} s for {peer.n_iter_} iterations"
    yield Result("GMM fit", detail, theirs / ours, at_least=10)
    score, peer_score = model.score(held_out), peer.score(held_out)
    detail = f"held-out log-likelihood {score:.2f}; scikit-learn {peer_score:.2f}"
    yield Result("GMM fit", detail, score - peer_score, "nats a row more", at_least=0)
