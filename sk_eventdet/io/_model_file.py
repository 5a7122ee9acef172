"""Model files: a skops archive with a format number, which loads without running its code."""

import copy
import io
import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import skops.io
from sklearn.base import BaseEstimator

from .._files import user_path, written_whole
from ._trusted_types import is_trusted

FORMAT = 1
# A member of its own, so that the format is known before anything else is interpreted.
HEADER = "sk_eventdet.json"
ZIP_START, PICKLE_START = b"PK\x03\x04", b"\x80"


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a compressed file that :func:`load_model` reads without running code.

    Parameters
    ----------
    model : estimator
        Any composition of this package's and scikit-learn's estimators, fitted searches included.
        A randomised search is saved with the candidates it tried in place of SciPy distributions.
    path : str or Path
        By convention it ends in ``.skops``. It is written whole or not at all.

    Raises
    ------
    TypeError
        If the model holds something that could not be loaded back, such as your own function.

    Examples
    --------
    >>> import tempfile
    >>> from sk_eventdet import LinearSVM
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(LinearSVM(C=10), f"{folder}/model.skops")
    ...     load_model(f"{folder}/model.skops")
    LinearSVM(C=10)
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save_model takes an estimator, then a path, got {type(model).__name__}.")
    try:
        content = skops.io.dumps(_without_distributions(model), compression=ZIP_DEFLATED)
        with ZipFile(io.BytesIO(content)) as archive:
            json.loads(archive.read("schema.json"), object_hook=_refuse_boolean_keys)
        _construct(content)
    except Exception as error:  # skops passes on whatever an unsupported object raises.
        raise TypeError(
            f"This model could not be loaded back, so it was not saved: {error}. Replace that "
            "part, or use pickle if the file will only go to people who trust you."
        ) from error

    with written_whole(path) as draft:
        draft.write_bytes(content)
        with ZipFile(draft, "a") as archive:
            header = {"format": FORMAT, "written_by": version("sk-eventdet")}
            archive.writestr(HEADER, json.dumps(header))


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model that :func:`save_model` wrote.

    Only this package's estimators, scikit-learn's, and a short list of their helpers are built.

    Raises
    ------
    ValueError
        If the file is no model, a pickle, damaged, of a newer format, or names any other type.
    """
    path = user_path(path)
    _check_header(path)
    try:
        return _construct(path.read_bytes())
    except Exception as error:  # Damage can surface as any error of zipfile, NumPy or skops.
        raise ValueError(f"{path} cannot be loaded: {error}.") from error


def _check_header(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(len(ZIP_START))
    if start.startswith(PICKLE_START):
        raise ValueError(
            f"{path} is a pickle, which can run any code as it loads. If you trust it, read it "
            "with joblib.load and write it again with save_model."
        )
    not_a_model = f"{path} is not a model file. Expected a file written by save_model."
    if start != ZIP_START:
        raise ValueError(not_a_model)
    try:
        with ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER))
        is_newer = header["format"] > FORMAT
    except (KeyError, TypeError) as error:
        raise ValueError(not_a_model) from error
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError) as error:
        raise ValueError(f"{path} is truncated or damaged. Copy or save it again.") from error
    if is_newer:
        raise ValueError(
            f"{path} has the newer model format {header['format']}, and this version reads up to "
            f"{FORMAT}. Upgrade sk-eventdet to {header.get('written_by', 'the latest version')}."
        )


def _construct(content: bytes) -> BaseEstimator:
    names = skops.io.get_untrusted_types(data=content)
    if refused := [name for name in names if not is_trusted(name)]:
        raise TypeError(f"it holds types that are not trusted: {', '.join(refused)}")
    model = skops.io.loads(content, trusted=names)
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"it holds a {type(model).__name__}, not an estimator")
    return model


def _without_distributions(model: Any) -> Any:
    """Swap a search's distributions for its draws: SciPy runs stored source to restore them."""
    spaces = getattr(model, "param_distributions", [])
    spaces = [spaces] if isinstance(spaces, dict) else spaces
    draws_at_random = any(hasattr(values, "rvs") for space in spaces for values in space.values())
    if draws_at_random and hasattr(model, "cv_results_"):
        model = copy.copy(model)
        model.param_distributions = [
            {name: [value] for name, value in drawn.items()}
            for drawn in model.cv_results_["params"]
        ]
    return model


def _refuse_boolean_keys(node: dict[str, Any]) -> dict[str, Any]:
    """Catch the one thing that skops changes without a word: it reads the key False as True."""
    if node.get("__loader__") == "DictNode" and "false" in node["content"]:
        key_types = {key_type["__class__"] for key_type in node["key_types"]["content"]}
        if "bool" in key_types:
            raise TypeError("a dict, such as class_weight, has the key False where 0 is needed")
    return node
