"""The model that predicts, and the shards' models that learn along with it."""

import functools
from collections.abc import Callable
from typing import Any

import cython

from .._core.learner import Learner
from .._core.weighing.blend import Blend
from .._models.base import Model
from .._storage.pieces import Pieces
from .._storage.snapshot import encode_pieces
from .._tenants.learner import TenantLearner

if not cython.compiled:
    from .._core.per_sample import core_of

__all__ = ["Guess", "ServedModel", "Teacher", "frozen", "has_evidence", "unseen_chance", "why_no_familiarity"]

_WEIGHED = (Blend, TenantLearner)

# The prediction, and the probability under each label's text.
Guess = tuple[Any, dict[str, float]]


def has_evidence(model: Model, event: Any) -> bool:
    """Whether any of the event's values tells the model's classes apart. Quick right after its answer."""
    return core_of(model).has_evidence(event)


def unseen_chance(model: Model) -> float:
    """That the next event is of a class that the model has not seen: with tenants, for the last answer's."""
    return core_of(model).offered.unseen_chance()


def why_no_familiarity(model: Model, will_learn: bool) -> str | None:
    core: Any = model._core
    if not isinstance(core, _WEIGHED):
        return f"a {model._kind} model has none: use --model calibrated or ensemble"
    if not will_learn and isinstance(core, Blend) and core.classes.size and not core.fits.seen:
        return (
            "this model is of an earlier release, which kept no record of it: let it learn a few hundred more rows"
        )
    return None


class ServedModel:
    """`model` stays the user's own object when `show` swaps its core, so other threads can predict with it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def show(self, view: Model) -> None:
        """Answer with this model from now on. It is shared, not copied."""
        history = self.model._history
        if history is not None and view._history is not None:  # the user may hold this object too
            history.__dict__.update(view._history.__dict__)
        self.model.__dict__.update(view.__dict__, _history=history or view._history)

    def answer(self, event: Any) -> Guess:
        return core_of(self.model).answer(event)

    def answer_and_memo(self, event: Any) -> tuple[Guess, bytes | None]:
        """The memo is what `Teacher.learn` needs to know of this answer if the label comes later."""
        core = core_of(self.model)
        return core.answer_and_memo(event) if isinstance(core, _WEIGHED) else (core.answer(event), None)

    def teacher(self, saved: Model | None = None) -> "Teacher":
        """`saved` is a shard's own model, which may or may not be the one that is shown."""
        return Teacher(self.model, saved or self.model)


class Teacher:
    """Teaches the model that predicts and the model that one shard saves, each once."""

    def __init__(self, shown: Model, saved: Model) -> None:
        self._shown = shown
        self._saved = saved

    def check_label(self, label: Any, tenant: str | None) -> None:
        """Raises `InvalidSample` unless it is a class, or can become one."""
        core = self._shown._core
        if isinstance(core, TenantLearner):
            core.check_labels([label], tenant)
        elif core.classes.find(label) < 0:
            core.classes.check_new([label])

    def forget_tenant(self, name: str) -> None:
        """From this shard, and from the model that predicts. That one loses what other shards have of it too."""
        models: list[Any] = [self._saved] if self._saved._core is self._shown._core else [self._saved, self._shown]
        for model in models:
            model.forget_tenant(name)

    def learn(self, event: Any, label: Any, moment: float | None, memo: bytes | None) -> None:
        shown = core_of(self._shown)
        if memo and isinstance(shown, _WEIGHED):
            shown.learn_late(event, label, moment, memo)
        else:
            shown.learn(event, label, 1.0, moment)
        self._teach_shard(shown, event, label, moment)

    def learn_answered(self, event: Any, label: Any, moment: float | None) -> None:
        """`learn`, but quicker, for an event that was just answered and has not been changed since."""
        shown = core_of(self._shown)
        shown.learn_answered(event, label, moment)
        self._teach_shard(shown, event, label, moment)

    def _teach_shard(self, shown: Learner, event: Any, label: Any, moment: float | None) -> None:
        saved = shown if self._saved is self._shown else core_of(self._saved)
        if saved is shown:
            return
        if isinstance(saved, _WEIGHED):
            # Weights that suit one shard's counts would not suit all shards' together.
            saved.learn_counts(event, label, moment, shown)  # type: ignore[arg-type]
        else:
            saved.learn(event, label, 1.0, moment)

    def unlearn(self, event: Any, label: Any, moment: float | None) -> None:
        """Take back as much of a sample as the model can. Raises `InvalidSample` if its counts never had it."""
        # The shard first: if it never learnt the sample it refuses, where the sum of all shards might not.
        saved = core_of(self._saved)
        saved.unlearn(event, label, 1.0, moment, False)
        if self._saved is not self._shown and core_of(self._shown) is not saved:
            core_of(self._shown).unlearn(event, label, 1.0, moment, False)


def frozen(model: Model) -> Callable[[], Pieces]:
    """`model.to_bytes` as of now. The result may be called once, later, from another thread."""
    return functools.partial(encode_pieces, model._snapshot())
