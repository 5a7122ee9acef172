"""Keys that name a result by everything that decides its values."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function")

PACKAGE = Path(__file__).parent.parent
LIBRARIES = ("av", "numba", "numpy", "scikit-learn", "scipy")


@dataclass(frozen=True)
class Operation(Generic[Function]):
    """A function that a recipe will call later, with the key of what it does."""

    key: str
    run: Function = field(compare=False, repr=False)


def make_key(*ingredients: object) -> str:
    """Digest plain values: strings, numbers, and tuples or dicts of them."""
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32]


def array_key(arrays: Iterable[NDArray[Any]]) -> str:
    """Digest the shapes, types and contents of arrays."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr((array.shape, array.dtype.str)).encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:32]


@cache
def code_key(*subpackages: str) -> str:
    """Digest our own source and the versions of its libraries, so that no edit meets old values."""
    files = (path for name in subpackages for path in sorted((PACKAGE / name).glob("*.py")))
    sources = [path.read_bytes() for path in files]
    return make_key(sources, cv2.__version__, [version(library) for library in LIBRARIES])
