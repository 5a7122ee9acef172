"""Temporary files and folders that even a stopped command removes."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from .._files import DRAFT_PREFIX

_in_use: set[Path] = set()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty folder, and delete it afterwards."""
    with tempfile.TemporaryDirectory(prefix="sk-eventdet-") as name:
        _in_use.add(folder := Path(name))
        try:
            yield folder
        finally:
            _in_use.remove(folder)


def discard_scratch() -> None:
    """Delete the folders in use, before an exit that unwinds nothing."""
    for folder in list(_in_use):
        shutil.rmtree(folder, ignore_errors=True)


def discard_drafts() -> None:
    """Delete the files that this process is part of the way through writing."""
    for file in psutil.Process().open_files():
        if (path := Path(file.path)).name.startswith(DRAFT_PREFIX):
            path.unlink(missing_ok=True)
