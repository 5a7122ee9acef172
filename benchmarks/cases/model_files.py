"""Saving and loading each ready-made system."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sk_eventdet as ed
from benchmarks.timing import Result, cpu_seconds


def run(data: Path | None) -> Iterator[Result]:
    systems = {
        "the recommended detector": ed.make_event_detector(),
        "MIC-TJU run 3": ed.make_mictju_pipeline(3),
        "Nikon": ed.make_nikon_pipeline(),
    }
    with TemporaryDirectory() as folder:
        footage = ed.datasets.make_event_videos(folder, n_clips=5, n_films=0)
        path = Path(folder, "model.skops")
        for name, system in systems.items():
            system.fit(footage.clips, footage.labels)
            saving = cpu_seconds(partial(ed.io.save_model, system, path))
            loading = cpu_seconds(partial(ed.io.load_model, path))
            detail = f"{path.stat().st_size / 1e6:.1f} MB, saved in {saving:.2f} s"
            yield Result(f"`load_model`, {name}", detail, loading, "s")
