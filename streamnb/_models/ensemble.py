"""Several models, blended."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Self

from .._core.calibrated.engine import CalibratedEngine
from .._core.calibrated.member import CalibratedMember
from .._core.calibrated.misfit import EngineFits
from .._core.columns.counts import PooledCounts
from .._core.ensemble.corrections import Corrections
from .._core.ensemble.recall import Recall
from .._core.naive.echo import CategoryEchoReader
from .._core.naive.engine import Engine
from .._core.reading.fields import Fields
from .._core.reading.reader import Reader
from .._core.settings import Settings, differences, require_number
from .._core.weighing.blend import Blend, Pace
from .._core.weighing.members import EngineMember, Member, TermKind
from .._errors import quote
from .._storage.contents import Recipe
from .base import Model
from .calibrated import ALPHA, CalibratedNB, mean_weights
from .classic import HalfLife, NaiveBayes
from .networks import BAN, TAN

_SHORT_MEMORY = 20
_FIRST_CALIBRATED_SHARE = 0.35
_OWN_PACE = 0.2
_RETENTION = 0.99995


class BayesEnsemble(Model, kind="ensemble"):
    """Adds up its members' log-likelihoods, with weights learnt online from the log loss.

    The default members are the terms of `CalibratedNB`, a naive Bayes with a short memory, per-token
    corrections, and trees, neighbours and covariances over the latest samples.

    Parameters
    ----------
    models
        The members, which the ensemble then teaches. None gives the default ones. An ensemble merges and
        unlearns as `CalibratedNB` does if all its members do, which the default ones do not.
    learning_rate
        AdaGrad's step size for the weights.
    features, half_life, max_tokens, max_fields, max_classes
        Passed to the default members. Members that are given have their own.
    """

    _core: Blend
    models: Sequence[Model] | None

    def __init__(
        self,
        models: Sequence[Model] | None = None,
        *,
        learning_rate: float = 0.05,
        features: Mapping[Any, str] | None = None,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Blend:
        shared = dict(arguments)
        models, rate = shared.pop("models"), shared.pop("learning_rate")
        require_number("learning_rate", rate, 0, 1000)
        settings = Settings(**shared)
        if models is not None:
            _check_members(models, settings)
            return _blend_of(models, rate, settings.max_classes)
        return _default_blend(shared, rate) if settings.rules_version > 1 else _first_default_blend(shared, rate)

    def familiarity_one(self, x: Mapping[Any, Any]) -> float:
        """From 0 to 1: the share of recently learnt samples that fitted the known classes worse than `x` does."""
        return self._core.familiarity(x)

    def _recipe(self) -> Recipe:
        members = None if self.models is None else [model._recipe() for model in self._members()]
        return Recipe.of(self._kind, self._arguments(), members, self._rules_version)

    def _empty(self, **changes: Any) -> Model:
        return super()._empty(**self._empty_members() | changes)

    def _blank(self, other: Model) -> Model:
        pairs = zip(self._members(), other._arguments()["models"] or [], strict=True)
        return other._empty(
            rules_version=self._rules_version, models=[ours._blank(theirs) for ours, theirs in pairs] or None
        )

    def _become(self, copy: Model) -> None:
        """The user's own objects stay the members."""
        for ours, theirs in zip(self._members(), copy._arguments()["models"] or [], strict=True):
            ours._become(theirs)
        self.__dict__.update(copy.__dict__, models=self.models)

    def _members(self) -> Sequence[Model]:
        """The user's own, if any."""
        return self._arguments()["models"] or []

    def _empty_members(self) -> dict[str, Any]:
        return {"models": None if self.models is None else [model._empty() for model in self._members()]}

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        # river would copy the members with all that they have learnt.
        given = (new_params or {}).get("models")
        members = {"models": [model._empty() for model in given]} if given else self._empty_members()
        return super().clone((new_params or {}) | members, include_attributes)

    def _differences(self, other: Model, lossless_allowed: bool = False) -> list[str]:
        ours, theirs = self._arguments(), other._arguments()
        members = [arguments.pop("models") or [] for arguments in (ours, theirs)]
        if [model._kind for model in members[0]] != [model._kind for model in members[1]]:
            return ["the ensembles have different members"]
        found = differences(ours, theirs, lossless_allowed)
        return found + [text for a, b in zip(*members, strict=True) for text in a._differences(b, lossless_allowed)]

    def _clocks(self) -> list[Any]:
        return [m.engine.clock for m in self._core.members if isinstance(m, EngineMember) and m.takes_time]

    def _summary_extras(self) -> dict[str, Any]:
        return {"members": mean_weights(self._core)}


