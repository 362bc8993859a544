"""Reads events as `NaiveBayes` does, but keeps each text together."""

from typing import Final

import cython

from ..reading.fields import Field, Fields
from ..reading.prose import Prose
from ..reading.reader import AutomaticReader

if not cython.compiled:
    from ..reading.fields import BERNOULLI
    from ..reading.sample import TOKEN
    from ..reading.text import fold, words

SHORT_LETTERS: Final = 48
SHORT_WORDS: Final = 4
KEPT_TEXTS: Final = 64  # if they are short, and otherwise four


class ProseReader(AutomaticReader):
    def __init__(self, fields: Fields) -> None:
        AutomaticReader.__init__(self, fields, fields.rules.reads_vectors)
        self.reads_codes = fields.rules.weighs_codes_and_presence
        # An event is usually predicted and then learnt, and the names of categories come again and again.
        self.recent: dict[str, Prose] = {}
        self.kept = 0

    def read_words(self, field: Field, text: str) -> None:
        if field.kind == BERNOULLI:
            AutomaticReader.read_words(self, field, text)
            return
        prose = self.recent.get(text)
        if prose is None:
            folded = fold(text)
            found = words(folded)
            is_short = len(folded) <= SHORT_LETTERS and len(found) <= SHORT_WORDS
            prose = Prose(found, " ".join(folded.split()) if is_short else None)
            self.kept += 1 if is_short else KEPT_TEXTS // 4
            if self.kept > KEPT_TEXTS:
                self.recent.clear()
                self.kept = 0
            self.recent[text] = prose
        self.sample.add(field, TOKEN, 1.0, prose)
