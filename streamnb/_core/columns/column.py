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
        self.reserves = True  # False spares a column that always has room the call to `reserve`

    def reserve(self, number: float, item: Any, slot: int, weight: float) -> int:
        """Make room for an observation, and change no count. Returns a place for `learn`, from -1 up."""
        return 0

    def learn(self, number: float, place: int, slot: int, weight: float) -> int:
        """Plain C, which cannot fail. Returns how many tokens that added."""
        return 0

    def prefetch(self, item: Any, step: int) -> int:
        """Start loading the item's statistics into the CPU's cache."""
        return 0

    def score(self, number: float, item: Any) -> int:
        """Add log P(observation | class) to the scores, up to `Classes.settle`. Returns 0 if it is no evidence."""
        raise NotImplementedError

    def recognises(self, item: Any) -> bool:
        """False if `score` says something even of an item that is wholly new."""
        return True

    def token_terms(self, number: float, item: Any, term: Array) -> dict[Any, Array]:
        """The parts of `term`, which `score` has just given, that come from each token."""
        return {}

    def present(self, slot: int) -> float:
        """The weight of the class's samples that had the field, as far as the column can tell."""
        return self.classes.weights[slot]

    def holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        """Whether one sample's observations can all be unlearnt."""
        raise NotImplementedError

    def likely_holds(self, observations: list[tuple[float, Any]], slot: int, weight: float) -> bool:
        """`holds`, for a weight that is only a guess."""
        return self.holds(observations, slot, weight)

    def locate(self, item: Any, slot: int) -> int:
        """A place for `unlearn`, from -1 up."""
        return 0

    def unlearn(self, number: float, place: int, slot: int, weight: float) -> None:
        """Plain C, which cannot fail. It may leave empty places."""

    def prune(self, item: Any) -> int:
        """Drop the places that `unlearn` left empty. Returns how many tokens went."""
        return 0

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

    def evictable(self) -> list[Any]:
        """The parts that hold its tokens, for `make_room`."""
        return []

    def overview(self) -> "Column":
        """The plain column that stands for this one in a summary."""
        return self

    def memory(self) -> int:
        raise NotImplementedError

    def state(self) -> Any:
        raise NotImplementedError

    def check_exact(self) -> None:
        """Raise ValueError if `unlearn` would not be exact."""

    def check_merge(self, state: Any) -> None:
        """Raise ValueError if `absorb` would not be exact."""

    def absorb(self, state: Any, slots: Array, factor: float) -> None:
        """Add a saved column with its weights times `factor`. Its class i is `slots[i]` here; slots may repeat."""
        raise NotImplementedError

    def deduct(self, state: Any, slots: Array, factor: float) -> None:
        """Undo `absorb`. Counts stop at zero."""
        raise NotImplementedError
