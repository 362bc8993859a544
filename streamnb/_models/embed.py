"""A transformer that adds the meaning of a text, as a vector."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from river import base

from .._batches.frames import Frame
from .._core.reading.vectors import NO_VECTORS
from .._core.settings import VECTOR_SUFFIX
from .._core.values import MAX_DEPTH, as_mapping, is_missing, native
from .._errors import quote
from .._meaning.encoder import Encoder, open_encoder
from .._storage.contents import EmbedState
from .pipeline import Step

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Embed(Step, base.MiniBatchTransformer):
    """Adds the vector of each of some texts, as `PATH:vector`. It needs the extra `streamnb[embed]`.

    Parameters
    ----------
    fields
        Dotted paths. The strings in a list or an object are one text, and an empty text gets no vector.
    model
        A sentence model with an ONNX export: its name on the Hugging Face hub, or a folder.

    Examples
    --------
    >>> Embed(["text"]).transform_one({"text": "My card has not arrived"})["text:vector"].shape
    (384,)
    """

    def __init__(self, fields: Sequence[str], model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        paths = [fields] if isinstance(fields, str) else list(fields)
        if not paths or not all(isinstance(path, str) and path and path.isprintable() for path in paths):
            raise ValueError(f"the fields to embed must be a list of paths, not {quote(fields)}")
        if not isinstance(model, str | os.PathLike) or not os.fspath(model):
            raise ValueError(f"the model must be a name or a folder, not {quote(model)}")
        self.fields, self.model = fields, model
        encoder, name, revision = open_encoder(os.fspath(model), None)
        self._encoder: Encoder | None = encoder
        self._saved = EmbedState(sorted(set(paths)), name, revision, encoder.digest)

    @classmethod
    def _of(cls, saved: EmbedState) -> Self:
        """Its encoder is opened only when it is needed: to inspect, merge or export a model takes none."""
        embed = cls.__new__(cls)
        embed.__setstate__(saved)
        return embed

    def __getstate__(self) -> EmbedState:
        return self._saved

    def __setstate__(self, saved: EmbedState) -> None:
        self.fields, self.model, self._saved, self._encoder = saved.fields, saved.model, saved, None

    def _open(self, model: str | None = None) -> Encoder:
        """The encoder that was recorded, from where it was or else from `model`. Another one is refused."""
        if self._encoder is None or model:
            saved = self._saved
            model = model or os.environ.get("STREAMNB_EMBED_MODEL") or saved.model
            encoder, name, revision = open_encoder(model, saved.revision if model == saved.model else None)
            found = EmbedState(saved.fields, name, revision, encoder.digest)
            if found.digest != saved.digest:
                raise ValueError(
                    f"the model was made with the encoder {saved.encoder()}, not with {found.encoder()}"
                )
            self.model, self._saved, self._encoder = name, found, encoder
        return self._encoder

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Any, Any]:
        """A copy of `x` with the vectors. A recent text is not encoded again."""
        features = dict(x if type(x) is dict else as_mapping(x))
        self._add_to([features])
        return features

    def transform_many(self, X: Any) -> Any:
        """A copy of a pandas or Polars frame, or of a list of dicts, with the vectors. Quicker than one by one."""
        if isinstance(X, list | tuple):
            rows = [dict(as_mapping(x)) for x in X]
            self._add_to(rows)
            return rows
        rows = list(Frame(X).rows(False))
        self._add_to(rows)
        frame = nw.from_native(X, eager_only=True)
        for name in (path + VECTOR_SUFFIX for path in self._saved.fields):
            column = np.fromiter((row.get(name) for row in rows), object, len(rows))
            frame = frame.with_columns(nw.new_series(name, column, nw.Object(), backend=frame.implementation))
        return frame.to_native()

    def _texts_in(self, event: dict[Any, Any]) -> Iterator[tuple[str, str]]:
        """Each with the name of its vector."""
        for path in self._saved.fields:
            if text := "\n".join(_texts_at(event, path, 0)):
                yield path + VECTOR_SUFFIX, text

    def _add_to(self, events: Sequence[dict[Any, Any]]) -> None:
        places = [(event, name, text) for event in events for name, text in self._texts_in(event)]
        vectors = self._open().encode([text for _, _, text in places]) if places else []
        for (event, name, _), vector in zip(places, vectors, strict=True):
            event[name] = vector

    @staticmethod
    def _require_reader(model: Any) -> None:
        if model._core.main_engine().reader.vectors is None:
            raise ValueError(NO_VECTORS)

    def _attach(self, model: Any) -> None:
        self._require_reader(model)
        if (own := model._embed) is not None and not model._core.is_empty() and own._identity() != self._identity():
            raise ValueError(f"the model learnt with {own._describe()}, not with {self._describe()}")
        model._embed = self

    _read_as = _attach  # it learns nothing, so the model can hold it and still be used alone

    def _identity(self) -> Any:
        return self._saved.fields, self._saved.digest

    def _describe(self) -> str:
        return f"{', '.join(map(quote, self._saved.fields))} by {self._saved.encoder()}"

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        return super().clone(new_params) if new_params else self._of(self._saved)

    @property
    def _raw_memory_usage(self) -> int:
        """The encoder is the process's."""
        return 0


def _texts_at(value: Any, path: str, depth: int) -> Iterator[str]:
    """With no path left, all that are within. A number counts, since a file's cell may have been read as one."""
    if depth > MAX_DEPTH:  # the model refuses it
        return
    if isinstance(value, Mapping):
        for key, member in value.items():
            if not path or f"{path}.".startswith(f"{key}."):
                yield from _texts_at(member, path[len(str(key)) + 1 :], depth + 1)
    elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        for item in value:
            yield from _texts_at(item, path, depth + 1)
    elif not path and not is_missing(value):
        value = native(value)
        if isinstance(value, str):
            yield "".join(value.strip())
        elif type(value) in (int, float) and abs(value) < 1e100:
            yield str(value).removesuffix(".0")
