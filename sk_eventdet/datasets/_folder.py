"""Clips sorted into a folder per label."""

import os
import unicodedata
import warnings

import numpy as np
from numpy.typing import NDArray

from .._files import user_path
from ..io import list_videos

SPLIT_NAMES = frozenset({"train", "training", "val", "valid", "validation", "test", "testing"})


def load_clip_folder(
    folder: str | os.PathLike[str],
) -> tuple[NDArray[np.object_], NDArray[np.str_]]:
    """List the clips in ``folder/<label>/``, at any depth, with their labels.

    Video and sound files are recognised by their extension, in any letter case, and none is
    opened. Hidden files, sidecar files and folders without clips are skipped. Clips that lie in
    ``folder`` itself have no label, and are skipped with a warning.

    Parameters
    ----------
    folder : path-like
        The folder that holds a subfolder per label.

    Returns
    -------
    videos : ndarray of shape (n_clips,)
        Paths as strings, in sorted order.
    labels : ndarray of shape (n_clips,)
        The name of the subfolder that each clip is under.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sk_eventdet.datasets import make_event_videos
    >>> with TemporaryDirectory() as folder:
    ...     _ = make_event_videos(folder, n_clips=1, n_films=0)
    ...     videos, labels = load_clip_folder(f"{folder}/clips")
    >>> labels.tolist()
    ['calm', 'fight']
    """
    root = user_path(folder)
    paths = list_videos(root)
    loose = [path for path in paths if path.parent == root]
    clips = [path for path in paths if path.parent != root]
    if not clips:
        found = "clips but no subfolder with any" if loose else "no video or sound files"
        raise ValueError(
            f"{root} holds {found}. Put each clip in a subfolder named for its label, such as "
            f"{root / 'fight' / 'a.mp4'}."
        )
    if loose:
        warnings.warn(
            f"{root}: skipped {len(loose)} of {len(paths)} clips, such as {loose[0].name}, because "
            "they are not in a subfolder and so have no label.",
            stacklevel=2,
        )
    # macOS stores accents apart from their letters, so the label would not equal a typed one.
    labels = [unicodedata.normalize("NFC", path.relative_to(root).parts[0]) for path in clips]
    if len(names := set(labels)) > 1 and {name.casefold() for name in names} <= SPLIT_NAMES:
        raise ValueError(
            f"{root} holds the splits {sorted(names)} where labels should be. Load one split, "
            f"such as {root / max(names)}."
        )
    return np.array([str(path) for path in clips], dtype=object), np.array(labels)
