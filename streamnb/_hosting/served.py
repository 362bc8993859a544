"""The model that predicts, and the shards' models that learn along with it."""

import functools
from collections.abc import Callable
from typing import Any

from .._core.ensemble.blend import Blend
from .._models.base import Model
from .._reports.explanation import Explanation
from .._storage.snapshot import encode_in_slices

__all__ = ["Guess", "ServedModel", "Teacher", "frozen"]

# The prediction, and the probability under each label's text.
Guess = tuple[Any, dict[str, float]]


class ServedModel:
    """`model` is the user's object. Whatever is shown, it answers with, so other threads can predict with it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def show(self, view: Model) -> None:
        """Answer with this model from now on. It is shared, not copied."""
        self.model.__dict__.update(view.__dict__)

    def answer(self, event: Any) -> Guess:
        return self.model._core.answer(event)

    def explained(self, event: Any) -> tuple[Guess, Explanation]:
        """Both from the same moment, although another thread learns."""
        with self.model._core.lock:
            return self.answer(event), self.model.explain_one(event)

    def answer_and_memo(self, event: Any) -> tuple[Guess, bytes | None]:
        """The memo is what `Teacher.learn` needs to know of this answer if the label comes later."""
        core = self.model._core
        return core.answer_and_memo(event) if isinstance(core, Blend) else (core.answer(event), None)

    def teacher(self, saved: Model | None = None) -> "Teacher":
        """`saved` is a shard's own model, which may or may not be the one that is shown."""
        return Teacher(self.model, saved or self.model)


class Teacher:
    """Teaches the model that predicts and the model that one shard saves, each once."""

    def __init__(self, shown: Model, saved: Model) -> None:
        self._shown = shown
        self._saved = saved

    def check_label(self, label: Any) -> None:
        """Raises `InvalidSample` unless it is a class, or can become one."""
        self._shown._core.classes.check_new([label])

    def learn(self, event: Any, label: Any, moment: float | None, memo: bytes | None) -> None:
        shown, saved = self._shown._core, self._saved._core
        if memo and isinstance(shown, Blend):
            shown.learn_late(event, label, moment, memo)
        else:
            shown.learn(event, label, 1.0, moment)
        if saved is shown:
            return
        if isinstance(saved, Blend) and isinstance(shown, Blend):
            # Weights that suit one shard's counts would not suit all shards' together.
            saved.learn_counts(event, label, moment, shown.weights)
        else:
            saved.learn(event, label, 1.0, moment)

    def unlearn(self, event: Any, label: Any, moment: float | None) -> None:
        # The shard first: the others' counts could hide that it never learnt this.
        self._saved.unlearn_one(event, label, t=moment)
        if self._saved._core is not self._shown._core:
            self._shown.unlearn_one(event, label, t=moment)


def frozen(model: Model) -> Callable[[], bytes]:
    """`model.to_bytes` as of now. The result may be called later, from another thread."""
    return functools.partial(encode_in_slices, model._recipe(), model._state())
