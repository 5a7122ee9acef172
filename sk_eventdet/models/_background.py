"""Telling the class that means "nothing happens" from the classes of events."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._targets import Floats, Targets

# fmt: off
BACKGROUND_NAMES = frozenset({
    "0", "-1", "0.0", "-1.0", "false", "adl", "background", "bg", "calm", "idle", "neg", "negative",
    "negatives", "neutral", "no", "noevent", "none", "nonevent", "normal", "nothing", "other",
    "others",
})
# fmt: on
NEGATIONS = ("no", "non", "not", "without")


def event_classes(classes: Sequence[Any], background: Any) -> list[int]:
    """Return the positions of the classes that are events, or say that it takes a choice."""
    if _is_auto(background):
        chosen = _named_backgrounds(classes)
        if len(chosen) != 1:
            raise ValueError(
                f"Cannot tell which of the classes {list(classes)} means that nothing happens. "
                "Name it, or a list of them, with background=. Pass background=None if every "
                "class is an event."
            )
    elif isinstance(background, list | tuple | set | np.ndarray):
        chosen = list(background)
    else:
        chosen = [] if background is None else [background]
    events = [index for index, name in enumerate(classes) if name not in chosen]
    if not events or any(name not in classes for name in chosen):
        raise ValueError(
            f"background must name some of the classes {list(classes)}, but not all of them, "
            f"got {background!r}."
        )
    return events


def find_background(targets: Targets, given: Any) -> Any:
    """Return the one class that means that nothing happens, or None if none is known to."""
    classes = [] if targets.multilabel else targets.classes.tolist()
    if _is_auto(given):
        named = _named_backgrounds(classes)
        return named[0] if len(named) == 1 else None
    if given is not None and given not in classes:
        raise ValueError(
            f"background must be one of the classes {targets.classes.tolist()}, or None "
            f"for multi-label targets, got {given!r}."
        )
    return given


def background_signs(targets: Targets, background: Any) -> Floats:
    """Return the sign that each column of scores has where nothing happens."""
    if background is not None:
        chosen = targets.truth[targets.y == background][0]
    else:
        sizes = targets.sample_weight @ targets.truth
        chosen = targets.multiclass & (np.arange(len(sizes)) == sizes.argmax())
    return np.where(chosen, 1.0, -1.0)


def _is_auto(background: Any) -> bool:
    return isinstance(background, str) and background == "auto"


def _named_backgrounds(classes: Sequence[Any]) -> list[Any]:
    return [name for name in classes if _means_nothing(name, classes)]


def _means_nothing(name: Any, classes: Sequence[Any]) -> bool:
    word = _plain(name)
    if not word.isalpha() and len(classes) > 2:  # Among many numbers, 0 is just the first.
        return False
    negated = {prefix + _plain(other) for prefix in NEGATIONS for other in classes}
    return word in BACKGROUND_NAMES or word in negated


def _plain(name: Any) -> str:
    return re.sub(r"(?<=\w)[\s_-]+", "", str(name).casefold())
