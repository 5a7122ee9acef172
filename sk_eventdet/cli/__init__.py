"""The ``sk-eventdet`` command."""

from ._process import main

__all__ = ["main"]
