"""The recommended detector on hours of generated film: memory, and two cores against one."""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sk_eventdet as ed
from benchmarks.long_films import HD, fit_every_branch, make_reels, repeat_film, repeat_reels
from benchmarks.speed import table_row
from benchmarks.timing import Result

SMALL = (160, 120)


def peak_gigabytes() -> float:
    """Return this process's peak resident memory."""
    if sys.platform == "linux":  # Where getrusage starts from the parent's peak.
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def measured(work: Callable[..., object], *arguments: Any) -> tuple[float, float]:
    """Return the seconds on the clock and the peak gigabytes of a call."""
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start, peak_gigabytes()


def apart(work: Callable[..., object], *arguments: Any) -> tuple[float, float]:
    """Measure a call in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, *arguments).result()


def detection(folder: Path, minutes: int) -> Iterator[Result]:
    """Detect in a 720p film and in a tenth of it on one core, then in the film on two."""
    reels = make_reels(folder, HD)
    detector = fit_every_branch(reels)
    short, long = folder / "short.mp4", folder / "long.mp4"
    repeat_film(reels.films[0], reels.events[0], short, 6 * minutes)
    repeat_film(reels.films[0], reels.events[0], long, 60 * minutes)

    _, tenth = apart(detector.predict, [short])
    alone, peak = apart(detector.predict, [long])
    film = f"{minutes:g} minutes of 720p"
    yield Result("Detection, one core", film, 60 * minutes / alone, "x real time", at_least=12)
    yield Result("Peak memory, detecting", film, peak, "GB", at_most=1)
    yield Result("The same, over a tenth of the film", f"{tenth:.2f} GB", peak / tenth, at_most=1.1)
    paired, _ = apart(detector.set_params(n_jobs=2).predict, [long])
    detail = f"{paired:.0f} s against {alone:.0f} s"
    yield Result("Two cores against one, on one film", detail, alone / paired, at_least=1.8)


def training(folder: Path, minutes: int) -> Iterator[Result]:
    """Train on ten times as much film, of small frames, with a cold cache."""
    films, tables = repeat_reels(make_reels(folder, SMALL, frame_rate=5), folder, 5 * 60 * minutes)
    clips = ed.make_clips(films, cache=ed.Cache(folder / "cache", max_bytes=40 * 10**9))
    seconds, peak = apart(ed.make_event_detector(n_jobs=-1).fit, clips, tables)
    detail = f"{minutes / 6:.3g} hours of {SMALL[0]}x{SMALL[1]} at 5 fps in {seconds:.0f} s"
    yield Result("Peak memory, training", detail, peak, "GB", at_most=4)


def main() -> None:
    """Run one case and print its table."""
    cases = {"detection": detection, "training": training}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--minutes", type=int, default=60, help="training takes ten times this")
    args = parser.parse_args()

    os.environ["SK_EVENTDET_CACHE"] = "off"
    print("| Work | Measured | Figure | Target |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for result in cases[args.case](Path(folder), args.minutes):
            print(table_row(result), flush=True)


if __name__ == "__main__":
    main()
