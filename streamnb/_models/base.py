"""The public face of every model: river's interface around a compiled core."""

import functools
import inspect
import os
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Self

from river import base

from .._batches import batch as _batch
from .._core.learner import Learner
from .._core.lock import Work
from .._core.per_sample import HeldCore, PerSample
from .._core.settings import LIMITS, RULES_VERSION, SCORING, differences
from .._core.state import require
from .._core.values import checked_label_text, label_rank, native
from .._errors import SnapshotError, quote
from .._explanations.explanation import Explanation, explain
from .._storage.container import distrusted
from .._storage.contents import EventFields, Recipe, Snapshot
from .._storage.envelope import write_atomically
from .._storage.snapshot import decode, encode, encode_pieces
from .._tenants.names import tenant_name
from .embed import Embed
from .history import History
from .pipeline import ModelPipeline, Step


class Model(PerSample, base.MiniBatchClassifier):
    """Base of all streamnb models. One thread may learn while others predict and save."""

    _kinds: ClassVar[dict[str, type["Model"]]] = {}
    _kind: ClassVar[str]
    _rules_version = RULES_VERSION  # for reading values
    _event_fields = EventFields()
    _history: History | None = None  # a host's, which is saved with the model; the model itself never consults it
    _embed: Embed | None = None  # likewise

    def __init_subclass__(cls, kind: str = "", **keywords: Any) -> None:
        """`kind` names a model in files and on the command line. Users' subclasses save as their parent."""
        super().__init_subclass__(**keywords)
        if kind:
            cls._kind = kind
            cls.__module__ = "streamnb"  # which pickles name, so that the class may move
            Model._kinds[kind] = cls

    def _start(self, given: dict[str, Any]) -> None:
        """Takes the constructor's `locals()`."""
        arguments = {name: _read_only(given[name]) for name in _argument_names(self._kinds[self._kind])}
        self.__dict__.update(
            arguments,
            _rules_version=self._rules_version,
            _core=self._new_core(arguments | {"rules_version": self._rules_version}),
        )

    @classmethod
    def _create(cls, arguments: Mapping[str, Any]) -> Self:
        """Like the constructor, but `arguments` may have `rules_version`."""
        model, given = cls.__new__(cls), dict(arguments)
        model.__dict__["_rules_version"] = given.pop("rules_version", RULES_VERSION)
        cls.__init__(model, **given)
        return model

    def _new_core(self, arguments: dict[str, Any]) -> Learner:
        raise NotImplementedError

    def _arguments(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in _argument_names(self._kinds[self._kind])}

    def unlearn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0, t: Any = None) -> None:
        """Undo `learn_one` with the same arguments."""
        with HeldCore(self) as core:
            core.unlearn(x, y, w, t, True)

    def rename_class(self, old: Any, new: Any, tenant: Any = None) -> None:
        """Call a class by another label. If that is a class too, the two become one, if the model can merge."""
        checked_label_text(native(new))
        self._change_class("rename", old, new, tenant)
        if self._history is not None:
            self._history._rename_class(old, new, tenant_name(tenant))

    def drop_class(self, c: Any, tenant: Any = None) -> None:
        """Forget a class and its counts. It is never answered again, until it is learnt anew."""
        self._change_class("drop", c, None, tenant)

    def _change_class(self, action: str, old: Any, new: Any, tenant: Any) -> None:
        if tenant is not None:
            raise ValueError(f"cannot {action} a class for a tenant: the model has no tenants")
        if self._core.is_member:
            raise ValueError(f"cannot {action} a class of a member of an ensemble; {action} it in the ensemble")
        with HeldCore(self) as core, core.changing():
            if not core.has_class(old):
                raise ValueError(f"cannot {action} {quote(old)}: the model has no such class")
            if new is None:
                core.remove_class(old)
            else:
                core.rename_class(old, new)

    def joint_log_likelihood(self, x: Mapping[Any, Any]) -> dict[Any, float]:
        """log P(c) + Σ log P(field | c) for each class c."""
        return self._core.scores(x, False)

    def explain_one(self, x: Mapping[Any, Any]) -> Explanation:
        """The terms of `joint_log_likelihood`, field by field."""
        return explain(self._core, x, self._history)

    def debug_one(self, x: Mapping[Any, Any], **kwargs: Any) -> str:
        """`explain_one` as a table."""
        return str(self.explain_one(x))

    def learn_many(self, X: Any, y: Any, w: Any = None, t: Any = None) -> None:
        """`learn_one` for each row of a frame, array or sparse matrix; for none if any is invalid.

        Rows that are sorted by class are shuffled, unless they have times or the model has a half-life.
        """
        with HeldCore(self) as core:
            _batch.learn(core, X, y, w, t, self._forgets())

    def predict_many(self, X: Any) -> Any:
        return _batch.predict(self._core, X)

    def predict_proba_many(self, X: Any) -> Any:
        return _batch.scores(self._core, X, as_probabilities=True)

    def joint_log_likelihood_many(self, X: Any) -> Any:
        return _batch.scores(self._core, X, as_probabilities=False)

    @property
    def class_counts(self) -> Mapping[Any, float]:
        """Each class's weight now."""
        with self._core.lock:
            classes = self._core.classes
            counts = {classes.labels[c]: classes.weights[c] / classes.clock.unit for c in classes.known_slots()}
        return types.MappingProxyType(_Counts(counts))

    @property
    def classes_(self) -> list[Any]:
        """The labels, sorted: the order of array columns, and of ties."""
        return list(self.class_counts)

    def p_class(self, c: Any) -> float:
        counts = self.class_counts
        return counts[c] / sum(counts.values()) if counts else 0.0

    def merge(self, other: Self) -> None:
        """Learn all that another model of the same kind and settings has learnt."""
        other = other._whole() if issubclass(type(other), ModelPipeline) else other  # type: ignore[attr-defined]
        if self._history or getattr(other, "_history", None):
            raise ValueError("cannot merge a model with a history: each saw only a part of what its entities did")
        if not issubclass(type(other), Model) or other._kind != self._kind:
            raise ValueError(f"cannot merge different kinds of model: {self} and {type(other).__name__}")
        if changed := self._differences(other) + self._other_steps(other):
            raise ValueError(f"cannot merge models with different settings: {'; '.join(changed)}")
        state = other._state()
        with HeldCore(self):
            # An empty model has no reason to keep its own rules.
            takes_rules = other._rules_version != self._rules_version and (
                self._core.is_empty() and not self._core.is_member
            )
            target = other._blank(self) if takes_rules else self
            with target._core.changing():
                target._core.merge(state)
            fields = self._event_fields.completed_by(other._event_fields)
            self._become(target)
            self._event_fields = fields
        self._core.warn()

    def to_bytes(self) -> bytes:
        return encode(self._snapshot())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_bytes()` to a file, atomically."""
        write_atomically(Path(path), encode_pieces(self._snapshot()))

    def _snapshot(self) -> Snapshot:
        """Taken from a shallow copy, since another thread may swap the core and the arguments meanwhile."""
        steady = object.__new__(type(self))
        steady.__dict__.update(self.__dict__)
        history = steady._history._state() if steady._history else None
        embed = steady._embed._saved if steady._embed else None
        return Snapshot(steady._recipe(), steady._state(), steady._event_fields, history, embed)

    def _steps(self) -> dict[str, Step | None]:
        """What adds fields to an event before this model reads it, in order."""
        return {"history": self._history, "embedding": self._embed}

    def _other_steps(self, other: "Model") -> list[str]:
        found = []
        for (name, ours), theirs in zip(self._steps().items(), other._steps().values(), strict=True):
            if (ours and ours._identity()) != (theirs and theirs._identity()):
                one, another = (step._describe() if step else "none" for step in (ours, theirs))
                found.append(f"the {name} is {one} in one and {another} in the other")
        return found

    def _with_steps(self) -> Any:
        """What answers raw events."""
        steps = [step for step in self._steps().values() if step]
        return ModelPipeline(*steps, self) if steps else self

    def _set_history(self, history: History) -> None:
        """The two share what either knows of the time field."""
        known = EventFields(time_field=history.time, time_is_counter=history._time_is_counter)
        history._read_as(self)
        self._history = history
        self._set_event_fields(known.completed_by(self._event_fields))

    def _set_event_fields(self, fields: EventFields) -> None:
        self._event_fields = fields
        if self._history is not None:
            self._history.time, self._history._time_is_counter = fields.time_field, fields.time_is_counter

    def _state(self) -> Any:
        core = self._core  # a consumer may swap it meanwhile
        with core.lock:
            return core.snapshot()

    def _recipe(self) -> Recipe:
        return Recipe.of(self._kind, self._arguments(), None, self._rules_version)

    def _differences(self, other: "Model", lossless_allowed: bool = False) -> list[str]:
        return differences(self._arguments(), other._arguments(), lossless_allowed)

    def _empty(self, **changes: Any) -> "Model":
        empty = self._kinds[self._kind]._create(
            self._arguments() | {"rules_version": self._rules_version} | changes
        )
        if self._history is not None:
            empty._set_history(self._history.clone())
        empty._embed = self._embed
        return empty

    def _blank(self, other: "Model") -> "Model":
        """An empty model with the other's arguments that reads values as this one does."""
        return other._empty(rules_version=self._rules_version)

    def _with_settings_of(self, other: "Model") -> "Model":
        """A copy with other arguments, provided that what was learnt stays valid under them."""
        if other._kind != self._kind:
            raise ValueError(f"the model is {self._kind!r} in one and {other._kind!r} in the other")
        if changed := self._differences(other, lossless_allowed=True) + self._other_steps(other):
            raise ValueError("; ".join(changed))
        copy = self._blank(other)
        copy._core.restore(self._state())
        copy._core.drop_ignored_fields()
        copy._event_fields = self._event_fields
        if self._history and other._history:
            copy._set_history(History._of(self._history._state(), other._history.max_entities))
        return copy

    def _clocks(self) -> list[Any]:
        """The clocks that a sample's `t` goes to."""
        return [self._core.classes.clock]

    def _shared_names(self) -> frozenset[str] | None:
        """Of the classes that tenants share. None if no class is private."""
        return getattr(self._core, "listed", None)

    def _forgets(self) -> bool:
        return any(clock.half_life for clock in self._clocks())

    def _summary_extras(self) -> dict[str, Any]:
        return {}

    def __setattr__(self, name: str, value: Any) -> None:
        # Without this, `model.alpha = 2` would be accepted and have no effect.
        if "_core" not in self.__dict__ or name not in self._arguments():
            super().__setattr__(name, value)
            return
        if self._core.is_member:
            raise ValueError(f"cannot change {name} of a member of an ensemble; build the ensemble anew")
        with HeldCore(self) as core, Work(core.lock):
            changed = self._empty(**{name: value})
            try:
                changed = changed if self._core.is_empty() else self._with_settings_of(changed)
            except ValueError as error:
                raise ValueError(f"cannot change {name} once the model has learnt") from error
            if name == "models":
                self.__dict__.update(changed.__dict__)
            else:
                self._become(changed)

    def _become(self, copy: "Model") -> None:
        self.__dict__.update(copy.__dict__)

    def __getstate__(self) -> tuple[bytes, list[Any], dict[str, Any]]:
        foreign: list[Any] = []
        own = {"_core", "_rules_version", "_event_fields", "_history", "_embed", *self._arguments()}
        extra = {name: value for name, value in self.__dict__.items() if name not in own}
        return encode(self._snapshot(), foreign), foreign, extra

    def __setstate__(self, state: tuple[bytes, list[Any], dict[str, Any]]) -> None:
        data, foreign, extra = state
        self.__dict__.update(_rebuild(decode(data, foreign)).__dict__, **extra)

    def _get_params(self) -> dict[str, Any]:
        # river looks into each tuple for a class, and fails on an empty one.
        params = super()._get_params()
        return {name: [] if type(value) is tuple and not value else value for name, value in params.items()}

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        clone = super().clone(new_params)
        if include_attributes:
            clone._embed = self._embed
            clone.__dict__.update(self._with_settings_of(clone).__dict__)
        return clone

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self._arguments()) & (SCORING | LIMITS)

    @property
    def _raw_memory_usage(self) -> int:
        with self._core.lock:
            return self._core.memory()


class _Counts(dict[Any, float]):
    """Like river's Counter, gives 0 for a class that it does not have."""

    def __missing__(self, label: Any) -> float:
        return 0.0


class _ReadOnlyDict(dict[Any, Any]):
    """Unlike a mapping proxy, it can be copied, as river's `clone` does, and `model.features |= …` assigns."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a model's features cannot be edited in place; assign to them, as in model.features |= {…}")

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse
    __ior__ = dict.__or__  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def _read_only(argument: Any) -> Any:
    """An edit in place would not reach the core."""
    if isinstance(argument, Mapping):
        return _ReadOnlyDict(argument)
    if isinstance(argument, set | frozenset):
        return tuple(sorted(argument, key=label_rank))
    return tuple(argument) if isinstance(argument, list) else argument


@functools.cache
def _argument_names(kind: type[Model]) -> list[str]:
    return list(inspect.signature(kind).parameters)


def _build(recipe: Recipe) -> Model:
    require(recipe.kind in Model._kinds, f"unknown kind of model {quote(recipe.kind)}")
    members = {} if recipe.models is None else {"models": [_build(member) for member in recipe.models]}
    require(recipe.rules_version > 0, "unknown rules for reading values")
    return Model._kinds[recipe.kind]._create(recipe.arguments() | members | {"rules_version": recipe.rules_version})


def _rebuild(snapshot: Snapshot) -> Model:
    with distrusted():
        model = _build(snapshot.recipe)
        model._core.restore(snapshot.state)
        model._event_fields = snapshot.event_fields
        if snapshot.history is not None:
            model._set_history(History._of(snapshot.history))
        if snapshot.embed is not None:
            Embed._of(snapshot.embed)._attach(model)
    return model


def model_from_bytes(data: bytes) -> Model:
    """For a host: the model, holding any steps. No encoder is opened."""
    return _rebuild(decode(data))


def from_bytes(data: bytes) -> Any:
    """The model that `to_bytes` wrote, or its pipeline with a `History` or an `Embed`. Raises `SnapshotError`."""
    model = model_from_bytes(data)
    if model._embed is not None:
        model._embed._open()
    whole = model._with_steps()
    model.__dict__.pop("_history", None)  # it is the pipeline's now
    return whole


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote, or its pipeline with a `History` or an `Embed`. Raises `SnapshotError`."""
    try:
        return from_bytes(Path(path).read_bytes())
    except SnapshotError as error:
        raise SnapshotError(f"{os.fspath(path)}: {error}") from None
