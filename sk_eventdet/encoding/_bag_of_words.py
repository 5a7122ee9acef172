"""Histograms of visual words."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._parameters import check_number
from .._public import public
from ..streams import Arrays, Parts, array_key
from ._encoder import Encoder
from ._kmeans import fit_kmeans, nearest_centres
from ._vocabulary import VocabularyStep


@public
class BagOfWordsEncoder(VocabularyStep, Encoder):
    """Encode a row as the share of its descriptors that lie nearest to each k-means centre.

    Each part has its own words, and its histogram sums to one. A row without descriptors gives
    zeros, and an absent medium a row of NaN. The defaults are those of Nikon's system.

    Parameters
    ----------
    n_words : int, default=1000
        Words per part, or as many as there are descriptors if those are fewer.
    max_samples : int, default=2**22
        The most descriptors to fit on. That many of SIFT take 1 GB.
    random_state : int, default=0
        Seeds the sample and k-means.
    n_jobs : int, default=None
        Videos, or blocks of one video, to read at once. -1 uses every core.

    Attributes
    ----------
    words_ : dict of arrays of shape (n_words, size)
        The centres, by part.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> row = ed.DescriptorStream.from_arrays([[0], [0], [0], [9]])
    >>> sorted(ed.BagOfWordsEncoder(n_words=2).fit_transform([row])[0].tolist())
    [0.25, 0.75]
    """

    def __init__(
        self,
        *,
        n_words: int = 1000,
        max_samples: int = 2**22,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_words = n_words
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the words from a sample of the streams' descriptors."""
        check_number(self, "n_words", at_least=1, whole=True)
        self.words_ = self._learn(X)["words"]
        return self

    def _sample_dtype(self, streams: Any) -> Any:
        # Half precision halves a large sample, but users' own values may not fit its range.
        return np.float16 if all(stream.origin.clip for stream in streams) else np.float32

    def _learn_part(self, part: str, sample: NDArray[Any], seed: int) -> Arrays:
        if len(sample) == 0:
            return {"words": np.zeros((1, sample.shape[1]), np.float32)}
        return {"words": fit_kmeans(sample, min(self.n_words, len(sample)), random_state=seed)}

    def _fitted_key(self) -> str:
        return array_key(self.words_.values())

    def _n_features(self) -> int:
        return sum(map(len, self.words_.values()))

    def _feature_names(self) -> Iterator[str]:
        for part, words in self.words_.items():
            yield from (f"{part}_word_{index}" for index in range(len(words)))

    def _sum_part(
        self, part: str, values: NDArray[np.float32], groups: NDArray[np.intp], n_groups: int
    ) -> NDArray[Any]:
        n_words = len(self.words_[part])
        cells = groups * n_words + nearest_centres(values, self.words_[part])
        return np.bincount(cells, minlength=n_groups * n_words).reshape(n_groups, n_words)

    def _make_row(self, sums: Parts, count: float, exposure: float) -> NDArray[Any]:
        return np.concatenate([sums[part] for part in self.part_sizes_]) / count
