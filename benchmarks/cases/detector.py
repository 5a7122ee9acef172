"""The recommended detector on generated 720p, 25 fps films with sound. It takes two minutes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sk_eventdet as ed
from benchmarks.long_films import HD, extract_once, fit_every_branch, make_reels, repeat_reels
from benchmarks.timing import Result, cpu_seconds

FILM_SECONDS = 120


def run(data: Path | None) -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        reels = make_reels(folder, HD)
        detector = fit_every_branch(reels)
        films, tables = repeat_reels(reels, folder, FILM_SECONDS)
        yield detection(detector, films[0])
        yield training(films, tables, folder / "cache")


def detection(detector: Any, film: Path) -> Result:
    seconds = cpu_seconds(lambda: detector.predict([film]), 1)
    detail = f"{FILM_SECONDS} s in {seconds:.1f} s, with shots and all three branches"
    return Result("Detection, 720p", detail, FILM_SECONDS / seconds, "x real time", at_least=12)


def training(films: list[Path], tables: list[Any], cache: Path) -> Result:
    detector = ed.make_event_detector()
    once = cpu_seconds(lambda: extract_once(detector.classifier, films), 1)
    fit = cpu_seconds(lambda: detector.fit(ed.make_clips(films, cache=cache), tables), 1)
    detail = f"{len(films) * FILM_SECONDS} s of film in {fit:.0f} s; one extraction {once:.0f} s"
    return Result("Detector training, cache cold", detail, fit / once, "x the time", at_most=2)
