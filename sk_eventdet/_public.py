"""Stable import paths for the classes that end up in pickles and model files."""

from typing import TypeVar

Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Record a class as ``sk_eventdet.<name>``, so that saved models outlive file moves."""
    cls.__module__ = "sk_eventdet"
    return cls
