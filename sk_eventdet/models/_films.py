"""Films, and the windows that are laid over their shots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from ..media import VideoDecoder
from ..metrics import overlapping_pairs
from ..streams import Clip, FrameStream, Span, Workspace, column_cells, make_clips, run_jobs
from ._nesting import nested_estimators
from ._targets import Floats

# Windows closer than this many strides would be near copies.
SLACK_STRIDES = 0.5
# Shorter leftovers, between a cut and an ignored span say, hold no frame.
MIN_SHOT_SECONDS = 0.01
TIME_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Film:
    """A clip with its shots and its windows, each an (n, 2) array in order of time."""

    clip: Clip
    span: Span
    shots: Floats
    windows: Floats


def open_films(X: Any, classifier: Any) -> list[FrameStream]:
    """Check every file, within the limits of the classifier's own decoder if it has one."""
    if not len(clips := make_clips(X)):
        return []
    decoders = (step for step in nested_estimators(classifier) if isinstance(step, VideoDecoder))
    return column_cells(next(decoders, VideoDecoder()).transform(clips))


def segment(streams: Sequence[FrameStream], segmenter: Any) -> list[FrameStream]:
    """Tell the streams how to find their cuts. Without a segmenter, a film is one shot."""
    if segmenter is None or not streams:
        return list(streams)
    return column_cells(clone(segmenter).fit_transform(streams))


def find_shots(streams: Sequence[FrameStream], n_jobs: int | None) -> list[Floats]:
    """Return each film's shots, from one pass over all of it."""
    # The workspace swallows this pass's losses: scoring meets them again, and warns.
    muted = [replace(stream, clip=stream.clip.within(Workspace())) for stream in streams]
    return list(run_jobs(FrameStream.shots, muted, n_jobs, "Shots"))


def split_at(span: Span, cuts: Floats) -> Floats:
    """Return the shots into which some sorted cuts divide a span."""
    inner = cuts[(cuts > span[0] + MIN_SHOT_SECONDS) & (cuts < span[1] - MIN_SHOT_SECONDS)]
    return np.column_stack([[span[0], *inner], [*inner, span[1]]])


def trim_shots(shots: Floats, kept: Floats) -> Floats:
    """Return the parts of the shots that lie in the kept spans, in order of time."""
    rows, others = overlapping_pairs(shots, kept)
    starts = np.sort(np.maximum(shots[rows, 0], kept[others, 0]))
    ends = np.sort(np.minimum(shots[rows, 1], kept[others, 1]))
    return np.column_stack([starts, ends])[ends - starts >= MIN_SHOT_SECONDS]


def lay_windows(shots: Floats, length: float, stride: float) -> Floats:
    """Cover each shot with windows: one at each end, and those on the file's grid in between.

    So a window depends only on the cuts near it, wherever the reading of a film starts.
    """
    windows, slack = [np.empty((0, 2))], SLACK_STRIDES * stride
    for start, end in shots.tolist():
        if end - start <= length + slack:
            windows.append(np.array([[start, end]]))
        else:
            first, last = (start + slack) / stride, (end - length - slack) / stride
            grid = stride * np.arange(math.ceil(first), math.ceil(last))
            windows.append(np.array([start, *grid, end - length])[:, None] + (0, length))
    return np.vstack(windows).round(TIME_DECIMALS)
