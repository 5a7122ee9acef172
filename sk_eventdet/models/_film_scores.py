"""A classifier's evidence in each window of a film, and the timeline that follows from it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..streams import FrameStream, Span, report_loss
from ._films import Film, split_at
from ._outputs import Outputs
from ._routes import searching_route, walk_films
from ._targets import Floats
from ._timelines import make_timeline

# For a window in which the classifier sees nothing, such as silence between sounds.
UNSEEN_LOG_ODDS = -12.0


@dataclass(frozen=True, eq=False)
class FilmScores:
    """A film, the (n_windows, n_labels) evidence in its windows, and its lost seconds."""

    film: Film
    evidence: Floats
    lost: list[Span]

    @property
    def is_unseen(self) -> bool:
        """Tell whether no window has a score, as when a classifier of sound meets a mute film."""
        return bool(np.isnan(self.evidence).all())

    def timeline(self, calibration: Floats, labels: Sequence[Any], step: float) -> pd.DataFrame:
        """Return the scores over time. A film that was not seen at all is unscored, not quiet."""
        slopes, offsets = calibration.T
        log_odds = np.nan_to_num(slopes * self.evidence + offsets, nan=UNSEEN_LOG_ODDS)
        lost = [self.film.span] if self.is_unseen else self.lost
        return make_timeline(self.film, log_odds, lost, labels, step)


def score_films(
    classifier: Any,
    outputs: Outputs,
    streams: Sequence[FrameStream],
    window: float,
    stride: float,
    n_jobs: int | None,
) -> list[FilmScores]:
    """Score the windows of films whose cuts are found on the way, and warn of what was not seen."""
    routes = [searching_route(stream, window, stride) for stream in streams]
    walks = walk_films(partial(outputs.score, classifier), routes, n_jobs)
    scored = []
    for stream, walk in zip(streams, walks, strict=True):
        shots = split_at(stream.span, np.array(walk.cuts))
        film = Film(stream.clip, stream.span, shots, np.array(walk.windows))
        scored.append(FilmScores(film, outputs.evidence(np.concatenate(walk.scores)), walk.lost))
        report_loss(stream.clip, walk.lost)
        if scored[-1].is_unseen:
            warnings.warn(
                f"{stream.clip.name} is left unscored: it lacks the pictures or sound that the "
                "classifier reads, or its sound is silent throughout.",
                stacklevel=1,
            )
    return scored