def _default_blend(arguments: dict[str, Any], rate: float) -> Blend:
    settings = Settings(**arguments, alpha=ALPHA)
    engine = CalibratedEngine(settings)
    forgetful = dataclasses.replace(settings, alpha=1.0, half_life=_SHORT_MEMORY)
    recent = Engine(forgetful, Reader(Fields(forgetful)), PooledCounts)
    recent.follow(engine, CategoryEchoReader)
    members = [
        CalibratedMember(engine, _FIRST_CALIBRATED_SHARE),
        EngineMember(recent, [TermKind("short memory", 0.05)], False),
        Corrections(engine),
        Recall(engine),
    ]
    blend = Blend(members, EngineFits(engine), Pace(rate, rate * _OWN_PACE, _RETENTION), None, settings.max_classes)
    blend.reuses_terms = True
    return blend


def _first_default_blend(arguments: dict[str, Any], rate: float) -> Blend:
    """The default members of the first release, which the ensembles that it saved keep."""
    recent = NaiveBayes._create(arguments | {"half_life": _SHORT_MEMORY})
    networks = [BAN._create(arguments | {"max_parents": 0}), TAN._create(arguments), BAN._create(arguments)]
    return _blend_of([NaiveBayes._create(arguments), recent, *networks], rate, arguments["max_classes"], recent)


def _blend_of(models: Sequence[Model], rate: float, max_classes: int, untimed: Model | None = None) -> Blend:
    share = 1 / len(models)
    members: list[Member] = [
        CalibratedMember(model._core.lead, share)
        if isinstance(model, CalibratedNB)
        else EngineMember(model._core.main_engine(), [TermKind(_name(model), share)], model is not untimed)
        for model in models
    ]
    # Ensembles that share a member share its lock, which also knows what each of them left undone.
    locks = list({model._core.lock: None for model in models if model._core.is_member})
    if len(locks) > 1:
        raise ValueError("the members belong to different ensembles already; give copies of them (copy.deepcopy)")
    blend = Blend(members, EngineFits(models[0]._core.main_engine()), Pace(rate, rate, 1.0), None, max_classes)
    lock = locks[0] if locks else blend.lock
    for core in [blend, *blend.parts, *(model._core for model in models)]:
        core.lock = lock
    for model in models:
        if isinstance(model._core, Blend):
            # The ensemble now teaches its engine directly, so its own last terms may be stale.
            model._core.is_member, model._core.reuses_terms = True, False
    return blend


def _check_members(models: Any, settings: Settings) -> None:
    if not isinstance(models, list | tuple) or not models:
        raise ValueError(f"models must be a list of at least one streamnb model, not {quote(models)}")
    for model in models:
        # To isinstance, a river pipeline is its last step.
        if not issubclass(type(model), Model) or isinstance(model, BayesEnsemble):
            raise ValueError(
                f"a member must be a streamnb model other than an ensemble, not {type(model).__name__}"
            )
    if any(getattr(model, "tenant", None) is not None for model in models):
        raise ValueError("a model with tenants cannot be a member: the ensemble would mix their classes")
    if len({id(model) for model in models}) < len(models):
        raise ValueError("the same model is a member twice")
    if settings.features or settings.half_life:
        raise ValueError("features and half_life are for the default members; give them to your own directly")


def _name(model: Model) -> str:
    defaults = inspect.signature(model._kinds[model._kind]).parameters
    changed = [f"{name}={value}" for name, value in model._arguments().items() if value != defaults[name].default]
    return f"{model}({', '.join(changed)})"
