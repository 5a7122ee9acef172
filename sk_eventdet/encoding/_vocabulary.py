"""What the steps that learn from descriptors share: a sample, one model per part, the cache."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._parameters import check_number
from ..streams import Arrays, Cache, DescriptorStream, Step, make_key, run_jobs
from ._sample import draw_sample


class PartStep(Step):
    """A step that is fitted to descriptors with certain parts."""

    _takes = DescriptorStream

    part_sizes_: dict[str, int]

    def _training_rows(self, X: Any) -> list[DescriptorStream]:
        if not (streams := self._rows(X)):
            raise ValueError(f"{type(self).__name__} needs at least one video, got none.")
        self.part_sizes_ = dict(streams[0].part_sizes)
        self._check_rows(streams)
        return streams

    def _check_rows(self, rows: list[DescriptorStream]) -> None:
        check_is_fitted(self)
        for stream in rows:
            if stream.part_sizes != self.part_sizes_:
                raise ValueError(
                    f"{type(self).__name__} expects descriptors with the parts {self.part_sizes_}, "
                    f"got {dict(stream.part_sizes)}. Use one descriptor step for all rows."
                )


class VocabularyStep(PartStep):
    """A step that learns each part from a bounded sample. Subclasses write ``_learn_part``."""

    max_samples: int
    random_state: Any
    n_jobs: int | None

    def _sample_dtype(self, streams: list[DescriptorStream]) -> DTypeLike:
        return np.float32

    def _learn_part(self, part: str, sample: NDArray[Any], seed: int) -> Arrays:
        """Return the arrays learned from an (n, size) sample, which may be empty."""
        raise NotImplementedError

    def _learn(self, X: Any) -> dict[str, Arrays]:
        """Return each learned array by its name, then by part."""
        check_number(self, "max_samples", at_least=1, whole=True)
        streams = self._training_rows(X)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)

        # The key holds the training rows, so no fold can get another fold's vocabulary.
        key = make_key(self._parameter_key(), int(seed), [stream.key for stream in streams])
        cache = _shared_cache(streams)
        keys = {part: make_key(key, part) for part in self.part_sizes_}
        learned = [cache.read("vocabularies", part_key) for part_key in keys.values()]
        if None in learned:
            sample = draw_sample(
                streams, self.max_samples, seed, self.n_jobs, self._sample_dtype(streams)
            )
            jobs = [(keys[p], partial(self._learn_part, p, sample[p], int(seed))) for p in keys]
            learned = list(run_jobs(partial(_fetch, cache), jobs, self.n_jobs, "Learning"))
        by_name: dict[str, Arrays] = {}
        for part, arrays in zip(keys, learned, strict=True):
            for name, array in (arrays or {}).items():
                by_name.setdefault(name, {})[part] = array
        return by_name


def _fetch(cache: Cache, job: tuple[str, Any]) -> Arrays:
    return cache.fetch("vocabularies", *job)


def _shared_cache(streams: Sequence[DescriptorStream]) -> Cache:
    """One row that opts out keeps the vocabulary off the disk as well."""
    return min((stream.cache for stream in streams), key=lambda cache: cache.path is not None)
