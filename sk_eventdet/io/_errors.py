"""The error for every fault in a table or annotation file."""

from collections.abc import Sequence

from .._public import public

_SHOWN = 10


@public
class AnnotationError(ValueError):
    """An annotation file or table is wrong. The message names the file, the row and the cause.

    Examples
    --------
    >>> issubclass(AnnotationError, ValueError)
    True
    """


def check_option(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def quoted(value: object) -> str:
    """Show a value from a file in a message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 120 else f"{text[:116]}...{text[-1]}"


def first_few(items: Sequence[str], separator: str = ", ") -> str:
    """List the start of what may be thousands of names or faults."""
    rest = [f"and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return separator.join([*items[:_SHOWN], *rest])
