"""Score shot detectors on films whose boundaries are known.

The folder holds the films and boundaries.csv, with the columns video, kind, start and end in
seconds. A boundary is found by one detection within two frames of its span.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import scenedetect

import sk_eventdet as ed

TOLERANCE_FRAMES = 2
PEERS = scenedetect.AdaptiveDetector, scenedetect.ContentDetector, scenedetect.HistogramDetector
OURS = ed.ShotSegmenter, ed.HistogramShotSegmenter, ed.SpaceTimeShotSegmenter


def our_boundaries(segmenter: type, film: Path) -> list[float]:
    return ed.detect_shots(film, segmenter())["start"].tolist()[1:]


def peer_boundaries(detector: type, film: Path) -> list[float]:
    return [start.seconds for start, _ in scenedetect.detect(str(film), detector())[1:]]


def kinds_found(times: Sequence[float], truth: pd.DataFrame, tolerance: float) -> list[str]:
    """Return the kind of each true boundary that a detection claims, one boundary at most each."""
    left = list(truth.sort_values("start").itertuples())
    kinds = []
    for time in sorted(times):
        for boundary in left:
            if boundary.start - tolerance <= time <= boundary.end + tolerance:
                kinds.append(boundary.kind)
                left.remove(boundary)
                break
    return kinds


def scores(detect: Callable[[Path], list[float]], folder: Path) -> dict[str, float]:
    """Return F1, precision and recall over all films, and the recall of each kind."""
    truth = pd.read_csv(folder / "boundaries.csv")
    found: Counter[str] = Counter()
    n_detected = 0
    for name, boundaries in truth.groupby("video"):
        film = folder / str(name)
        frame_rate = ed.VideoDecoder().transform([film])[0, 0].info.frame_rate
        times = detect(film)
        found.update(kinds_found(times, boundaries, TOLERANCE_FRAMES / frame_rate + 1e-3))
        n_detected += len(times)
    return {
        "F1": 2 * found.total() / (n_detected + len(truth)),
        "precision": found.total() / max(n_detected, 1),
        "recall": found.total() / len(truth),
        **{f"of {n} {kind}s": found[kind] / n for kind, n in truth["kind"].value_counts().items()},
    }


def main() -> None:
    """Print one table for each folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    detectors = {each.__name__: partial(our_boundaries, each) for each in OURS} | {
        f"PySceneDetect {each.__name__}": partial(peer_boundaries, each) for each in PEERS
    }
    for folder in parser.parse_args().folders:
        table = pd.DataFrame({name: scores(detect, folder) for name, detect in detectors.items()})
        print(folder.name, table.T.to_string(float_format="%.3f"), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
