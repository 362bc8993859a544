"""A model's arguments, checked, and which of them may change once it has learnt."""

import dataclasses
import datetime
import enum
import numbers
from collections.abc import Mapping
from typing import Any

from .._errors import quote

# Every model keeps the version that it was made with. Raise it with any change to how a value is read.
RULES_VERSION = 3
KIND_NAMES = ("gaussian", "lognormal", "histogram", "categorical", "multinomial", "bernoulli", "ignore", "vector")
VECTOR_SUFFIX = (
    ":vector"  # a field whose name ends so is a vector with no setting, such as the one that `Embed` adds
)
SCORING = frozenset(["alpha", "var_prior", "var_smoothing", "ddof", "learning_rate"])
LIMITS = frozenset(["max_tokens", "max_fields", "max_classes"])


class _Kind(enum.StrEnum):
    IGNORED_ALONE = "ignore"


# For the tenant's field. The paths below it are still read, such as those of its history.
IGNORED_ALONE = _Kind.IGNORED_ALONE


@dataclasses.dataclass(frozen=True)
class Settings:
    features: Mapping[Any, str] | None = None
    alpha: float = 1.0
    var_prior: float = 1.0
    var_smoothing: float = 1e-9
    ddof: float = 0
    true_threshold: float = 0.0
    half_life: float | datetime.timedelta | None = None
    max_parents: int = 1
    max_tokens: int = 1_000_000
    max_fields: int = 10_000
    max_classes: int = 1_000
    rules_version: int = RULES_VERSION

    def __post_init__(self) -> None:
        for name in ("alpha", "var_prior", "var_smoothing", "ddof"):
            require_number(name, getattr(self, name), 0, 1e30)
        for name in LIMITS:
            require_number(name, getattr(self, name), 1, 2**30, whole=True)
        require_number("max_parents", self.max_parents, 0, 8, whole=True)
        require_number("true_threshold", self.true_threshold, -1e100, 1e100)
        if self.half_life is not None:
            require_number("half_life", _in_seconds(self.half_life), 1e-9, 1e30)
        if not isinstance(self.features, Mapping | None):
            raise ValueError(f"features must map paths to kinds, not {quote(self.features)}")
        for path, kind in (self.features or {}).items():
            if not isinstance(kind, str) or kind not in KIND_NAMES:
                raise ValueError(
                    f"features: {quote(path)} has the kind {quote(kind)}; use one of {list(KIND_NAMES)}"
                )

    @property
    def decay(self) -> float:
        """The half-life as a number; 0 for a model that does not forget."""
        return float(_in_seconds(self.half_life) or 0)


def require_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    kind: Any = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
        what = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {what} from {low:g} to {high:g}, not {quote(value)}")


def _in_seconds(value: Any) -> Any:
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value


def differences(old: Mapping[str, Any], new: Mapping[str, Any], lossless_allowed: bool = False) -> list[str]:
    """How two sets of arguments differ. Optionally leaves out changes that keep what was learnt valid."""
    found = []
    for name in old:
        before, after = _in_seconds(old[name]), _in_seconds(new[name])
        if name == "features":
            before, after = dict(before or {}), dict(after or {})
        if before != after and not (lossless_allowed and _is_lossless(name, before, after)):
            found.append(f"{name} is {quote(old[name])} in one and {quote(new[name])} in the other")
    return found


def _is_lossless(name: str, before: Any, after: Any) -> bool:
    if name == "features":
        return all(after.get(path) in (before.get(path), "ignore") for path in {*before, *after})
    return name in SCORING or (name in LIMITS and after > before)
