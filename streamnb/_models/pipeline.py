"""The steps that add fields to an event before a model reads it, and are saved in the model's file."""

import os
from collections.abc import Mapping
from typing import Any

from river import base, compose

from .._explanations.explanation import Explanation, explain


class Step(base.Transformer):
    """`History` and `Embed`. A model's file holds at most one of each."""

    def _attach(self, model: Any) -> None:
        """Make the model hold this step, and so save it. Raises `ValueError` if the two do not suit each other."""
        raise NotImplementedError

    def _read_as(self, model: Any) -> None:
        """The step is put before this model in a pipeline."""
        raise NotImplementedError

    def _describe(self) -> str:
        raise NotImplementedError

    def _identity(self) -> Any:
        """Equal for two steps that add the same fields."""
        return self._describe()

    def __or__(self, other: Any) -> Any:
        return joined(self, other)


def saved_parts(*parts: Any) -> list[Any] | None:
    """Steps, and perhaps a model after them, with any pipelines taken apart. None if a file cannot hold them."""
    flat = [each for part in parts for each in (part.steps.values() if _is_pipeline(part) else [part])]
    steps = flat[:-1] if flat and hasattr(type(flat[-1]), "_steps") else flat
    kinds = [next((kind for kind in type(step).__mro__ if Step in kind.__bases__), None) for step in steps]
    return flat if steps and None not in kinds and len(set(kinds)) == len(kinds) else None


def _is_pipeline(part: Any) -> bool:
    return issubclass(type(part), compose.Pipeline)  # to isinstance, a river pipeline is also its last step


def joined(*parts: Any) -> compose.Pipeline:
    if (flat := saved_parts(*parts)) is None:
        first, *others = parts
        return compose.Pipeline(*(first.steps.items() if _is_pipeline(first) else [first]), *others)
    return Steps(*flat) if isinstance(flat[-1], Step) else ModelPipeline(*flat)


class Steps(compose.Pipeline):
    """Steps that have no model after them yet."""

    def __init__(self, *steps: Any) -> None:
        super().__init__()
        for step in steps:
            self._add_step(step, at_start=False)

    def __or__(self, other: Any) -> compose.Pipeline:
        return joined(self, other)

    def __ror__(self, other: Any) -> compose.Pipeline:
        return compose.Pipeline(other, *self.steps.values())  # a file cannot hold another kind of step

    def __getstate__(self) -> Any:
        return list(self.steps.values())

    def __setstate__(self, steps: Any) -> None:
        type(self).__init__(self, *steps)


class ModelPipeline(Steps):
    """Steps and then a streamnb model, which are saved in one file."""

    def __init__(self, *steps: Any) -> None:
        super().__init__(*steps)
        *self._before, self._model = self.steps.values()
        self._history: Any = next((step for step in self._before if step._supervised), None)
        for step in self._before:
            step._read_as(self._model)

    def learn_one(self, x: Any, y: Any = None, **params: Any) -> None:
        """The model learns the event with the fields from before it happened. If it refuses, nothing learns."""
        history, model = self._history, self._model
        seconds = history and history._read(x, True)[2]
        if y is not None or not history:
            if history and history.time is not None and any(each.runs_on_time() for each in model._clocks()):
                params.setdefault("t", seconds)
            model.learn_one(self.transform_one(x), y, **params)
        if history:
            history.learn_one(x, y)

    def unlearn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0, t: Any = None) -> None:
        if self._history:
            raise ValueError("cannot unlearn through a history: it no longer gives the fields that were learnt")
        self._model.unlearn_one(self.transform_one(x), y, w, t)

    def transform_one(self, x: Any, **params: Any) -> Any:
        """The event as the model gets it."""
        for step in self._before:
            x = step.transform_one(x)
        return x

    def explain_one(self, x: Mapping[Any, Any]) -> Explanation:
        return explain(self._model._core, self.transform_one(x), self._history)

    def familiarity_one(self, x: Mapping[Any, Any]) -> float:
        familiarity: float = self._model.familiarity_one(self.transform_one(x))
        return familiarity

    def rename_class(self, old: Any, new: Any, tenant: Any = None) -> None:
        self._whole().rename_class(old, new, tenant)

    def drop_class(self, c: Any, tenant: Any = None) -> None:
        self._model.drop_class(c, tenant)

    def forget_tenant(self, name: Any) -> None:
        self._whole().forget_tenant(name)

    @property
    def tenants(self) -> Any:
        return self._model.tenants

    def merge(self, other: Any) -> None:
        (self._whole() if self._history else self._model).merge(other)  # which refuses a history

    def _whole(self) -> Any:
        """A shallow copy of the model that holds the steps."""
        whole = object.__new__(type(self._model))
        whole.__dict__.update(self._model.__dict__)
        for step in self._before:
            step._attach(whole)
        return whole

    def to_bytes(self) -> bytes:
        data: bytes = self._whole().to_bytes()
        return data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write them all to a file, atomically."""
        self._whole().save(path)
