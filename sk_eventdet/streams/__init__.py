"""Lazy recipes that flow between steps, the blocks that they are read in, and the cache."""

from ._blocks import BLOCK_SECONDS, block_numbers, block_span, cached_block
from ._cache import Arrays, Cache, CacheInfo
from ._clip import Box, Clip
from ._columns import clip_groups, column_cells, make_clips, object_array
from ._descriptors import DescriptorChunk, DescriptorStream, Parts, concatenate
from ._extractors import BlockExtractor, FrameExtractor
from ._keys import Operation, array_key, code_key, make_key
from ._loss import DamagedMediaWarning, gathering_losses, report_loss
from ._media import AudioStream, FrameStream
from ._membership import group_descriptors, merge_spans, spans_within
from ._parallel import count_workers, is_watched, progress, run_jobs
from ._player import Player
from ._processes import can_travel
from ._reading import (
    TIME_TOLERANCE,
    AudioChunk,
    FrameChunk,
    FrameRequest,
    MediaInfo,
    Picture,
    Span,
)
from ._shared import Memo
from ._steps import Step, StreamStep
from ._workspace import Workspace

__all__ = [
    "BLOCK_SECONDS",
    "TIME_TOLERANCE",
    "Arrays",
    "AudioChunk",
    "AudioStream",
    "BlockExtractor",
    "Box",
    "Cache",
    "CacheInfo",
    "Clip",
    "DamagedMediaWarning",
    "DescriptorChunk",
    "DescriptorStream",
    "FrameChunk",
    "FrameExtractor",
    "FrameRequest",
    "FrameStream",
    "MediaInfo",
    "Memo",
    "Operation",
    "Parts",
    "Picture",
    "Player",
    "Span",
    "Step",
    "StreamStep",
    "Workspace",
    "array_key",
    "block_numbers",
    "block_span",
    "cached_block",
    "can_travel",
    "clip_groups",
    "code_key",
    "column_cells",
    "concatenate",
    "count_workers",
    "gathering_losses",
    "group_descriptors",
    "is_watched",
    "make_clips",
    "make_key",
    "merge_spans",
    "object_array",
    "progress",
    "report_loss",
    "run_jobs",
    "spans_within",
]
