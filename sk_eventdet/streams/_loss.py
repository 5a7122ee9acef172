"""Telling users which seconds of a file could not be read."""

import warnings
from collections.abc import Iterable

from .._public import public
from ._clip import Clip
from ._reading import TIME_TOLERANCE, Span

MAX_LISTED_SPANS = 10


@public
class DamagedMediaWarning(UserWarning):
    """Part of a file could not be read. The message says which seconds."""


def report_loss(clip: Clip, lost: Iterable[Span]) -> None:
    """Warn of lost seconds, or leave them with the clip's workspace, whose owner warns once."""
    spans: list[Span] = []
    for start, end in sorted(lost):
        if spans and start <= spans[-1][1] + TIME_TOLERANCE:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    if not spans:
        return
    if clip.workspace is not None:
        clip.workspace.lost.setdefault(clip.name, []).extend(spans)
        return
    listed = ", ".join(f"{start:.2f}-{end:.2f} s" for start, end in spans[:MAX_LISTED_SPANS])
    more = f" and {len(spans) - MAX_LISTED_SPANS} more spans" * (len(spans) > MAX_LISTED_SPANS)
    message = f"{clip.name} is damaged: {listed}{more} could not be read."
    warnings.warn(message, DamagedMediaWarning, stacklevel=1)
