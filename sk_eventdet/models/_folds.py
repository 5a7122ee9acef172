"""Inner folds that keep groups together and still work on very small training sets."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from ._targets import Rows, Targets


def inner_folds(
    cv: Any, targets: Targets, groups: NDArray[Any] | None, random_state: Any
) -> list[tuple[Rows, Rows]]:
    """Return the (train, test) rows of each fold that has something to learn and to score."""
    if isinstance(cv, Integral):
        folds = _stratified_folds(int(cv), _strata(targets), groups, random_state)
    else:
        splitter = check_cv(cv)
        wants_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
        folds = splitter.split(targets.truth, targets.y, groups if wants_groups else None)
    return [
        (np.asarray(train), np.asarray(test))
        for train, test in folds
        if len(test) and targets.take(train).has_contrast
    ]


def _strata(targets: Targets) -> Rows:
    """Number each row by its class, or by its rarest label."""
    rarity = targets.truth / np.maximum(targets.truth.sum(axis=0), 1)
    return np.where(targets.truth.any(axis=1), rarity.argmax(axis=1) + 1, 0)


def _stratified_folds(
    n_folds: int, strata: Rows, groups: NDArray[Any] | None, random_state: Any
) -> list[tuple[Rows, Rows]]:
    if n_folds < 2:
        raise ValueError(f"cv must be at least 2 folds, got {n_folds}.")
    splitter = StratifiedKFold
    if groups is not None:
        splitter = StratifiedGroupKFold
        groups = _divisible_groups(pd.factorize(groups)[0], strata, n_folds)
        n_folds = min(n_folds, len(np.unique(groups)))
    n_folds = min(n_folds, int(np.bincount(strata).max()))
    if n_folds < 2:
        return []
    with warnings.catch_warnings():
        # A class smaller than the number of folds is just missing from some test folds.
        warnings.filterwarnings("ignore", "The least populated class")
        folds = splitter(n_folds, shuffle=True, random_state=random_state)
        return list(folds.split(strata, strata, groups))


def _divisible_groups(groups: Rows, strata: Rows, n_folds: int) -> Rows:
    """Cut up each class that lies in a single group, which could never be held out.

    The pieces are runs of rows, since neighbouring windows of a film are near copies.
    """
    divided = groups.copy()
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        if len(rows) > 1 and len(np.unique(groups[rows])) == 1:
            divided[rows] = divided.max() + 1 + np.arange(len(rows)) * n_folds // len(rows)
    if (divided != groups).any():
        warnings.warn(
            "All examples of a class come from one group (by default, one file), so inner folds "
            "split that group and probabilities may be too confident. Add examples from another.",
            stacklevel=5,
        )
    return divided
