"""Scores for events and intervals, and the interval logic that they share with detectors."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
