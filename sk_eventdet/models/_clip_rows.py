"""What a fusion does for rows that are clips: it checks them, shares their work, and scans them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import FeatureUnion, Pipeline

from ..media import AudioDecoder, VideoDecoder
from ..shots import FrameSampler
from ..streams import Clip, FrameExtractor, Workspace, can_travel, object_array, report_loss
from ._films import lay_windows, nested_estimators
from ._named_branches import DROP
from ._targets import Floats
from ._window_scores import MAX_BATCH_WINDOWS

Clips = NDArray[np.object_]

# A row is scanned if it is longer than this many windows.
MAX_WHOLE_WINDOWS = 3
# Each inner fold reads the descriptors again. Up to this many bytes of them wait in memory.
TRAINING_WORKSPACE_BYTES = 512_000_000
# Without a cache, descriptors wait for their branch in a workspace, which holds about this much.
MAX_UNCACHED_SECONDS = 100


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


def training_rows(clips: Clips, spans: Floats, branches: Any) -> AbstractContextManager[Clips]:
    """Share the clips' work among the branches and the inner folds."""
    riders = find_riders(branches, clips, np.diff(spans).sum())
    return sharing_work(clips, Workspace(riders=riders, max_bytes=TRAINING_WORKSPACE_BYTES))


def find_riders(model: Any, clips: Iterable[Clip], seconds: float) -> list[tuple[Any, Any]]:
    """Return the sampler and extractor of each branch that can use the decode of another."""
    if seconds > MAX_UNCACHED_SECONDS and not all(clip.cache.path for clip in clips):
        return []
    pipelines = (each for each in nested_estimators(model) if isinstance(each, Pipeline))
    pairs = (pair for each in pipelines for pair in pairwise(step for _, step in each.steps))
    return [
        (sampler, extractor)
        for sampler, extractor in pairs
        if isinstance(sampler, FrameSampler)
        and isinstance(extractor, FrameExtractor)
        and can_travel([], [sampler, extractor])
    ]


def scan_clip(
    clip: Clip, span: Floats, window: float, score: Callable[[Clips], Floats], branches: Any
) -> tuple[Clips, Floats]:
    """Return a clip's windows, which overlap by half, and the scores of each."""
    spans = lay_windows(span[None], window, window / 2).tolist()
    riders = find_riders(branches, [clip], min(np.ptp(span), window * MAX_BATCH_WINDOWS / 2))
    with sharing_work(object_array([clip]), Workspace(keep_rows=False, riders=riders)) as (shared,):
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
