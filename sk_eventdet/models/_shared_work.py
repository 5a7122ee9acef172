"""Letting the branches of a model share the files, decodes and descriptors of their clips."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from ..media import AudioDecoder, VideoDecoder
from ..shots import FrameSampler
from ..streams import (
    Clip,
    FrameExtractor,
    Workspace,
    can_travel,
    column_cells,
    object_array,
    report_loss,
)
from ._nesting import first_steps, nested_estimators
from ._targets import Floats

Clips = NDArray[np.object_]

# Each inner fold reads the descriptors again. Up to this many bytes of them wait in memory.
TRAINING_WORKSPACE_BYTES = 512_000_000
# Without a cache, descriptors wait for their branch in a workspace, which holds about this much.
MAX_UNCACHED_SECONDS = 100


class OpenRows(NamedTuple):
    """Clips whose files have been checked, and their (n, 2) spans."""

    clips: Clips
    spans: Floats


def open_rows(X: Any, branches: Iterable[Any]) -> OpenRows | None:
    """Return None unless all branches start with a decoder: other steps may not take a Clip."""
    decoders = [step for branch in branches for step in first_steps(branch)]
    if not len(X) or not all(isinstance(step, VideoDecoder | AudioDecoder) for step in decoders):
        return None
    for decoder in {repr(each): each for each in decoders}.values():
        streams = column_cells(decoder.transform(X))
    return OpenRows(object_array(s.clip for s in streams), np.array([s.span for s in streams]))


@contextmanager
def sharing_work(clips: Clips, workspace: Workspace) -> Iterator[Clips]:
    """Put the clips that have no workspace in this one, and then warn once per damaged file."""
    yield object_array(clip if clip.workspace else clip.within(workspace) for clip in clips)
    for name, clip in {clip.name: clip for clip in clips}.items():
        report_loss(clip.within(None), workspace.lost.get(name, []))


def training_rows(rows: OpenRows, branches: Any) -> AbstractContextManager[Clips]:
    """Share the clips' work among the branches and the inner folds."""
    riders = find_riders(branches, rows.clips, np.diff(rows.spans).sum())
    return sharing_work(rows.clips, Workspace(riders=riders, max_bytes=TRAINING_WORKSPACE_BYTES))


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
