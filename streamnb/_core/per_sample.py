"""The public methods that run once a sample, compiled to spare each call a Python frame."""

from collections.abc import Mapping
from typing import Any

from .learner import Learner


def core_of(model: Any) -> Learner:
    """Its core, whose lock is free until Python code next runs. The last holder may have replaced the core."""
    core: Learner = model._core
    while core.lock.wait():
        core = model._core
    return core


class HeldCore:
    """A context that gives a model's core, locked, so that no other thread replaces it meanwhile."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __enter__(self) -> Learner:
        core = core_of(self.model)
        core.lock.acquire()
        self.lock = core.lock
        return core

    def __exit__(self, *error: object) -> None:
        self.lock.release()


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
