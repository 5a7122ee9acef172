"""What a fusion does for rows that are clips: it checks them, shares their work, and scans them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import FeatureUnion, Pipeline

from ..media import AudioDecoder, VideoDecoder
from ..streams import Clip, Workspace, object_array, report_loss
from ._films import lay_windows
from ._named_branches import DROP
from ._targets import Floats
from ._window_scores import MAX_BATCH_WINDOWS

Clips = NDArray[np.object_]

# A row is scanned if it is longer than this many windows.
MAX_WHOLE_WINDOWS = 3


def open_rows(X: Any, branches: Iterable[Any]) -> tuple[Clips, Floats] | None:
    """Check every file, and return the clips and their (n, 2) spans.

    Returns None unless all branches start with a decoder, since other steps may not take a Clip.
    """
    decoders = [step for branch in branches for step in _first_steps(branch)]
    if not len(X) or not all(isinstance(step, VideoDecoder | AudioDecoder) for step in decoders):
        return None
    for decoder in {repr(each): each for each in decoders}.values():
        streams = decoder.transform(X)[:, 0]
    return object_array(each.clip for each in streams), np.array([each.span for each in streams])


@contextmanager
def sharing_work(clips: Clips, workspace: Workspace) -> Iterator[Clips]:
    """Put the clips that have no workspace in this one, and then warn once per damaged file."""
    yield object_array(clip if clip.workspace else clip.within(workspace) for clip in clips)
    for name, clip in {clip.name: clip for clip in clips}.items():
        report_loss(clip.within(None), workspace.lost.get(name, []))


def scan_clip(
    clip: Clip, span: Floats, window: float, score: Callable[[Clips], Floats]
) -> tuple[Clips, Floats]:
    """Return a clip's windows, which overlap by half, and the scores of each."""
    spans = lay_windows(span[None], window, window / 2).tolist()
    with sharing_work(object_array([clip]), Workspace(keep_rows=False)) as (shared,):
        scores = [
            score(object_array(shared.during(*each) for each in spans[i : i + MAX_BATCH_WINDOWS]))
            for i in range(0, len(spans), MAX_BATCH_WINDOWS)
        ]
    return object_array(clip.during(*each) for each in spans), np.concatenate(scores)


def _first_steps(step: Any) -> list[Any]:
    """Return the steps that are handed an estimator's input."""
    if isinstance(step, Pipeline):
        return _first_steps(step.steps[0][1])
    if isinstance(step, FeatureUnion):
        parts = [part for _, part in step.transformer_list if part != DROP]
        return [first for part in parts for first in _first_steps(part)]
    return [step]
