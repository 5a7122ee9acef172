"""Finding the file that a name in the annotations stands for."""

import difflib
import unicodedata
from collections import defaultdict
from pathlib import Path

import pandas as pd

from ._errors import AnnotationError, first_few, quoted
from ._folder import MEDIA_SUFFIXES

Parts = tuple[str, ...]


def match_names(names: pd.Series, videos: list[Path], folder: Path) -> pd.Series:
    """Replace each name by the position in ``videos`` of the one file that it fits."""
    paths = [video.relative_to(folder).as_posix() for video in videos]
    index = _PathIndex(paths)
    matches: dict[str, int] = {}
    claims: dict[int, str] = {}
    faults: list[str] = []
    for place, name in names.drop_duplicates().items():
        best = index.best_fits(name)
        if not best:
            close = difflib.get_close_matches(name[-200:], paths, 1) if not faults else []
            hint = f" Is it {close[0]!r}?" if close else ""
            faults.append(f"{place}: there is no video {quoted(name)} in {folder}.{hint}")
        elif len(best) > 1:
            options = first_few([paths[number] for number in best])
            faults.append(f"{place}: {quoted(name)} could be any of {options}. Give its path.")
        elif not _end_alike(name, other := claims.setdefault(best[0], name)):
            faults.append(
                f"{place}: {quoted(name)} and {quoted(other)} both fit only {paths[best[0]]}. "
                "If they are one video, give them one name."
            )
        else:
            matches[name] = best[0]
    if faults:
        raise AnnotationError(first_few(faults, "\n"))
    return names.map(matches)


class _PathIndex:
    """Paths by every ending, since thousands of folders may each hold a ``cam.mp4``."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._whole: dict[Parts, list[int]] = defaultdict(list)
        self._endings: dict[Parts, list[int]] = defaultdict(list)
        for number, path in enumerate(paths):
            parts, _ = _split_name(path)
            self._whole[parts].append(number)
            for first in range(1, len(parts)):
                self._endings[parts[first:]].append(number)

    def best_fits(self, name: str) -> list[int]:
        """Look for the name itself, then a path that ends in it, then one that it ends in."""
        parts, extension = _split_name(name)
        shorter = (self._whole.get(parts[first:]) for first in range(1, len(parts)))
        fits = self._whole.get(parts) or self._endings.get(parts) or next(filter(None, shorter), [])
        return (
            [number for number in fits if self._paths[number] == name]
            or [number for number in fits if _split_name(self._paths[number])[1] == extension]
            or fits
        )


def _split_name(name: str) -> tuple[Parts, str]:
    """Return a name's folders and stem, and its media extension, all in one letter case."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    stem, dot, extension = plain.rpartition(".")
    if dot + extension not in MEDIA_SUFFIXES:
        stem, extension = plain, ""
    parts = tuple(part for part in stem.split("/") if part not in ("", ".", ".."))
    return parts or ("",), extension


def _end_alike(name: str, other: str) -> bool:
    """Tell whether the longer of two paths ends in the shorter."""
    first, second = _split_name(name)[0], _split_name(other)[0]
    return first[-len(second) :] == second[-len(first) :]
