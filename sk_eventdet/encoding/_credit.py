"""Handing the credit of an encoded row's columns back to the descriptors that filled them.

A column is a function of one sum over descriptors, so each descriptor takes its part of that
sum's credit.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..streams import DescriptorChunk, DescriptorStream, Parts
from ._bag_of_words import BagOfWordsEncoder
from ._encoder import Encoder
from ._fisher import FisherVectorEncoder
from ._gmm import Mixture
from ._kmeans import nearest_centres
from ._posteriors import MAX_EXTRA_COST

Floats = NDArray[np.float64]
# Gives the credit (n,) of one part's values (n, size).
Rule = Callable[[NDArray[Any]], Floats]

SLAB_ROWS = 4096
GRID_CELLS = 24
# Terms of both signs may cancel in a sum, and dividing by what is left would give them huge
# credits. So a sum counts as at least this many times what chance alone would make of it.
DAMPING = 3.0


class Credits(NamedTuple):
    """``times`` (n,) in seconds, ``positions`` (n, 2) as fractions or NaN, and ``values`` (n,)."""

    times: Floats
    positions: Floats
    values: Floats


def credit_descriptors(
    encoder: Encoder, stream: DescriptorStream, column_credits: Floats, max_rows: int
) -> Credits:
    """Divide the credit of each column of a stream's encoded row among its descriptors.

    More than ``max_rows`` descriptors are pooled into that many cells of time and space.
    """
    sums, count, span = _sum_descriptors(encoder, stream)
    if not count:
        return Credits(np.empty(0), np.empty((0, 2)), np.empty(0))
    rules, first = {}, 0
    for part in encoder.part_sizes_:
        rules[part], n_columns = _make_rule(
            encoder, part, sums[part], count, column_credits[first:]
        )
        first += n_columns
    per_descriptor = column_credits[first:].sum() / count  # The rate column counts them all alike.

    def credit(slab: DescriptorChunk) -> Credits:
        values = np.sum([rule(slab.parts[part]) for part, rule in rules.items()], axis=0)
        # Sound and whole frames have no place in the picture, and are given its centre.
        is_placed = (slab.positions != 0.5).any()
        positions = np.where(is_placed, slab.positions.astype(float), np.nan)
        return Credits((slab.times + slab.ends) / 2, positions, values + per_descriptor)

    pieces = map(credit, _slabs(stream))
    if count > max_rows:
        return _pool(pieces, span, max_rows)
    return Credits(*map(np.concatenate, zip(*pieces, strict=True)))


def _slabs(stream: DescriptorStream) -> Iterator[DescriptorChunk]:
    for chunk in stream.chunks():
        for first in range(0, len(chunk.times), SLAB_ROWS):
            yield chunk.take(slice(first, first + SLAB_ROWS))


def _sum_descriptors(
    encoder: Encoder, stream: DescriptorStream
) -> tuple[Parts, int, tuple[float, float]]:
    """Return the encoder's sums by part, the number of descriptors, and the time they cover."""
    sums: Parts = {}
    count, start, end = 0, np.inf, -np.inf
    for slab in _slabs(stream):
        one_group = np.zeros(len(slab.times), np.intp)
        for part, values in slab.parts.items():
            found = encoder._sum_part(part, values, one_group, 1)[0].astype(float)
            sums[part] = sums.get(part, 0) + found
        count += len(slab.times)
        start, end = min(start, slab.times.min()), max(end, slab.ends.max())
    return sums, count, (start, end)


def _make_rule(
    encoder: Encoder, part: str, sums: Floats, count: int, credits: Floats
) -> tuple[Rule, int]:
    """Return the rule for the part whose columns come first in ``credits``, and their number."""
    if isinstance(encoder, FisherVectorEncoder):
        mixture = encoder._mixture(part)
        n_columns = 2 * mixture.means.size
        return _fisher_rule(mixture, sums, credits[:n_columns]), n_columns
    per_unit = _divide(credits[: len(sums)], sums)
    if isinstance(encoder, BagOfWordsEncoder):
        words = encoder.words_[part]
        return lambda values: per_unit[nearest_centres(values, words)], len(sums)
    return lambda values: values @ per_unit, len(sums)


def _fisher_rule(mixture: Mixture, statistics: Floats, credits: Floats) -> Rule:
    means, variances = mixture.means.astype(float), mixture.variances.astype(float)
    support = statistics[:, :1]
    first, second = np.hsplit(statistics[:, 1:], 2)
    # In these units, each descriptor of a Gaussian adds a term of mean 0 and variance 1.
    gradients = np.stack([first / np.sqrt(variances), (second / variances - support) / np.sqrt(2)])
    credits = credits.reshape(gradients.shape)
    per_unit = _divide(credits * gradients, gradients**2 + DAMPING**2 * support)
    withheld = (credits - per_unit * gradients).sum(axis=(0, 2))  # Shared by a Gaussian's members.
    for_variance = per_unit[1] / np.sqrt(2)
    credit = _Quadratics(
        means,
        constant=_divide(withheld, support[:, 0]) - for_variance.sum(axis=1),
        linear=per_unit[0] / np.sqrt(variances),
        square=for_variance / variances,
    )
    log_density = _Quadratics(
        means,
        constant=np.log(mixture.weights) - np.log(variances).sum(axis=1) / 2,
        linear=np.zeros_like(means),
        square=-0.5 / variances,
    )
    return partial(_expected_credit, log_density, credit)


class _Quadratics(NamedTuple):
    """For each of K Gaussians, a quadratic in the distance from its mean."""

    means: Floats
    constant: Floats
    linear: Floats
    square: Floats

    def at(self, values: Floats) -> Floats:
        """Return the (n, K) results for (n, size) values."""
        pull = self.square * self.means
        offset = self.constant + ((pull - self.linear) * self.means).sum(axis=1)
        return offset + values @ (self.linear - 2 * pull).T + values**2 @ self.square.T


def _expected_credit(log_density: _Quadratics, credit: _Quadratics, values: NDArray[Any]) -> Floats:
    values = values.astype(float)
    relative = log_density.at(values)
    relative -= relative.max(axis=1, keepdims=True)
    densities = np.exp(relative) * (relative >= -MAX_EXTRA_COST)
    return (densities * credit.at(values)).sum(axis=1) / densities.sum(axis=1)


def _pool(pieces: Iterator[Credits], span: tuple[float, float], max_rows: int) -> Credits:
    """Sum the credits in a grid over time and space. Each cell lies at the mean of its members."""
    side = min(GRID_CELLS, int(np.cbrt(max_rows)))
    shape = np.array([max_rows // side**2, side, side])
    totals = np.zeros((shape.prod(), 5))
    for times, positions, values in pieces:
        fractions = np.column_stack([(times - span[0]) / (span[1] - span[0] or 1), positions])
        cells = (np.nan_to_num(fractions) * shape).astype(np.intp)
        members = np.column_stack([np.ones(len(times)), times, positions, values])
        np.add.at(totals, np.ravel_multi_index(tuple(cells.T), tuple(shape), mode="clip"), members)
    totals = totals[totals[:, 0] > 0]
    return Credits(totals[:, 1] / totals[:, 0], totals[:, 2:4] / totals[:, :1], totals[:, 4])


def _divide(numerators: Floats, denominators: Floats) -> Floats:
    return numerators / np.where(denominators == 0, np.inf, denominators)
