"""Train on clips, pickle the detector, and find events in films of other clips in a new process."""

import argparse
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import sk_eventdet as ed
from sk_eventdet import metrics


def predict(pickled: bytes, films: Any) -> Any:
    """Load a detector and find its events."""
    return pickle.loads(pickled).predict(films)


def main() -> None:
    """Print the precision and recall of MIC-TJU's run 3 and of the recommended model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips_csv", type=Path, help="the training clips")
    parser.add_argument("films", type=Path, help="a folder of films with events.csv")
    args = parser.parse_args()

    clips, labels = ed.datasets.load_manifest(args.clips_csv)
    events = args.films / "events.csv"
    films, tables = ed.io.load_annotated_videos(args.films, events, unlisted="negative")
    print("| System | Precision at IoU 0.5 | Recall |\n|---|---|---|")
    systems = {"run3": ed.make_mictju_pipeline(3), "recommended": ed.make_event_classifier()}
    for name, classifier in systems.items():
        detector = ed.make_event_detector(classifier).fit(clips, labels)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
            found = elsewhere.submit(predict, pickle.dumps(detector), films).result()
        figures = metrics.event_precision(tables, found), metrics.event_recall(tables, found)
        print(f"| {name} | {figures[0]:.2f} | {figures[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
