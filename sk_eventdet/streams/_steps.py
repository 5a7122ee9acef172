"""Base classes for the steps that take streams."""

import copy
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from ._clip import Clip
from ._columns import column_cells, make_clips, object_array
from ._keys import Operation, code_key, make_key

Function = TypeVar("Function")

DESCRIPTOR_STEPS = "DenseTrajectories, DenseSIFT or KeypointSIFT"
# What to do, by what a step takes and what it received.
ADVICE = {
    ("frames", "videos"): "Put VideoDecoder before it.",
    ("frames", "sound"): "Put VideoDecoder before it, in place of AudioDecoder.",
    ("sound", "videos"): "Put AudioDecoder before it.",
    ("sound", "frames"): "Put AudioDecoder before it, in place of VideoDecoder.",
    ("descriptors", "videos"): f"Put VideoDecoder and {DESCRIPTOR_STEPS} before it.",
    ("descriptors", "frames"): f"Put {DESCRIPTOR_STEPS} before it.",
    ("descriptors", "sound"): "Put MFCC before it.",
    ("descriptors", "numbers"): "Put it before the encoder, or use DescriptorStream.from_arrays.",
}


class Step(TransformerMixin, BaseEstimator):
    """A transformer whose input is one column of videos or of one kind of stream."""

    _takes: ClassVar[type] = Clip
    _is_light: ClassVar[bool] = True  # Whether each worker process can afford a copy of it.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _rows(self, X: Any) -> list[Any]:
        """Return the cells of the input, or say which step is missing."""
        takes = getattr(self._takes, "content", "videos")
        is_numeric = getattr(getattr(X, "dtype", None), "kind", "O") in "biuf"
        cells = [0.0] if is_numeric else column_cells(X)
        for cell in cells:
            received = getattr(type(cell), "content", "numbers" if is_numeric else "videos")
            if received != takes:
                advice = ADVICE.get((takes, received), "Move it earlier in the pipeline.")
                name = type(self).__name__
                raise TypeError(f"{name} takes {takes} but received {received}. {advice}")
        return list(make_clips(cells)) if self._takes is Clip else cells

    def _parameter_key(self) -> str:
        """Return the key of this step's code and of the parameters that decide its values."""
        parameters = {name: value for name, value in self.get_params().items() if name != "n_jobs"}
        subpackage = type(self)._subpackage
        return make_key(type(self).__qualname__, parameters, code_key(subpackage))

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        package, _, path = cls.__module__.partition(".")
        if package == "sk_eventdet":  # Read now, before `public` changes it.
            cls._subpackage = path.partition(".")[0]


class StreamStep(Step):
    """A step that turns each row into a lazy recipe. Subclasses write ``_transform_stream``."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the kind of input. There is nothing to learn."""
        self._check_parameters()
        self._rows(X)
        return self

    def transform(self, X: Any) -> NDArray[np.object_]:
        """Return an (n, 1) array of streams. Nothing is decoded until an encoder reads them."""
        self._check_parameters()
        rows = self._rows(X)
        self._check_rows(rows)
        # Recipes keep a copy, so that a later set_params or fit cannot change them.
        frozen = copy.copy(self)
        frozen._key = self._parameter_key()
        return object_array(frozen._transform_stream(row) for row in rows)[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the name of the one column."""
        return object_array([type(self).__name__.lower()])

    def _transform_one(self, cell: Any) -> Any:
        """Return the stream of one cell, whatever container ``set_output`` has asked for."""
        return column_cells(self.transform([cell]))[0]

    def _check_parameters(self) -> None:
        """Raise if a parameter is out of range."""

    def _check_rows(self, rows: list[Any]) -> None:
        """Raise if any row cannot be used, before work starts on the first."""

    def _transform_stream(self, stream: Any) -> Any:
        raise NotImplementedError

    def _operation(self, method: Function) -> Operation[Function]:
        """Wrap a method for a recipe. Call it from ``_transform_stream``."""
        return Operation(self._key, method)
