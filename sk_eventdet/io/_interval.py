"""What every annotation reader is given and what it yields."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ._source import Source

DEFAULT_LABEL = "event"


@dataclass(frozen=True)
class Options:
    """The user's choices, as ``read_annotations`` documents them."""

    frame_rate: float | None
    unit: str | None
    label: str | None
    columns: Mapping[str, str]
    decimal: str | None
    sheet: str | None


@dataclass(frozen=True)
class AnnotationFile:
    """A file to read, and the video that it describes if its content names none."""

    source: Source
    video: str
    options: Options


class Interval(NamedTuple):
    """One event in seconds or, without times, the statement that a video has none."""

    row: int | str | None
    video: str
    start: float = math.nan
    end: float = math.nan
    label: str = ""
    details: Mapping[str, str | float] = {}

    @property
    def is_event(self) -> bool:
        return not math.isnan(self.start)
