"""Temporary files and folders that even a stopped command removes."""

import multiprocessing
import shutil
import sys
import tempfile
import threading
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


def discard_unfinished() -> None:
    """End the workers and delete unfinished files, before an exit that unwinds nothing."""
    sys.addaudithook(_hold_writers)
    for worker in multiprocessing.active_children():
        worker.terminate()
    for file in psutil.Process().open_files():
        _discard_if_draft(file.path)
    for folder in list(_in_use):
        shutil.rmtree(folder, ignore_errors=True)


def _hold_writers(event: str, arguments: tuple[object, ...]) -> None:
    """Halt any other thread at its next file, or it would make new ones during the clean-up."""
    if event in ("open", "os.mkdir") and threading.current_thread() is not threading.main_thread():
        _discard_if_draft(str(arguments[0]))
        threading.Event().wait()


def _discard_if_draft(name: str) -> None:
    if Path(name).name.startswith(DRAFT_PREFIX):
        Path(name).unlink(missing_ok=True)
