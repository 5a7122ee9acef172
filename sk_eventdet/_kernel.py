"""The one way to declare a Numba kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets loops vectorise, but not the flags that assume away NaN and infinity.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def _compile(function: Function, **options: Any) -> Function:
    options.update(nogil=True, fastmath=FAST_MATH, error_model="numpy")
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a function on first use, release the GIL in it, and keep the result on disk."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return _compile(function, inline="always")
