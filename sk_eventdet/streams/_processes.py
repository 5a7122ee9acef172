"""When to use joblib's worker processes, which scale better than threads but start slowly."""

import math
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Seconds of footage that repay starting the workers, and sending them jobs once they are up.
FOOTAGE_TO_START, FOOTAGE_TO_REUSE = 120.0, 10.0
IDLE_SECONDS = 300  # joblib ends its workers after this long.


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
