"""Naive Bayes with probabilities to act on."""

from collections.abc import Mapping
from typing import Any

from .._core.calibrated.engine import CalibratedEngine
from .._core.calibrated.member import CalibratedMember
from .._core.settings import Settings
from .._core.weighing.blend import Blend, Pace
from .base import Model
from .classic import HalfLife

ALPHA = 0.3
PACE = Pace(rate=0.08, own_rate=0.05, retention=0.9999, patience=40)


class CalibratedNB(Model, kind="calibrated"):
    """Naive Bayes counts, with a weight for each term that is learnt from the log loss.

    A number gives three terms (Gaussian, log-normal and buckets), and so does prose (words, word pairs and
    character 4-grams). `merge` and `unlearn_one` are exact for the counts. `merge` averages the weights, and
    `unlearn_one` leaves them. The parameters are those of `NaiveBayes`.

    Examples
    --------
    >>> model = CalibratedNB()
    >>> model.learn_one({"text": "My card has not arrived"}, "delivery")
    >>> model.learn_one({"text": "I was charged twice"}, "billing")
    >>> model.predict_one({"text": "a double charge"})
    'billing'
    """

    _core: Blend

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
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Blend:
        settings = Settings(**arguments)
        engine = CalibratedEngine(settings)
        blend = Blend([CalibratedMember(engine, 1.0)], PACE, engine.classes, settings.max_classes)
        blend.reuses_terms = True
        return blend

    def _summary_extras(self) -> dict[str, Any]:
        return {"members": mean_weights(self._core)}


def mean_weights(blend: Blend) -> list[dict[str, Any]]:
    """Each kind of term that has been weighed, for the summary."""
    names = [kind.name for member in blend.members for kind in member.kinds]
    means = [(name, blend.weights.mean(kind)) for kind, name in enumerate(names)]
    return [{"name": name, "weight": mean} for name, mean in means if mean is not None]
