"""Naive Bayes with probabilities to act on."""

import dataclasses
import types
from collections.abc import Collection, Mapping
from typing import Any, Literal

from .._core.calibrated.engine import CalibratedEngine
from .._core.calibrated.member import CalibratedMember
from .._core.calibrated.misfit import EngineFits
from .._core.history.reading import tenant_key
from .._core.per_sample import HeldCore
from .._core.settings import IGNORED_ALONE, Settings, differences
from .._core.values import is_missing, native
from .._core.weighing.blend import Blend, Pace
from .._errors import quote
from .._tenants.counts import TenantCounts
from .._tenants.names import class_name, tenant_name
from .._tenants.tenants import Tenants
from .base import Model
from .classic import HalfLife
from .history import HISTORIES_OF

ALPHA = 0.3
PACE = Pace(rate=0.08, own_rate=0.05, retention=0.9999, patience=40)


class CalibratedNB(Model, kind="calibrated"):
    """Naive Bayes counts, with a weight for each term that is learnt from the log loss.

    A number gives three terms (Gaussian, log-normal and buckets), and so does prose (words, word pairs and
    character 4-grams). `merge` and `unlearn_one` are exact for the counts. `merge` averages the weights, and
    `unlearn_one` leaves them. The other parameters are those of `NaiveBayes`.

    Parameters
    ----------
    tenant
        The path of the field that names each event's customer. Each then has counts and classes of its own.
    shared_classes
        The classes, or "all", whose samples also teach the counts that all tenants draw on.

    Examples
    --------
    >>> model = CalibratedNB()
    >>> model.learn_one({"text": "My card has not arrived"}, "delivery")
    >>> model.learn_one({"text": "I was charged twice"}, "billing")
    >>> model.predict_one({"text": "a double charge"})
    'billing'
    """

    _core: Blend | Tenants
    tenant: Any

    def __init__(
        self,
        *,
        features: Mapping[Any, str] | None = None,
        alpha: float = ALPHA,
        var_prior: float = 1.0,
        var_smoothing: float = 1e-9,
        ddof: int = 0,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
        tenant: Any = None,
        shared_classes: Collection[Any] | Literal["all"] = (),
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Blend | Tenants:
        tenant, shared = arguments.pop("tenant"), _shared_names(arguments.pop("shared_classes"))
        if tenant is None:
            if shared != frozenset():
                raise ValueError("shared_classes needs tenant, the field that names each event's customer")
            return _blend(Settings(**arguments))
        if type(tenant) not in (str, int) or is_missing(tenant):
            raise ValueError(f"tenant must be the path of a field, not {quote(tenant)}")
        settings = Settings(**arguments)
        features = {**(settings.features or {}), tenant: IGNORED_ALONE}
        if "histogram" in features.values():
            raise ValueError("with tenants no field can be a histogram, since one tenant's part cannot be erased")
        return Tenants(_blend(dataclasses.replace(settings, features=features)), tenant, shared)

    def familiarity_one(self, x: Mapping[Any, Any]) -> float:
        """From 0 to 1: the share of recently learnt samples that fitted the known classes worse than `x` does."""
        return self._core.familiarity(x)

    @property
    def tenants(self) -> Mapping[str, Mapping[Any, float]]:
        """Each tenant's class counts. `class_counts` has only the shared classes."""
        return types.MappingProxyType({}) if self.tenant is None else TenantCounts(self)

    def forget_tenant(self, name: Any) -> None:
        """Remove all that a tenant has taught, from the shared counts too. An unknown name changes nothing."""
        with HeldCore(self) as core:
            if not isinstance(core, Tenants):
                raise ValueError("cannot forget a tenant: the model has no tenants")
            if (known := _required_name(name)) in core.tenants:
                with core.changing():
                    core.forget(known)
        for history in {self._history, *HISTORIES_OF.get(self, ())} - {None}:
            history._forget(tenant_key(known))  # type: ignore[union-attr]

    def _change_class(self, action: str, old: Any, new: Any, tenant: Any) -> None:
        with HeldCore(self) as core:
            if tenant is None or not isinstance(core, Tenants):
                super()._change_class(action, old, new, tenant)
                return
            if not core.has_class(old, name := _required_name(tenant)):
                raise ValueError(f"cannot {action} {quote(old)}: the tenant {quote(name)} has no such class")
            with core.changing():
                core.change_own_class(name, native(old), native(new))

    def _differences(self, other: Model, lossless_allowed: bool = False) -> list[str]:
        ours, theirs = self._arguments(), other._arguments()
        # What a plain model has learnt may become shared counts: by a merge, or under new settings.
        is_general = (ours if lossless_allowed else theirs)["tenant"] is None
        before, after = _shared_names(ours["shared_classes"]), _shared_names(theirs["shared_classes"])
        # More classes may be shared from now on. What was learnt of them so far stays private.
        grows = lossless_allowed and before is not None and after is not None and before < after
        if is_general or grows or before == after:
            del ours["shared_classes"]
        if is_general:
            del ours["tenant"]
        return differences(ours, theirs, lossless_allowed)

    def _summary_extras(self) -> dict[str, Any]:
        core = self._core
        if isinstance(core, Blend):
            return {"members": mean_weights(core)}
        return {"members": mean_weights(core.shared), "tenants": len(core.tenants)}


def _blend(settings: Settings) -> Blend:
    engine = CalibratedEngine(settings)
    blend = Blend([CalibratedMember(engine, 1.0)], EngineFits(engine), PACE, engine.classes, settings.max_classes)
    blend.reuses_terms = True
    return blend


def _shared_names(classes: Any) -> frozenset[str] | None:
    """None for all."""
    if isinstance(classes, str) and classes == "all":
        return None
    if not isinstance(classes, tuple):
        raise ValueError(f'shared_classes must be a list of classes or "all", not {quote(classes)}')
    return frozenset(map(class_name, classes))


def _required_name(tenant: Any) -> str:
    if (name := tenant_name(tenant)) is None:
        raise ValueError(f"{quote(tenant)} names no tenant")
    return name


def mean_weights(blend: Blend) -> list[dict[str, Any]]:
    """Each kind of term that has been weighed, for the summary."""
    names = [kind.name for member in blend.members for kind in member.kinds]
    means = [(name, blend.weights.mean(kind)) for kind, name in enumerate(names)]
    return [{"name": name, "weight": mean} for name, mean in means if mean is not None]
