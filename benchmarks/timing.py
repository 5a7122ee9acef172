"""What every speed case shares: the clock and the row that it reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """One measured figure beside its target, if it has one."""

    work: str
    detail: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the least CPU time of several calls, which leaves out compilation."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)
