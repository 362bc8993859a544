"""What every event model provides."""

from typing import Any

from ..arrays import Array
from ..classes import Classes


class Column:
    """One field's statistics for all classes.

    An observation is a number and an item: a measurement and None, or a count and its token.
    """

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.clock = classes.clock
        self.node = -1  # its index in a network, if it has one

    def learn(self, number: float, item: Any, slot: int, weight: float) -> int:
        """Returns how many tokens that added."""
        raise NotImplementedError

    def prefetch(self, item: Any, step: int) -> int:
        """Start loading the item's statistics into the CPU's cache."""
        return 0

    def score(self, number: float, item: Any) -> int:
        """Add log P(observation | class) to the scores, up to `Classes.settle`. Returns 0 if it is no evidence."""
        raise NotImplementedError

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        """Whether one sample's observations can all be unlearnt."""
        raise NotImplementedError

    def unlearn(self, number: float, item: Any, slot: int, weight: float) -> None:
        raise NotImplementedError

    def rescale(self, factor: float) -> None:
        """Multiply all weights, and drop what has faded to dust."""
        raise NotImplementedError

    def widen(self) -> None:
        """Make room for `classes.capacity` classes."""
        raise NotImplementedError

    def drop_class(self, slot: int) -> None:
        """Forget a class; those above it move down a slot."""
        raise NotImplementedError

    def is_empty(self) -> bool:
        raise NotImplementedError

    def token_count(self) -> int:
        return 0

    def memory(self) -> int:
        raise NotImplementedError

    def state(self) -> Any:
        raise NotImplementedError

    def check_merge(self, state: Any) -> None:
        """Raise ValueError if `absorb` would not be exact."""

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        """Add a saved column, whose class i is `slots[i]` here, with its weights times `factor`."""
        raise NotImplementedError
