"""Telling users which seconds of a file could not be read."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .._public import public
from ._clip import Clip
from ._membership import merge_spans
from ._reading import Span

MAX_LISTED_SPANS = 10

_gathered: ContextVar[list[Span] | None] = ContextVar("gathered", default=None)


@public
class DamagedMediaWarning(UserWarning):
    """Part of a file could not be read. The message says which seconds."""


@contextmanager
def gathering_losses(lost: list[Span]) -> Iterator[None]:
    """Append to ``lost`` what this thread would report, for a caller that has more to add."""
    token = _gathered.set(lost)
    try:
        yield
    finally:
        _gathered.reset(token)


def report_loss(clip: Clip, lost: Iterable[Span]) -> None:
    """Warn of lost seconds, or leave them with the clip's workspace, whose owner warns once."""
    if not (spans := [(start, end) for start, end in merge_spans(list(lost)).tolist()]):
        return
    if (gathered := _gathered.get()) is not None:
        gathered.extend(spans)
        return
    if clip.workspace and clip.workspace.is_owned:
        clip.workspace.lost.setdefault(clip.name, []).extend(spans)
        return
    listed = ", ".join(f"{start:.2f}-{end:.2f} s" for start, end in spans[:MAX_LISTED_SPANS])
    more = f" and {len(spans) - MAX_LISTED_SPANS} more spans" * (len(spans) > MAX_LISTED_SPANS)
    message = f"{clip.name} is damaged: {listed}{more} could not be read."
    warnings.warn(message, DamagedMediaWarning, stacklevel=1)
