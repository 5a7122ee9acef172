"""Checks of constructor parameters, with messages that give the rule and the value."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_number(
    owner: object,
    name: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float = math.inf,
    whole: bool = False,
    optional: bool = False,
) -> None:
    """Raise unless the attribute is a finite number in the range, or None if that is allowed."""
    value = getattr(owner, name)
    if value is None and optional:
        return
    if isinstance(value, Integral if whole else Real) and math.isfinite(number := float(value)):
        is_high_enough = (above is None or number > above) and (
            at_least is None or number >= at_least
        )
        if is_high_enough and number <= at_most:
            return
    bounds = {"above": above, "at least": at_least, "at most": at_most}
    rule = " and ".join(f"{k} {v:g}" for k, v in bounds.items() if v not in (None, math.inf))
    kind = f"{'None or ' * optional}a {'whole ' * whole}number"
    raise ValueError(f"{type(owner).__name__}: {name} must be {kind} {rule}, got {value!r}.")


def check_choice(owner: object, name: str, choices: Collection[object]) -> None:
    """Raise unless the attribute is one of the choices."""
    if (value := getattr(owner, name)) not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{type(owner).__name__}: {name} must be one of {listed}, got {value!r}.")
