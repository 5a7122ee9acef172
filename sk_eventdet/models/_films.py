"""Films, and the windows that are laid over their shots."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..media import VideoDecoder
from ..metrics import overlapping_pairs
from ..streams import Clip, FrameStream, Span, Workspace, make_clips, run_jobs
from ._targets import Floats, Rows

# A shot this much longer than a window, in strides, is still scored in one piece.
SLACK_STRIDES = 0.5
# Shorter leftovers, between a cut and an ignored span say, hold no frame.
MIN_SHOT_SECONDS = 0.01


@dataclass(frozen=True, eq=False)
class Film:
    """A clip with the (n, 2) windows to score, in order of time, and the shot of each."""

    clip: Clip
    span: Span
    shots: Floats
    windows: Floats
    shot_numbers: Rows


def open_films(X: Any, classifier: Any) -> list[FrameStream]:
    """Check every file, within the limits of the classifier's own decoder if it has one."""
    if not len(clips := make_clips(X)):
        return []
    decoders = (step for step in nested_estimators(classifier) if isinstance(step, VideoDecoder))
    return list(next(decoders, VideoDecoder()).transform(clips)[:, 0])


def find_shots(streams: Sequence[FrameStream], segmenter: Any, n_jobs: int | None) -> list[Floats]:
    """Return each film's shots. Without a segmenter, a film is one shot."""
    if segmenter is not None and streams:
        segmenter = clone(segmenter)
        if len(streams) == 1 and segmenter.get_params().get("n_jobs", 0) is None:
            segmenter.set_params(n_jobs=n_jobs)
        # The workspace swallows this pass's losses: scoring meets them again, and warns.
        quiet = [FrameStream(each.clip.within(Workspace()), each.reader) for each in streams]
        streams = list(segmenter.fit_transform(quiet)[:, 0])
    return list(run_jobs(FrameStream.shots, streams, n_jobs, "Shots"))


def trim_shots(shots: Floats, kept: Floats) -> Floats:
    """Return the parts of the shots that lie in the kept spans, in order of time."""
    rows, others = overlapping_pairs(shots, kept)
    starts = np.sort(np.maximum(shots[rows, 0], kept[others, 0]))
    ends = np.sort(np.minimum(shots[rows, 1], kept[others, 1]))
    return np.column_stack([starts, ends])[ends - starts >= MIN_SHOT_SECONDS]


def lay_windows(stream: FrameStream, shots: Floats, length: float, stride: float) -> Film:
    """Cover each shot with windows from its start on. The last one ends where the shot does."""
    windows, numbers = [np.empty((0, 2))], [np.empty(0, np.intp)]
    for number, (start, end) in enumerate(shots.tolist()):
        n_strides = math.ceil((end - start - length) / stride - SLACK_STRIDES)
        spans = np.array([[start, end]])
        if n_strides > 0:
            starts = np.append(start + stride * np.arange(n_strides), end - length)
            spans = np.column_stack([starts, starts + length])
        windows.append(spans)
        numbers.append(np.full(len(spans), number))
    return Film(stream.clip, stream.span, shots, np.vstack(windows), np.concatenate(numbers))


def nested_estimators(holder: Any) -> Iterator[Any]:
    """Yield an estimator and all those inside it, whether parameters or fitted attributes."""
    if isinstance(holder, BaseEstimator):
        yield holder
        holder = vars(holder)
    if isinstance(holder, Mapping | list | tuple):
        for item in holder.values() if isinstance(holder, Mapping) else holder:
            yield from nested_estimators(item)
