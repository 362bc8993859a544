# cython: boundscheck=True, wraparound=True
"""Which labels teach, and as which class."""

from collections.abc import Mapping
from typing import Any

from streamnb._hosting import Guess, label_text, quote

from ..decisions.score import class_name, is_among
from ..errors import Rejected, UsageError
from ..spellings import Spellings, essence_of
from .join_mark import LabelSettings


class LabelFilter:
    def __init__(self, settings: LabelSettings, renames: Mapping[str, Any], spellings: Spellings) -> None:
        self.settings = settings
        self.spellings = spellings
        self._renames = renames
        self._renames_by_essence = {essence_of(old): new for old, new in renames.items()}
        self.has_dropped, self._has_skips = bool(settings.dropped), bool(settings.skip)
        listed = settings.classes
        self._classes = (
            None if listed is None else {*listed, *[label_text(self._by_option(text)) for text in listed]}
        )

    def _renamed_text(self, text: str) -> str:
        """Of a class that an answer names, whose type its text does not tell."""
        return self.spellings.name_now(label_text(self._renames.get(text, text)))

    def renamed(self, label: Any, tenant: str | None = None) -> Any:
        """The label's class as it is now called. Harmless on a label that was renamed before."""
        return self.spellings.class_of(self._by_option(label) if self._renames else label, False, tenant)

    def _by_option(self, label: Any) -> Any:
        if label is None:
            return None
        name = class_name(label, self._renames)
        if type(label) is str and name not in self._renames and not self.spellings.is_class(label):
            return self._renames_by_essence.get(essence_of(label), label)
        return self._renames.get(name, label)

    def renamed_guess(self, guess: Guess) -> Guess:
        if not self._renames and self.spellings.are_current(guess[1]):
            return guess
        probabilities: dict[str, float] = {}
        for text, probability in guess[1].items():
            probabilities[self._renamed_text(text)] = probabilities.get(self._renamed_text(text), 0.0) + probability
        return self.renamed(guess[0]), probabilities

    def skips(self, timestamp: int) -> bool:
        return self._has_skips and any([start <= timestamp < end for start, end in self.settings.skip])

    def admitted(self, label: Any, tenant: str | None = None) -> Any:
        """The label's class. Raises `Rejected` if it is not among --classes, or was dropped."""
        label = self.spellings.class_of(self._by_option(label) if self._renames else label, True, tenant)
        if not (label is None or self._classes is None or self.lists(label)):
            raise Rejected("bad_label", f"the label {quote(label)} is not one of --classes")
        if self.has_dropped:
            self.refuse_dropped(label)
        return label

    def drops(self, label: Any) -> bool:
        return label is not None and is_among(label, self.settings.dropped)

    def refuse_dropped(self, label: Any) -> None:
        if self.drops(label):
            raise Rejected("bad_label", f"the class {quote(label)} was retired by --drop-class")

    def check_default(self, label: Any) -> None:
        if label is not None and not self.lists(self.renamed(label)):
            raise UsageError(f"--default-label {quote(label)} is not one of --classes")
        if self.drops(self.renamed(label)):
            raise UsageError(f"--default-label {quote(label)} is retired by --drop-class")

    def lists(self, label: Any) -> bool:
        return self._classes is None or is_among(label, self._classes)
