"""What a new process pays: imports, the help text, and compiling after installation."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Result

COMMAND = "from sk_eventdet.cli import main; main()"


def process_seconds(*arguments: str, repeats: int = 3, **environment: str) -> float:
    """Return the least time on the clock of ``python -c`` with these arguments."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-c", *arguments]
        subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def run(data: Path | None) -> Iterator[Result]:
    peer = process_seconds("import sklearn.svm")
    for work, program, target in [
        ("`import sk_eventdet`", "import sk_eventdet", 1.3),
        ("Import and build a detector", "import sk_eventdet as e; e.make_event_detector()", None),
    ]:
        ours = process_seconds(program)
        detail = f"{ours:.2f} s; `import sklearn.svm` {peer:.2f} s"
        yield Result(work, detail, ours / peer, "x the time", at_most=target)
    yield Result("`sk-eventdet --help`", "", process_seconds(COMMAND, "--help"), "s")
    with TemporaryDirectory() as kernels:
        for detail, limit in [("first run, with compilation", 120), ("later runs", None)]:
            seconds = process_seconds(COMMAND, "demo", repeats=1, NUMBA_CACHE_DIR=kernels)
            yield Result("`sk-eventdet demo`", detail, seconds, "s", at_most=limit)
