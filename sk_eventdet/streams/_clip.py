"""One row of input: a video, or a part of one."""

import copy
import hashlib
import io
import math
import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from .._files import user_path
from .._public import public
from ._cache import Arrays, Cache
from ._keys import make_key
from ._shared import Memo
from ._upload import Upload
from ._workspace import Workspace

Box = tuple[int, int, int, int]

# Below this size, hashing a file again is as quick as looking its hash up.
SMALL_FILE_BYTES = 4_000_000
PER_PROCESS_PATHS = ("/dev/fd/", "/dev/stdin", "/proc/self/")

_recent_digests: Memo[str] = Memo(16_384)


@public
class Clip:
    """A video, or a span or region of one. Wherever a path is taken, a clip is too.

    Parameters
    ----------
    source : path, bytes or seekable binary file
        Nothing derived from bytes or a file object is written to disk.
    start, end : float, default=None
        The half-open span, in seconds from the file's first picture. By default all of it.
    region : (x, y, width, height), default=None
        The part of the picture to keep, in pixels from the top left as a player shows it.
    mask : (x, y, width, height) or a list of them, default=None
        Areas to hide from every step, such as a burned-in clock, in the same pixels.
    group : hashable, default=None
        The camera, animal or source that the footage comes from. Inner cross-validation keeps
        a group in one fold. By default each file is its own group.
    cache : bool, path or Cache, default=True
        Where to keep work on this clip: the default cache, nowhere, or another folder.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.Clip("cages.mp4", 60, 90, region=(0, 0, 320, 240), group="mouse 7")
    Clip('cages.mp4', start=60.0, end=90.0, region=(0, 0, 320, 240), group='mouse 7')
    """

    source: Path | bytes | Upload
    name: str
    start: float | None
    end: float | None
    region: Box | None
    mask: tuple[Box, ...]
    group: Hashable
    cache: Cache
    workspace: Workspace | None = None

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | BinaryIO,
        start: float | None = None,
        end: float | None = None,
        region: Sequence[int] | None = None,
        mask: Sequence[int] | Sequence[Sequence[int]] | None = None,
        group: Hashable = None,
        cache: bool | str | os.PathLike[str] | Cache = True,
    ) -> None:
        content, name = _resolve_source(source)
        if not cache or not isinstance(content, Path):
            cache = "off"
        masks: Any = () if mask is None else [mask] if len(mask) and np.ndim(mask[0]) == 0 else mask
        vars(self).update(
            source=content,
            name=name,
            **_checked_span(name, start, end),
            region=None if region is None else _checked_box(name, "region", region),
            mask=tuple(_checked_box(name, "mask", box) for box in masks),
            group=group,
            cache=cache if isinstance(cache, Cache) else Cache(None if cache is True else cache),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Clip cannot be changed. Make a new one to set {name}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Clip) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        given = (
            (name, getattr(self, name)) for name in ("start", "end", "region", "mask", "group")
        )
        details = "".join(f", {k}={v!r}" for k, v in given if v is not None and v != ())
        return f"Clip({self.name!r}{details})"

    def during(self, start: float | None, end: float | None) -> Self:
        """Return another span of the same file, with the same region, mask, group and cache."""
        return self._with(**_checked_span(self.name, start, end))

    def in_group(self, group: Hashable) -> Self:
        """Return the same footage as a member of another group."""
        return self._with(group=group)

    def without_cache(self) -> Self:
        """Return the same clip, with nothing read from or written to the cache."""
        return self._with(cache=Cache("off"))

    def within(self, workspace: Workspace | None) -> Self:
        """Return the same clip, sharing recent work with the other clips in a workspace."""
        return self._with(workspace=workspace)

    def open(self) -> BinaryIO:
        """Return the content as a new binary file, which the caller closes."""
        if isinstance(self.source, Path):
            return self.source.open("rb")
        return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open()

    def signature(self) -> tuple[Hashable, ...]:
        """Return a cheap value that changes when the content does."""
        if isinstance(self.source, Path):
            status = self.source.stat()
            # An overwrite can keep the size and the mtime, but not the ctime.
            times = status.st_mtime_ns, status.st_ctime_ns
            return str(self.source), status.st_ino, status.st_size, *times
        if isinstance(self.source, bytes):
            return len(self.source), hash(self.source)
        return (self.source.token,)

    def digest(self) -> str:
        """Return the hash of the file's content, which its copies share."""
        signature = self.signature()

        def compute() -> Arrays:
            file: Any = self.open()
            with file:
                return {"digest": np.array(hashlib.file_digest(file, "sha256").hexdigest())}

        def look_up() -> str:
            if isinstance(self.source, Path) and self.source.stat().st_size > SMALL_FILE_BYTES:
                return str(self.cache.fetch("digests", make_key(signature), compute)["digest"])
            return str(compute()["digest"])

        return _recent_digests.fetch(signature, look_up)

    def footage_key(self) -> str:
        """Return the key of the pictures and sound, whatever the span."""
        # Hashed with the cache off too, since a vocabulary's sample counts copies of a file as one.
        content = self.digest() if isinstance(self.source, Path) else self.signature()
        # Rows with one key share their blocks, and one that opts out must share none on disk.
        return make_key(content, self.region, self.mask, self.cache.path is None)

    def _is_portable(self) -> bool:
        """Tell whether another process could read this clip at no greater cost."""
        if not isinstance(self.source, Path) or str(self.source).startswith(PER_PROCESS_PATHS):
            return False
        shared = self.workspace
        return not shared or (not shared.player and (shared.reads_once or bool(self.cache.path)))

    def _identity(self) -> tuple[Hashable, ...]:
        return self.source, self.start, self.end, self.region, self.mask, self.group

    def _with(self, **changes: object) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


def _resolve_source(source: Any) -> tuple[Path | bytes | Upload, str]:
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        return user_path(name).absolute(), name
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), f"<{len(source)} bytes>"
    if hasattr(source, "read") and hasattr(source, "seekable"):
        given = getattr(source, "name", None)
        return Upload(source), given if isinstance(given, str) else "<file object>"
    raise TypeError(
        f"A video must be a path, a Clip, bytes or a seekable file, got {source!r:.60} "
        f"({type(source).__name__})."
    )


def _checked_span(name: str, start: float | None, end: float | None) -> dict[str, float | None]:
    first, last = (None if edge is None else float(edge) for edge in (start, end))
    if not 0 <= (first or 0) < (math.inf if last is None else last):
        raise ValueError(f"{name}: a span needs 0 <= start < end, got {start} to {end} s.")
    return {"start": first, "end": last}


def _checked_box(name: str, role: str, box: Any) -> Box:
    values = np.asarray(box)
    is_numbers = values.shape == (4,) and values.dtype.kind in "iuf" and np.isfinite(values).all()
    if not is_numbers or values.min() < 0 or values[2:].min() < 2:
        raise ValueError(
            f"{name}: a {role} is (x, y, width, height) in pixels, at least 2 wide and high, "
            f"got {box!r}."
        )
    x, y, width, height = (round(value) for value in values.tolist())
    return x, y, width, height
