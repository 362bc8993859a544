"""Which labels teach, and as which class."""

from collections.abc import Mapping
from typing import Any

from streamnb._hosting import Guess, label_text, quote

from ..errors import Rejected
from ..state.join_mark import Rules


class LabelFilter:
    def __init__(self, rules: Rules, renames: Mapping[str, Any]) -> None:
        self.rules = rules
        self.passes_all = not (renames or rules.skip or rules.classes)
        self._renames = renames
        self._classes = None if rules.classes is None else {*rules.classes, *map(self._renamed_text, rules.classes)}

    def _renamed_text(self, text: str) -> str:
        return label_text(self._renames.get(text, text))

    def renamed(self, label: Any) -> Any:
        """Harmless on a label that was renamed before."""
        return self._renames.get(label_text(label), label) if self._renames and label is not None else label

    def renamed_guess(self, guess: Guess) -> Guess:
        if not self._renames:
            return guess
        probabilities: dict[str, float] = {}
        for text, probability in guess[1].items():
            probabilities[self._renamed_text(text)] = probabilities.get(self._renamed_text(text), 0.0) + probability
        return self.renamed(guess[0]), probabilities

    def skips(self, timestamp: int) -> bool:
        return any(start <= timestamp < end for start, end in self.rules.skip) if self.rules.skip else False

    def admitted(self, label: Any) -> Any:
        """The label's class. Raises `Rejected` if it is not among --classes."""
        label = self.renamed(label)
        if self._classes is not None and label is not None and not self._is_listed(label):
            raise Rejected("bad_label", f"the label {quote(label)} is not one of --classes")
        return label

    def _is_listed(self, label: Any) -> bool:
        assert self._classes is not None
        # 1.0 and 1 are one class.
        whole = isinstance(label, float) and label.is_integer()
        return label_text(label) in self._classes or (whole and str(int(label)) in self._classes)
