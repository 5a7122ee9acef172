"""What a model file may name, beyond the arrays and estimators that skops trusts itself."""

from functools import cache
from typing import Any

from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator

import sk_eventdet

from ..metrics import EventScorer

# Plain holders of data that fitted searches, calibrators and column selectors contain.
HELPERS = {
    "builtins.range",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._search_successive_halving.HalvingGridSearchCV",
    "sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV",
    "sklearn.model_selection._split._CVIterableWrapper",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
}


def is_trusted(full_name: str) -> bool:
    """Tell whether a dotted name is one of our estimators, a splitter, a metric or a helper."""
    module, _, name = full_name.rpartition(".")
    if module == "sk_eventdet" and name in dir(sk_eventdet):
        found = getattr(sk_eventdet, name)
        return isinstance(found, type) and issubclass(found, BaseEstimator)
    return full_name in HELPERS or full_name in _search_parts()


@cache
def _search_parts() -> set[str]:
    parts: list[Any] = [EventScorer]
    parts += [
        part
        for part in vars(model_selection).values()
        if isinstance(part, type) and hasattr(part, "get_n_splits")
    ]
    parts += [getattr(metrics, name) for name in metrics.__all__ if _is_metric(name)]
    return {f"{part.__module__}.{part.__name__}" for part in parts}


def _is_metric(name: str) -> bool:
    return name.endswith(("_score", "_loss", "_error", "_corrcoef"))
