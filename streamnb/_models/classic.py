"""The six naive models."""

import datetime
import math
import types
from collections.abc import Mapping
from typing import Any, NamedTuple

from river import base

from .._core.columns.bernoulli import Bernoulli
from .._core.columns.counts import Complement, Counts, PooledCounts
from .._core.columns.gaussian import Gaussian
from .._core.naive.engine import Engine
from .._core.reading.fields import Fields
from .._core.reading.reader import AutomaticReader, CategoryReader, CountReader, PresenceReader, Reader, token_of
from .._core.settings import Settings
from .base import Model

HalfLife = float | datetime.timedelta | None


class NaiveBayes(Model, kind="naive"):
    """Naive Bayes for raw JSON-like events: each field gets the event model that suits its values.

    Parameters
    ----------
    features
        Maps a path or glob to "gaussian", "lognormal", "histogram", "categorical", "multinomial",
        "bernoulli" or "ignore", in place of the automatic choice.
    alpha
        Smoothing of token counts.
    var_prior
        How many samples' worth of a field's overall variance each class starts with.
    var_smoothing
        The share of a field's overall variance that is added to each class's.
    ddof
        Subtracted from a class's weight in its variance; 1 gives the sample variance.
    half_life
        Forget: a sample's weight halves in this many samples, or in this time if samples have a `t`.
    max_tokens, max_fields, max_classes
        Past these, light tokens are evicted, new fields are ignored and new classes are refused.

    Examples
    --------
    >>> model = NaiveBayes()
    >>> model.learn_one({"text": "Win cash now", "sender": {"age_days": 1}}, "spam")
    >>> model.learn_one({"text": "Lunch at noon?", "sender": {"age_days": 900}}, "ham")
    >>> model.predict_one({"text": "win a prize"})
    'spam'
    """

    def __init__(
        self,
        *,
        features: Mapping[Any, str] | None = None,
        alpha: float = 1.0,
        var_prior: float = 1.0,
        var_smoothing: float = 1e-9,
        ddof: int = 0,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Engine:
        settings = Settings(**arguments)
        return Engine(settings, AutomaticReader(Fields(settings)), PooledCounts)


class Moments(NamedTuple):
    """What one class has seen of one field, without smoothing."""

    mu: float
    sigma: float
    n_samples: float


class GaussianNB(Model, kind="gaussian"):
    """Naive Bayes for fields that are all numbers. The parameters are those of `NaiveBayes`."""

    _core: Engine

    def __init__(
        self,
        *,
        var_prior: float = 0.0,
        var_smoothing: float = 1e-9,
        ddof: int = 0,
        half_life: HalfLife = None,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Engine:
        settings = Settings(**arguments)
        return Engine(settings, Reader(Fields(settings)), Counts)

    @property
    def gaussians(self) -> Mapping[Any, Mapping[Any, Moments]]:
        """`gaussians[c][field]` has `mu`, `sigma` and `n_samples`."""
        core = self._core
        with core.lock:
            found: dict[int, dict[Any, Moments]] = {slot: {} for slot in core.classes.known_slots()}
            for path, field in core.fields.stored.items():
                for slot in found:
                    assert isinstance(field.numbers, Gaussian)
                    mean, variance, count = field.numbers.unsmoothed(slot)
                    if count * core.clock.unit > core.clock.floor:
                        found[slot][path] = Moments(mean, math.sqrt(variance), count)
            labels = core.classes.labels
            return types.MappingProxyType({labels[c]: types.MappingProxyType(found[c]) for c in found})


class _CountingModel(Model):
    _core: Engine

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _probability(self, path: Any, token: Any, label: Any) -> float:
        core = self._core
        with core.lock:
            field = core.fields.stored.get(path)
            column = field.tokens if field else None
            if not isinstance(column, Counts):
                return core.counts(core.classes, core.settings.alpha).probability(token, -1)
            return column.probability(token_of(token), core.classes.find(label))


class MultinomialNB(_CountingModel, kind="multinomial"):
    """Naive Bayes for `token → count`, such as a bag of words. The parameters are those of `NaiveBayes`."""

    def _new_core(self, arguments: dict[str, Any]) -> Engine:
        settings = Settings(**arguments)
        return Engine(settings, CountReader(Fields(settings)), Counts)

    def p_feature_given_class(self, f: Any, c: Any) -> float:
        return self._probability("tokens", f, c)

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}


class ComplementNB(_CountingModel, kind="complement"):
    """Like `MultinomialNB`, but scores a class by how badly the sample fits all the others, with no prior."""

    def _new_core(self, arguments: dict[str, Any]) -> Engine:
        settings = Settings(**arguments)
        engine = Engine(settings, CountReader(Fields(settings)), Complement)
        engine.has_prior = False
        return engine

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}


class BernoulliNB(_CountingModel, kind="bernoulli"):
    """Naive Bayes for tokens that are present (above `true_threshold`) or absent; absence counts too."""

    def __init__(
        self,
        alpha: float = 1.0,
        true_threshold: float = 0.0,
        *,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Engine:
        settings = Settings(**arguments)
        return Engine(settings, PresenceReader(Fields(settings), settings.true_threshold), Bernoulli)

    def p_feature_given_class(self, f: Any, c: Any) -> float:
        return self._probability("tokens", f, c)


class CategoricalNB(_CountingModel, kind="categorical"):
    """Naive Bayes for `field → hashable value`, each value taken as it is."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Engine:
        settings = Settings(**arguments)
        return Engine(settings, CategoryReader(Fields(settings)), Counts)

    def p_feature_given_class(self, f: Any, v: Any, c: Any) -> float:
        return self._probability(f, v, c)
