"""Looking inside composite estimators."""

from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from ._named_branches import DROP


def nested_estimators(holder: Any) -> Iterator[Any]:
    """Yield an estimator and all those inside it, whether parameters or fitted attributes."""
    if isinstance(holder, BaseEstimator):
        yield holder
        holder = vars(holder)
    if isinstance(holder, Mapping | list | tuple):
        for item in holder.values() if isinstance(holder, Mapping) else holder:
            yield from nested_estimators(item)


def pipeline_steps(model: Any) -> list[Any]:
    """List a model's estimators in order, through nested Pipelines."""
    if isinstance(model, Pipeline):
        return [step for _, part in model.steps for step in pipeline_steps(part)]
    return [] if model in (None, "passthrough") else [model]


def fitted_steps(model: Any) -> list[Any]:
    """List them also through frozen wrappers and searches, which only a fitted model allows."""
    steps = []
    for step in pipeline_steps(model):
        if isinstance(step, FrozenEstimator):
            steps += fitted_steps(step.estimator)
        elif hasattr(step, "best_estimator_"):
            steps += fitted_steps(step.best_estimator_)
        else:
            steps.append(step)
    return steps


def sole_step(model: Any) -> Any:
    """Look through Pipelines that hold a single step."""
    steps = pipeline_steps(model)
    return steps[0] if len(steps) == 1 else model


def first_steps(model: Any) -> list[Any]:
    """Return the steps that are handed an estimator's input."""
    if isinstance(model, Pipeline):
        return first_steps(model.steps[0][1])
    if isinstance(model, FeatureUnion):
        parts = [part for _, part in model.transformer_list if part != DROP]
        return [first for part in parts for first in first_steps(part)]
    return [model]
