"""Measuring work in a process of its own, which is the only way to get its peak memory."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

Work = Callable[[], object]

_pending: list[Work] = []  # A forked child inherits it, so nothing has to be pickled.


class Cost(NamedTuple):
    """CPU seconds, and the peak of resident memory."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def cost_in_new_process(work: Work) -> Cost:
    """Measure picklable work in a process that has loaded nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_cost, work).result()


def cost_in_fork(work: Work) -> Cost:
    """Measure work in a copy of this process, which starts with the kernels loaded."""
    _pending[:] = [work]
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_cost_of_pending).result()


def _cost_of_pending() -> Cost:
    return _cost(_pending[0])


def _cost(work: Work) -> Cost:
    start = time.process_time()
    work()
    return Cost(time.process_time() - start, _peak_bytes() / 1e9)


def _peak_bytes() -> int:
    if sys.platform == "linux":  # Where getrusage starts from the parent's peak.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
