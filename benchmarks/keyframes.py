"""Search Nikon's M and N on generated videos of many shots, half of which hold an event."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

import sk_eventdet as ed


def make_videos(folder: Path, count: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """Render videos whose event shows only in how things look, and only some of the time."""
    settings = {"n_clips": 0, "n_films": count, "cues": "look", "frame_rate": 5, **options}
    films = [
        ed.datasets.make_event_videos(
            folder / str(seed), event_share=share, random_state=seed, **settings
        ).films
        for seed, share in enumerate((0, 0.3))
    ]
    return np.concatenate(films), np.repeat([0, 1], count)


def main() -> None:
    """Print the cross-validated AUC of each Key-(M,N)."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    grid = {"keyframes__n_shots": [1, 3, 5], "keyframes__n_frames": [1, 3]}
    search = GridSearchCV(ed.make_nikon_pipeline(), grid, scoring="roc_auc", cv=3, refit=False)
    with TemporaryDirectory() as folder:
        search.fit(*make_videos(Path(folder), 30, film_duration=30))
    results = pd.DataFrame(search.cv_results_)
    table = results.pivot_table("mean_test_score", *(f"param_{name}" for name in grid))
    print(table.rename_axis(index="M", columns="N").round(2))


if __name__ == "__main__":
    main()
