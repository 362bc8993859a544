"""The `Embed` that a host's model holds. It is saved, copied and loaded with that model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.settings import VECTOR_SUFFIX
from .._models.base import Model
from .._models.embed import Embed

__all__ = [
    "add_vectors",
    "embed_of",
    "embedded_paths",
    "set_embed",
    "text_size",
    "vectors_in",
    "with_vectors",
    "without_vectors",
]


def embed_of(model: Model) -> Embed | None:
    return model._embed


def embedded_paths(model: Model) -> list[str]:
    return model._embed._saved.fields if model._embed else []


def set_embed(model: Model, like: Embed | None, paths: Sequence[str] | None, source: str | None) -> None:
    """With its encoder open. What is not named is as in `like`. Raises `ValueError` or `ImportError`."""
    Embed._require_reader(model)  # before any download
    if like is not None:
        like._open(source)
    if like is None or (paths and {*([paths] if isinstance(paths, str) else paths)} != {*like._saved.fields}):
        source = source or (like._saved.model if like else None)
        like = Embed(paths or [], *([source] if source else []))
    like._attach(model)


def add_vectors(embed: Embed, events: Sequence[dict[Any, Any]]) -> None:
    """In place, and in one batch. Those that `with_vectors` has been given are not encoded again."""
    embed._add_to([event for event in events if not vectors_in(event)])


def text_size(embed: Embed, features: dict[Any, Any]) -> int:
    return sum(len(text) for _, text in embed._texts_in(features))


def _is_added(name: Any, value: Any) -> bool:
    return type(value) is np.ndarray and type(name) is str and name.endswith(VECTOR_SUFFIX)


def vectors_in(features: dict[Any, Any]) -> dict[str, bytes]:
    """Those that were added, in a form to keep."""
    return {name: value.astype("<f4").tobytes() for name, value in features.items() if _is_added(name, value)}


def with_vectors(features: dict[Any, Any], kept: dict[str, bytes]) -> dict[Any, Any]:
    return features | {name: np.frombuffer(data, "<f4") for name, data in kept.items()}


def without_vectors(features: dict[Any, Any]) -> dict[Any, Any]:
    """The event as it was sent. The vectors of equal texts may differ by rounding."""
    return {name: value for name, value in features.items() if not _is_added(name, value)}
