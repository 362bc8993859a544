"""Several models, blended."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from .._core.ensemble.blend import Blend
from .._core.naive.engine import Engine
from .._core.settings import Settings, differences, require_number
from .._errors import quote
from .._storage import snapshot as _snapshot
from .base import Model
from .classic import HalfLife, NaiveBayes
from .networks import BAN, TAN

_SHORT_MEMORY = 20


class BayesEnsemble(Model, kind="ensemble"):
    """Adds up its members' per-field log-likelihoods, with weights learnt online from the log loss.

    Each sample is scored before it is learnt, so the probabilities are calibrated:
    `BayesEnsemble([NaiveBayes()])` is a calibrated Naive Bayes.

    Parameters
    ----------
    models
        The members, which the ensemble then teaches. None gives a set that suits most streams.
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
        if models is None:
            forgetful: dict[str, Any] = shared | {"half_life": _SHORT_MEMORY}
            recent = NaiveBayes(**forgetful)
            models = [NaiveBayes(**shared), recent, BAN(**shared, max_parents=0), TAN(**shared), BAN(**shared)]
        else:
            recent = None
            _check_members(models, settings)
        engines = [model._core for model in models]
        blend = Blend(engines, [model is not recent for model in models], rate, settings.max_classes)
        self.__dict__["_members"] = list(models)
        return blend

    def _recipe(self) -> _snapshot.Recipe:
        members = None if self.models is None else [model._recipe() for model in self.models]
        return _snapshot.Recipe.of(self._kind, self._arguments(), members)

    def _empty(self, **changes: Any) -> Model:
        return super()._empty(**self._empty_members() | changes)

    def _empty_members(self) -> dict[str, Any]:
        return {"models": None if self.models is None else [model._empty() for model in self.models]}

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

    def _why_inexact(self) -> str | None:
        return "an ensemble's weights depend on the order of the stream"

    def _clocks(self) -> list[Any]:
        return [member.engine.clock for member in self._core.members if member.takes_time]

    def _summary_extras(self) -> dict[str, Any]:
        names = [_name(model) for model in self.__dict__["_members"]]
        return {
            "members": [{"name": n, "weight": w} for n, w in zip(names, self._core.mean_weights(), strict=True)]
        }


def _check_members(models: Any, settings: Settings) -> None:
    if not isinstance(models, list | tuple) or not models:
        raise ValueError(f"models must be a list of at least one streamnb model, not {quote(models)}")
    for model in models:
        if not isinstance(getattr(model, "_core", None), Engine):
            raise ValueError(
                f"a member must be a streamnb model other than an ensemble, not {type(model).__name__}"
            )
    if len({id(model) for model in models}) < len(models):
        raise ValueError("the same model is a member twice")
    if settings.features or settings.half_life:
        raise ValueError("features and half_life are for the default members; give them to your own directly")


def _name(model: Model) -> str:
    defaults = model._kinds[model._kind]()._arguments()
    changed = [f"{name}={value}" for name, value in model._arguments().items() if value != defaults[name]]
    return f"{model}({', '.join(changed)})"
