# cython: boundscheck=True, wraparound=True
"""Which labels teach, and as which class."""

from collections.abc import Mapping
from typing import Any

from streamnb._hosting import Guess, label_text, quote

from ..decisions.score import class_name
from ..errors import Rejected, UsageError
from .join_mark import LabelSettings


class LabelFilter:
    def __init__(self, settings: LabelSettings, renames: Mapping[str, Any]) -> None:
        self.settings = settings
        self._renames = renames
        self._classes = (
            None if settings.classes is None else {*settings.classes, *map(self._renamed_text, settings.classes)}
        )

    def _renamed_text(self, text: str) -> str:
        return label_text(self._renames.get(text, text))

    def renamed(self, label: Any) -> Any:
        """Harmless on a label that was renamed before."""
        if label is None or not self._renames:
            return label
        return self._renames.get(class_name(label, self._renames), label)

    def renamed_guess(self, guess: Guess) -> Guess:
        if not self._renames:
            return guess
        probabilities: dict[str, float] = {}
        for text, probability in guess[1].items():
            probabilities[self._renamed_text(text)] = probabilities.get(self._renamed_text(text), 0.0) + probability
        return self.renamed(guess[0]), probabilities

    def skips(self, timestamp: int) -> bool:
        skip = self.settings.skip
        return bool(skip) and any([start <= timestamp < end for start, end in skip])

    def admitted(self, label: Any) -> Any:
        """The label's class. Raises `Rejected` if it is not among --classes."""
        label = self.renamed(label)
        if not (label is None or self._classes is None or self.lists(label)):
            raise Rejected("bad_label", f"the label {quote(label)} is not one of --classes")
        return label

    def check_default(self, label: Any) -> None:
        if label is not None and not self.lists(self.renamed(label)):
            raise UsageError(f"--default-label {quote(label)} is not one of --classes")

    def lists(self, label: Any) -> bool:
        return self._classes is None or class_name(label, self._classes) in self._classes
