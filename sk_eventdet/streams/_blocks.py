"""The unit of work: 30 seconds of a file's own timeline."""

import math
from collections.abc import Callable

import numpy as np

from ._cache import Arrays
from ._clip import Clip
from ._keys import make_key
from ._reading import TIME_TOLERANCE, Span

BLOCK_SECONDS = 30.0


def block_numbers(span: Span) -> range:
    """Return the blocks that a span touches."""
    first = int(span[0] // BLOCK_SECONDS)
    return range(first, max(first + 1, math.ceil((span[1] - TIME_TOLERANCE) / BLOCK_SECONDS)))


def block_span(number: int) -> Span:
    """Return a block's half-open span. The last block of a file reaches past its end."""
    return number * BLOCK_SECONDS, (number + 1) * BLOCK_SECONDS


def known_entry(clip: Clip, key: str) -> Arrays | None:
    """Return descriptors from the clip's workspace or its cache, if either has them."""
    if clip.workspace and (arrays := clip.workspace.recall(key)):
        return arrays
    arrays = clip.cache.read("descriptors", key)
    if arrays and clip.workspace:
        clip.workspace.remember(key, arrays)
    return arrays


def keep_entry(clip: Clip, key: str, arrays: Arrays) -> None:
    """Store descriptors in the clip's cache and its workspace."""
    clip.cache.write("descriptors", key, arrays)
    if clip.workspace:
        clip.workspace.remember(key, arrays)


def is_known(clip: Clip, key: str, number: int) -> bool:
    """Tell whether the clip's workspace or its cache holds a block."""
    key = _block_key(key, number)
    return bool(clip.workspace and clip.workspace.recall(key)) or clip.cache.has("descriptors", key)


def cached_block(
    clip: Clip,
    key: str,
    number: int,
    compute: Callable[[Span, list[Span]], Arrays],
    lost: list[Span],
) -> Arrays:
    """Return ``compute(span, lost)`` for one block, from memory or the cache where possible.

    ``key`` must name the footage and the computation. Losses are stored with the block, so they
    reach ``lost`` on every call.
    """

    def compute_with_losses() -> Arrays:
        found: list[Span] = []
        return {**compute(block_span(number), found), "lost": np.reshape(found, (-1, 2))}

    key = _block_key(key, number)
    arrays = clip.workspace.recall(key) if clip.workspace else None
    if arrays is None:
        arrays = clip.cache.fetch("descriptors", key, compute_with_losses)
        if clip.workspace:
            clip.workspace.remember(key, arrays)
    lost.extend((start, end) for start, end in arrays["lost"].tolist())
    return {name: array for name, array in arrays.items() if name != "lost"}


def _block_key(key: str, number: int) -> str:
    return make_key(key, BLOCK_SECONDS, number)
