"""The baseline that repeats the last label, when labels come late."""

from typing import Any

from ..outcome import Outcome


class RepeatBaseline:
    """It may know only what the model knew: `last`, as it was when the event was predicted."""

    def __init__(self) -> None:
        self.last: Any = None

    def settle(self, known: Any, label: Any, outcome: Outcome) -> None:
        """Events from before any label are judged against the label before theirs."""
        guess = self.last if known is None else known
        if guess is not None and outcome.repeats is not None:
            outcome.repeats.append(guess == label)
        self.last = label
