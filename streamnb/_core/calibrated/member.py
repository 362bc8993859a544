"""The terms of a calibrated engine: three for a number, and up to four for a text."""

from typing import Any, Final

import cython

from ..naive.engine import Engine
from ..reading.prose import Prose
from ..weighing.credit import ANY_VALUE, Parts, add_parts
from ..weighing.members import EngineMember, TermKind
from .numbers import Numbers
from .texts import Texts
from .vectors import Vectors
from .word_terms import gram_terms, pair_terms, word_terms

if not cython.compiled:
    from math import sqrt

    from ..reading.sample import NUMBER, POINT, TOKEN
    from .codes import is_code
    from .presence import is_ever_absent, score_presence

TERM_KINDS = [
    TermKind("prior", 1.0),
    TermKind("gaussian", 0.2),
    TermKind("lognormal", 0.2),
    TermKind("buckets", 0.3),
    TermKind("declared numbers", 0.7),
    TermKind("categories", 0.7),
    TermKind("short texts", 0.3),
    TermKind("words", 0.7),
    TermKind("word pairs", 0.7),
    TermKind("4-grams", 0.7),
]
# From version 3 of the reading rules.
LATER_KINDS = [
    TermKind("whole numbers", 0.3),
    TermKind("presence", 0.7),
    TermKind("vector distance", 0.4),
    TermKind("vector angle", 0.7),
]
GAUSSIAN: Final = 1
LOGNORMAL: Final = 2
BUCKET: Final = 3
DECLARED: Final = 4
CATEGORY: Final = 5
WHOLE_TEXT: Final = 6
WORDS: Final = 7
PAIRS: Final = 8
GRAMS: Final = 9
CODE: Final = 10
PRESENCE: Final = 11
DISTANCE: Final = 12
ANGLE: Final = 13


