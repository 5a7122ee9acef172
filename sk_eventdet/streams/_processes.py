"""When to use joblib's worker processes, which scale better than threads but start slowly."""

import io
import math
import multiprocessing
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from ._clip import Clip

# Seconds of footage that repay starting the workers, and sending them jobs once they are up.
FOOTAGE_TO_START, FOOTAGE_TO_REUSE = 120.0, 10.0
IDLE_SECONDS = 300  # joblib ends its workers after this long.
KNOWN_PACKAGES = {"sk_eventdet", "sklearn", "numpy", "scipy", "pandas", *sys.stdlib_module_names}


def can_travel(clips: Iterable[Clip], steps: Iterable[Any]) -> bool:
    """Tell whether the work of these estimators on these clips may go to other processes.

    Nobody asked for processes, so a user's own code stays here. It may not pickle, and may rely on
    global state that a worker lacks.
    """
    if not all(clip._is_portable() for clip in clips):
        return False
    try:
        # The callback spares a copy of every array.
        _Inspector(io.BytesIO(), protocol=5, buffer_callback=lambda _: None).dump(list(steps))
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
    return True


class _Inspector(pickle.Pickler):
    """Finds code at any depth of a model, and refuses what is unknown or too heavy to copy."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, type | FunctionType):
            is_known = str(item.__module__).partition(".")[0] in KNOWN_PACKAGES
            if not (is_known and getattr(item, "_is_light", True)):
                raise pickle.PicklingError
        return NotImplemented


class _Workers:
    """The one pool that joblib keeps for a process."""

    def __init__(self) -> None:
        self._owner = os.getpid()
        self._last_used = -math.inf
        self._in_use = threading.Lock()

    @contextmanager
    def claim(self, footage: float) -> Iterator[bool]:
        """Tell whether work on this many seconds of footage has the workers to itself."""
        are_up = time.monotonic() - self._last_used < IDLE_SECONDS
        is_worth_it = footage >= (FOOTAGE_TO_REUSE if are_up else FOOTAGE_TO_START)
        # A forked child inherits a dead pool, and a worker should not start workers.
        is_owner = os.getpid() == self._owner and multiprocessing.parent_process() is None
        # A failed job ends all workers, and would take another thread's jobs with it.
        if not (is_worth_it and is_owner and self._in_use.acquire(blocking=False)):
            yield False
            return
        try:
            yield True
        finally:
            self._last_used = time.monotonic()
            self._in_use.release()


claim_processes = _Workers().claim
