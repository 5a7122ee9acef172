"""The average descriptor."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._public import public
from ..streams import Parts
from ._encoder import Encoder


@public
class MeanPooling(Encoder):
    """Encode a row as the mean of its descriptors, which suits those of `FrameEmbedding`.

    A row without descriptors gives zeros, and an absent medium a row of NaN.

    Parameters
    ----------
    normalize : bool, default=True
        Scale each part's mean to unit length.
    n_jobs : int, default=None
        Videos, or blocks of one video, to read at once. -1 uses every core.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.MeanPooling().fit_transform([ed.DescriptorStream.from_arrays([[2, 4], [4, 4]])])
    array([[0.6, 0.8]], dtype=float32)
    """

    def __init__(self, *, normalize: bool = True, n_jobs: int | None = None) -> None:
        self.normalize = normalize
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the parts and their sizes. No descriptor is read."""
        self._training_rows(X)
        return self

    def _n_features(self) -> int:
        return sum(self.part_sizes_.values())

    def _feature_names(self) -> Iterator[str]:
        for part, size in self.part_sizes_.items():
            yield from (f"{part}_{index}" for index in range(size))

    def _sum_part(
        self, part: str, values: NDArray[np.float32], groups: NDArray[np.intp], n_groups: int
    ) -> NDArray[Any]:
        return (groups == np.arange(n_groups)[:, None]).astype(np.float32) @ values

    def _make_row(self, sums: Parts, count: float, exposure: float) -> NDArray[Any]:
        means = [sums[part] / count for part in self.part_sizes_]
        if self.normalize:
            means = [mean / (np.linalg.norm(mean) or 1) for mean in means]
        return np.concatenate(means)
