"""The public methods that run once a sample, compiled to spare each call a Python frame."""

from collections.abc import Mapping
from typing import Any

from .learner import Learner


def core_of(model: Any) -> Learner:
    core: Learner = model._core
    return core


class PerSample:
    _core: Learner

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0, t: Any = None) -> None:
        """Learn a sample with weight `w`. `t` is its time, for a model with a `half_life`."""
        core_of(self).learn(x, y, w, t)

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> Any:
        """The most probable class, or None before any learning."""
        return core_of(self).predict(x)

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Each class's probability."""
        return core_of(self).scores(x, True)
