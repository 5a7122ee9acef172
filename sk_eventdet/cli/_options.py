"""The options that several commands share. Nothing here is slow to import."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from .._files import user_path

DEFAULT_FOLDS = 4


class System(StrEnum):
    RECOMMENDED = "recommended"
    NIKON = "nikon"
    MICTJU_1 = "mictju-1"
    MICTJU_2 = "mictju-2"
    MICTJU_3 = "mictju-3"
    MICTJU_4 = "mictju-4"
    MICTJU_5 = "mictju-5"


class ShotMethod(StrEnum):
    RECOMMENDED = "recommended"
    HISTOGRAM = "histogram"
    SPACE_TIME = "space-time"


class CacheAction(StrEnum):
    INFO = "info"
    CLEAR = "clear"


@dataclass(frozen=True)
class Source:
    """Where labelled videos are, and the parameters for reading their annotations."""

    data: Path
    annotations: Path | None
    group_by_folder: bool
    reading: dict[str, object]


def describe_source(
    data: Path,
    annotations: Path | None = None,
    group_by_folder: bool = False,
    column: list[str] | None = None,
    **reading: object,
) -> Source:
    """Gather the options that were given."""
    if column:
        if wrong := [pair for pair in column if "=" not in pair]:
            raise BadParameter(f"--column takes NAME=HEADER, as in start=Anfang, got {wrong[0]!r}.")
        reading["columns"] = dict(pair.split("=", 1) for pair in column)
    given = {name: value for name, value in reading.items() if value is not None}
    if annotations is None and (idle := given.keys() - {"frame_rate", "decimal"}):
        raise BadParameter(f"--{min(idle).removesuffix('s')} applies only with --annotations.")
    return Source(data, annotations, group_by_folder, given)


def choose_background(names: list[str] | None, none: bool = False) -> list[str] | str | None:
    """Return the library's ``background`` parameter."""
    if names and none:
        raise BadParameter("--background and --no-background exclude each other.")
    return None if none else names or "auto"


def file_option(*names: str, help: str, metavar: str = "FILE") -> Any:
    """Declare an option that names a file or a folder."""
    return Option(*names, parser=user_path, metavar=metavar, help=help)


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:  # Typer's own ranges let NaN through.
        raise BadParameter(f"expected a number from 0 to 1, got {value}.")
    return value


Data = Annotated[
    Path,
    Argument(
        callback=user_path,
        metavar="DATA",
        help="A folder with a subfolder of clips per label; a manifest with the columns path and "
        "label, and optionally group and region; or, with --annotations, a folder of videos.",
    ),
]
Model = Annotated[
    Path, Argument(callback=user_path, metavar="MODEL", help="A model file, as train writes it.")
]
Videos = Annotated[list[Path], Argument(metavar="VIDEO", help="Videos, or folders of them.")]

Table = Annotated[
    Path | None,
    file_option(
        "--output",
        "-o",
        help="A .csv, .json, .vtt, .srt, .edl, .etf or .txt (Audacity) file, or an existing "
        "folder for one file per video. By default the table goes to stdout.",
    ),
]
TableFormat = Annotated[
    str | None,
    Option("--format", help="csv, json, vtt, srt, edl, etf or audacity, where no extension says."),
]
Report = Annotated[Path | None, file_option(help="Also write a report, as one .html page.")]
Threshold = Annotated[
    float | None,
    Option(callback=_share, help="The least score of an event, 0 to 1. By default the model's."),
]
Iou = Annotated[float, Option(callback=_share, help="The overlap in time that makes a hit.")]
MinPrecision = Annotated[
    float | None,
    Option(callback=_share, help="With --annotations, set the threshold to reach this precision."),
]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="The cores to use. By default all.")
]
Background = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL",
        help="The label of clips in which nothing happens; repeat it for several. Names such as "
        "normal, other, or nofight beside fight are recognised without it.",
    ),
]

Annotations = Annotated[
    Path | None,
    file_option(help="A file or folder of annotations, which say when the events happen."),
]
Unlisted = Annotated[
    str | None,
    Option(help="What a video without annotations is: error (the default), negative or skip."),
]
AnnotationFormat = Annotated[
    str | None, Option("--format", help="The annotations' format, if it is not recognised.")
]
Column = Annotated[
    list[str] | None,
    Option(metavar="NAME=HEADER", help="A column that is not recognised, as in start=Anfang."),
]
Unit = Annotated[
    str | None, Option(help="The unit of plain numbers: seconds, milliseconds, minutes or frames.")
]
FrameRate = Annotated[
    float | None, Option(help="Frames a second, for times that are frame numbers or timecodes.")
]
Label = Annotated[str | None, Option(help="The label of annotated events that have none.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, if 1,250 leaves it in doubt.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook, if several hold annotations.")]
