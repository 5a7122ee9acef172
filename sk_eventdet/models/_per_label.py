"""Parameters that take one number for all labels, or a dict of them by label."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

PerLabel = float | Mapping[Any, float] | None


def check_per_label(owner: object, name: str, given: Any, at_most: float = math.inf) -> None:
    """Raise unless every value is a finite number from 0 to ``at_most``."""
    values = given.values() if isinstance(given, Mapping) else [] if given is None else [given]
    if not all(
        isinstance(v, Real) and math.isfinite(v) and 0 <= float(v) <= at_most for v in values
    ):
        rule = "of at least 0" if math.isinf(at_most) else f"from 0 to {at_most:g}"
        raise ValueError(
            f"{type(owner).__name__}: {name} must be None, a number {rule}, or a dict of such "
            f"numbers by label, got {given!r}."
        )


def per_label(name: str, given: PerLabel, labels: Sequence[Any]) -> dict[Any, float]:
    """Return the value of each label that was given one."""
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(labels, float(given))
    if unknown := [label for label in given if label not in labels]:
        raise ValueError(f"{name} names {unknown}, but the labels are {list(labels)}.")
    return {label: float(value) for label, value in given.items()}
