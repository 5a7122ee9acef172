"""Telling the class that means "nothing happens" from the classes of events."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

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
    if isinstance(background, str) and background == "auto":
        chosen = backgrounds_by_name(classes)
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


def backgrounds_by_name(classes: Sequence[Any]) -> list[Any]:
    """Return the classes whose names say that nothing happens."""
    return [name for name in classes if _means_nothing(name, classes)]


def _means_nothing(name: Any, classes: Sequence[Any]) -> bool:
    word = _plain(name)
    if not word.isalpha() and len(classes) > 2:  # Among many numbers, 0 is just the first.
        return False
    negated = {prefix + _plain(other) for prefix in NEGATIONS for other in classes}
    return word in BACKGROUND_NAMES or word in negated


def _plain(name: Any) -> str:
    return re.sub(r"(?<=\w)[\s_-]+", "", str(name).casefold())
