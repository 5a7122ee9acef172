"""Fisher vectors of each descriptor part."""

import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._parameters import check_number
from .._public import public
from ..streams import Arrays, Parts, array_key
from ._encoder import Encoder
from ._fisher_vector import fisher_vectors
from ._gmm import Mixture, fit_mixture, mixture_statistics
from ._vocabulary import VocabularyStep

VALUE_BYTES = 4


@public
class FisherVectorEncoder(VocabularyStep, Encoder):
    """Encode a row's descriptors by how they deviate from a Gaussian mixture.

    Each part has its own diagonal mixture, and gives the gradients of its means and then of its
    variances, with a signed square root and unit length (Perronnin et al., 2010). The last
    column, which is our addition, is the logarithm of the number of descriptors per second, or
    per frame. A still scene therefore gives zeros, which is evidence, while an absent medium,
    such as a missing or silent sound track, gives a row of NaN.

    Parameters
    ----------
    n_components : int, default=256
        Gaussians per part, unless ``min_support`` or ``max_bytes`` allows only fewer.
    min_support : int, default=1
        The fewest sampled descriptors per Gaussian. Raise it to size the mixtures to the data.
    max_bytes : float, default=None
        The most memory that the vectors of the training rows may take.
    variance_floor : float, default=0.6
        The least variance of a Gaussian, as a share of the sample's along the same dimension.
        The default is ours, and far above the usual. Narrow Gaussians come to fit single training
        clips or classes, whose gradients then vanish while those of new clips do not.
    rate_weight : float, default=0.25
        The scale of the last column. With 0 it is always zero.
    max_samples : int, default=256_000
        The most descriptors to fit on, drawn evenly over the training footage.
    random_state : int, default=0
        Seeds the sample and the mixtures.
    n_jobs : int, default=None
        Videos, or blocks of one video, to read at once. -1 uses every core.

    Attributes
    ----------
    weights_ : dict of arrays of shape (n_components,)
    means_, variances_ : dict of arrays of shape (n_components, size)
        The mixtures, by part.

    Examples
    --------
    >>> import numpy as np, sk_eventdet as ed
    >>> values = np.random.default_rng(0).random((3, 100, 8))
    >>> rows = [ed.DescriptorStream.from_arrays(each) for each in values]
    >>> ed.FisherVectorEncoder(n_components=4).fit_transform(rows).shape
    (3, 65)
    """

    def __init__(
        self,
        *,
        n_components: int = 256,
        min_support: int = 1,
        max_bytes: float | None = None,
        variance_floor: float = 0.6,
        rate_weight: float = 0.25,
        max_samples: int = 256_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.min_support = min_support
        self.max_bytes = max_bytes
        self.variance_floor = variance_floor
        self.rate_weight = rate_weight
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the mixtures from a sample of the streams' descriptors."""
        check_number(self, "n_components", at_least=1, whole=True)
        check_number(self, "min_support", at_least=1, whole=True)
        check_number(self, "max_bytes", above=0, optional=True)
        check_number(self, "variance_floor", above=0)
        check_number(self, "rate_weight", at_least=0)
        streams = self._training_rows(X)
        bytes_per_component = len(streams) * 2 * sum(self.part_sizes_.values()) * VALUE_BYTES
        affordable = (self.max_bytes or np.inf) / bytes_per_component
        self._max_components = int(min(self.n_components, affordable))
        learned = self._learn(streams)
        self.weights_, self.means_, self.variances_ = (learned[name] for name in Mixture._fields)
        return self

    def _learn_part(self, part: str, sample: NDArray[Any], seed: int) -> Arrays:
        if len(sample) == 0:
            sample = np.zeros((1, sample.shape[1]), np.float32)
        n_components = max(1, min(self._max_components, len(sample) // self.min_support))
        return fit_mixture(
            sample, n_components, random_state=seed, variance_floor=self.variance_floor
        )._asdict()

    def _mixture(self, part: str) -> Mixture:
        return Mixture(self.weights_[part], self.means_[part], self.variances_[part])

    def _fitted_key(self) -> str:
        return array_key(array for part in self.part_sizes_ for array in self._mixture(part))

    def _n_features(self) -> int:
        return 2 * sum(means.size for means in self.means_.values()) + 1

    def _feature_names(self) -> Iterator[str]:
        for part, means in self.means_.items():
            for moment, k, d in itertools.product(("mean", "variance"), *map(range, means.shape)):
                yield f"{part}_{moment}_{k}_{d}"
        yield "log_rate"

    def _sum_part(
        self, part: str, values: NDArray[np.float32], groups: NDArray[np.intp], n_groups: int
    ) -> NDArray[Any]:
        return mixture_statistics(values, self._mixture(part), groups, n_groups)

    def _make_row(self, sums: Parts, count: float, exposure: float) -> NDArray[Any]:
        vectors = [fisher_vectors(sums[p][None], self._mixture(p))[0] for p in self.part_sizes_]
        rate = np.float32(self.rate_weight * np.log1p(count / exposure))
        return np.concatenate([*vectors, [rate]])
