"""The recommended detector on hours of generated film: memory, and two cores against one."""

import argparse
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sk_eventdet as ed
from benchmarks.cases.cores import FINAL_RATIO, clock_seconds
from benchmarks.long_films import (
    HD,
    extract_once,
    fit_every_branch,
    make_reels,
    repeat_film,
    repeat_reels,
)
from benchmarks.processes import cost_in_new_process
from benchmarks.speed import table_row
from benchmarks.timing import Result, cpu_seconds

SMALL = (320, 240)


def detection(folder: Path, minutes: int) -> Iterator[Result]:
    """Detect in a 720p film and in a tenth of it on one core, then in the film on two."""
    reels = make_reels(folder, HD)
    detector = fit_every_branch(reels)
    short, long = folder / "short.mp4", folder / "long.mp4"
    repeat_film(reels.films[0], reels.events[0], short, 6 * minutes)
    repeat_film(reels.films[0], reels.events[0], long, 60 * minutes)

    _, tenth = cost_in_new_process(partial(detector.predict, [short]))
    alone, peak = cost_in_new_process(partial(detector.predict, [long]))
    film = f"{minutes:g} minutes of 720p"
    yield Result("Detection, one core", film, 60 * minutes / alone, "x real time", at_least=12)
    yield Result("Peak memory, detecting", film, peak, "GB", at_most=1)
    yield Result("The same, over a tenth of the film", f"{tenth:.2f} GB", peak / tenth, at_most=1.1)
    paired = clock_seconds(partial(detector.predict, [long]), n_jobs=2)
    detail = f"{paired:.0f} s against {alone:.0f} s"
    yield Result("Two cores against one, on one film", detail, alone / paired, at_least=FINAL_RATIO)


def training(folder: Path, minutes: int) -> Iterator[Result]:
    """Train on ten times as much film, of small frames, with a cold cache of the default size."""
    reels, seconds = make_reels(folder, SMALL), 10 * 60 * minutes
    films, tables = repeat_reels(reels, folder, seconds / 2)
    clips = ed.make_clips(films, cache=folder / "cache")
    taken, peak = cost_in_new_process(partial(ed.make_event_detector().fit, clips, tables))
    detail = f"{seconds / 3600:.3g} hours of {SMALL[0]}x{SMALL[1]} in {taken:.0f} s"
    yield Result("Peak memory, training", detail, peak, "GB", at_most=4)

    sample = [ed.Clip(film, 0, 6 * minutes / 2) for film in films]
    once = 100 * cpu_seconds(partial(extract_once, ed.make_event_classifier(), sample), repeats=2)
    detail = f"one extraction, from a hundredth of the films, {once:.0f} s"
    yield Result("Its time", detail, taken / once, "x one extraction", at_most=2)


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