class CalibratedMember(EngineMember):
    """A term is divided by the root of its known tokens, since they largely repeat each other."""

    def __init__(self, engine: Engine, share: float) -> None:
        self.has_later_kinds = engine.fields.rules.weighs_codes_and_presence
        kinds = TERM_KINDS + LATER_KINDS * self.has_later_kinds
        EngineMember.__init__(self, engine, [TermKind(name, share * weight) for name, weight in kinds], True)
        self.alpha = engine.settings.alpha

    def collect(self) -> None:
        self.begin()
        sample = self.engine.sample
        has_numbers = has_tokens = has_prose = False
        for i in range(sample.size):
            has_numbers |= sample.roles[i] == NUMBER
            has_tokens |= sample.roles[i] != NUMBER
            has_prose |= isinstance(sample.items[i], Prose)
        for kind in range(GAUSSIAN if has_numbers else CATEGORY, GRAMS + 1 if has_tokens else CATEGORY):
            if CATEGORY < kind < GRAMS and not has_prose:
                continue
            known = 0
            for i in range(sample.size):
                if sample.roles[i] == NUMBER:
                    known += self.score_number(kind, i) if kind < CATEGORY else 0
                elif kind >= CATEGORY:
                    known += self.score_item(kind, i, sample.items[i])
                if known and (i + 1 == sample.size or sample.fields[i + 1] is not sample.fields[i]):
                    self.take_term(kind, i, 1 / sqrt(known))
                    known = 0
        if self.has_later_kinds:
            self.collect_codes()
            self.collect_presence()
            self.collect_vectors()

    def collect_codes(self) -> None:
        """Of many whole numbers, such as pixels, most are no codes. So their terms are divided as words' are."""
        sample = self.engine.sample
        known = whole = 0
        for i in range(sample.size):
            whole += sample.roles[i] == NUMBER and is_code(sample.numbers[i])
        for i in range(sample.size if whole else 0):
            if sample.roles[i] == NUMBER and isinstance(column := self.engine.column_of(i), Numbers):
                numbers = column
                known += numbers.score_code(sample.numbers[i])
            if known and (i + 1 == sample.size or sample.fields[i + 1] is not sample.fields[i]):
                self.take_term(CODE, i, 1 / sqrt(known * whole))
                known = 0

    def collect_presence(self) -> None:
        """Fields tend to come and go together, so their terms are divided as those of a text's words are."""
        optional = 0
        for i in range(self.engine.sample.size):
            optional += self.starts_optional_field(i)
        for i in range(self.engine.sample.size if optional else 0):
            if self.starts_optional_field(i):
                score_presence(self.engine.column_of(i), self.alpha)
                self.take_term(PRESENCE, i, 1 / sqrt(optional))

    def collect_vectors(self) -> None:
        sample = self.engine.sample
        has_vectors = False
        for i in range(sample.size):
            has_vectors |= sample.roles[i] == POINT
        for kind in range(DISTANCE, ANGLE + 1 if has_vectors else 0):
            for i in range(sample.size):
                column = self.engine.column_of(i)
                if isinstance(column, Vectors):
                    vectors = column
                    if vectors.score_term(sample.items[i], kind == ANGLE):
                        self.take_term(kind, i, 1.0)

    def starts_optional_field(self, i: int) -> bool:
        column = self.engine.column_of(i)
        return column is not None and not (i and column is self.engine.column_of(i - 1)) and is_ever_absent(column)

    def score_number(self, kind: int, i: int) -> int:
        column, number = self.engine.column_of(i), self.engine.sample.numbers[i]
        if not isinstance(column, Numbers):
            return self.engine.score_observation(i) if kind == DECLARED else 0
        numbers = column
        if kind == GAUSSIAN:
            return numbers.score_gaussian(number)
        if kind == LOGNORMAL:
            return numbers.score_lognormal(number)
        return numbers.score_bucket(number) if kind == BUCKET else 0

    def score_item(self, kind: int, i: int, item: Any) -> int:
        """Returns how many known tokens it had."""
        column = self.engine.column_of(i)
        if not isinstance(item, Prose):
            if kind == CATEGORY:
                known = self.engine.score_observation(i)
                if known and item is True and self.has_later_kinds and isinstance(column, Texts):
                    texts = column
                    if texts.vocabulary.known == 1:
                        # Laplace's rule would take a flag that is seldom set for a sign of the rarest class.
                        self.engine.classes.clear_scores()
                        score_presence(texts, self.alpha)
                return known
            # One word, in a field of prose, may still be spelt like a known one.
            if kind != GRAMS or type(item) is not str:
                return 0
        if kind == CATEGORY or not isinstance(column, Texts):
            return 0
        texts = column
        if texts.grams is None and kind != WORDS:
            return 0
        prose = item if isinstance(item, Prose) else Prose([item], None)
        if kind == WHOLE_TEXT:
            return texts.score_whole(prose)
        if kind == WORDS:
            return texts.score_words(prose)
        return texts.score_pairs(prose) if kind == PAIRS else texts.score_grams(prose)

    def plain_token_terms(self, x: Any) -> dict[tuple[int, Any], Parts]:
        found: dict[tuple[int, Any], Parts] = {}
        sample = self.engine.sample
        for i in range(sample.size):
            for kind in range(CATEGORY, GRAMS + 1 if sample.roles[i] != NUMBER else 0):
                self.engine.classes.clear_scores()
                if self.score_item(kind, i, sample.items[i]):
                    add_parts(found.setdefault((kind, sample.field(i).path), {}), self.split(kind, i))
            if self.has_later_kinds and sample.roles[i] == TOKEN and self.starts_optional_field(i):
                self.engine.classes.clear_scores()
                score_presence(self.engine.column_of(i), self.alpha)
                found[PRESENCE, sample.field(i).path] = {ANY_VALUE: self.engine.classes.take_scores()}
        return found

    def split(self, kind: int, i: int) -> Any:
        """Each token with its part of the observation's term, which has just been scored."""
        item, term = self.engine.sample.items[i], self.engine.classes.take_scores()
        column: Any = self.engine.column_of(i)
        if kind == CATEGORY:
            return column.token_terms(self.engine.sample.numbers[i], item, term).items()
        if kind == WHOLE_TEXT:
            return [(item.whole, term)]
        by_word = word_terms if kind == WORDS else pair_terms if kind == PAIRS else gram_terms
        return by_word(column, item if isinstance(item, Prose) else Prose([item], None))
