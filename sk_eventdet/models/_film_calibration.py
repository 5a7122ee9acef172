"""The lines that turn a classifier's evidence in windows into log-odds."""

from typing import Any

import numpy as np

from ._calibration import fit_calibration
from ._targets import Floats, read_targets
from ._training_windows import TrainingWindows
from ._window_learning import Learned

# Turns an SVM's margins of -1 and 1 into scores of 0.05 and 0.95.
MARGIN_SLOPE = 3.0


def calibrate(learned: Learned, windows: TrainingWindows) -> Floats:
    """Return each label's slope and offset, which turn its evidence into log-odds."""
    evidence = np.vstack([film.evidence for film in learned.scores])
    counts = windows.is_clear & windows.are_readable([film.lost for film in learned.scores])
    lines = plain_calibration(learned.classifier, evidence.shape[1])
    for line, scores, truth in zip(lines, evidence.T, windows.truth.T, strict=True):
        rows = counts & ~np.isnan(scores)
        if len(np.unique(truth[rows])) == 2:
            fit = fit_calibration(
                scores[rows, None], read_targets(scores[rows], truth[rows], None, None)
            )
            line[:] = fit.slopes[0], fit.offsets[0] + fit.prior[0]
    return lines


def plain_calibration(classifier: Any, n_labels: int) -> Floats:
    """Return the slopes and offsets for a classifier that no held-out window has tested."""
    slope = 1.0 if hasattr(classifier, "predict_proba") else MARGIN_SLOPE
    return np.tile([slope, 0.0], (n_labels, 1))
