"""What a host may show of a model."""

import contextlib
from collections.abc import Iterator
from typing import Any

from .._core.reading.paths import values_by_path
from .._explanations.unused import unknown_paths
from .._models.base import Model
from .._reports.portraits import example_event, portrait
from .._reports.reasons import reasons_for
from .embeds import without_vectors

__all__ = ["example_event", "portrait", "reasons_for", "steady", "unknown_fields", "values_by_path"]


@contextlib.contextmanager
def steady(model: Model) -> Iterator[Model]:
    """The model as it is now, although other threads teach it or put another in its place."""
    view = object.__new__(type(model))
    view.__dict__.update(model.__dict__)
    with view._core.lock:
        yield view


def unknown_fields(model: Model, x: Any) -> list[str]:
    """The event's fields that the model has never met, as after a typing error."""
    with model._core.lock:
        return unknown_paths(model._core, without_vectors(x) if model._embed else x)
