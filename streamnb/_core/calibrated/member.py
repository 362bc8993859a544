"""The terms of a calibrated engine: up to four for a number, and as many for a text."""

from typing import Any, Final

import cython

from ..columns.drafts import Drafts
from ..naive.engine import Engine
from ..reading.prose import Prose
from ..weighing.credit import ANY_VALUE, Parts, add_parts
from ..weighing.members import EngineMember, TermKind
from .numbers import Numbers, NumberTerms
from .texts import Texts
from .vectors import Vectors
from .word_terms import gram_terms, pair_terms, word_terms

if not cython.compiled:
    from math import sqrt

    from ..reading.sample import NUMBER, POINT, TOKEN
    from .numbers import is_code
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
        self.numbers = NumberTerms()
        # What `look_over` found in the sample. A run is several observations of one field, as from a list.
        self.wholes = self.optional = 0
        self.has_declared = self.has_tokens = self.has_prose = self.has_spelling = self.has_vectors = (
            self.has_runs
        ) = False

    def collect(self) -> None:
        self.begin()
        self.look_over()
        self.take_drafts(GAUSSIAN, self.numbers.gaussians, 0.5)
        self.take_drafts(LOGNORMAL, self.numbers.lognormals, 0.5)
        self.take_drafts(BUCKET, self.numbers.buckets, 1.0)
        if self.has_declared:
            self.collect_kind(DECLARED)
        if self.has_tokens:
            self.collect_kind(CATEGORY)
        for kind in range(WHOLE_TEXT, GRAMS if self.has_prose else 0):
            self.collect_kind(kind)
        if self.has_spelling:
            self.collect_kind(GRAMS)
        if self.has_later_kinds:
            # Of many whole numbers, such as pixels, most are no codes. So their terms are divided as words' are.
            self.take_drafts(CODE, self.numbers.codes, 1 / sqrt(max(self.wholes, 1)))
            self.collect_presence()
        if self.has_vectors:
            self.collect_vectors()

    def look_over(self) -> None:
        """Draft the terms of the sample's numbers, and note what other kinds of term it may give."""
        sample, width = self.engine.sample, self.engine.classes.size
        self.numbers.gaussians.start(sample.size, width)
        self.numbers.lognormals.start(sample.size, width)
        self.numbers.buckets.start(sample.size, width)
        self.numbers.codes.start(sample.size, width)
        self.wholes = self.optional = 0
        self.has_declared = self.has_tokens = self.has_prose = self.has_spelling = self.has_vectors = (
            self.has_runs
        ) = False
        column = None
        for i in range(sample.size):
            previous, column, field = column, None, sample.fields[i]
            if sample.roles[i] == NUMBER:
                column = field.numbers
                self.wholes += is_code(sample.numbers[i])
                if type(column) is Numbers:
                    numbers = column
                    numbers.draft(sample.numbers[i], self.numbers, i)
                    self.has_runs |= not self.ends_field(i)
                else:
                    self.has_declared = True
            elif sample.roles[i] == TOKEN:
                column = field.tokens
                self.has_tokens = True
                if type(sample.items[i]) is Prose:
                    self.has_prose = self.has_spelling = True
                elif isinstance(column, Texts):
                    texts = column
                    self.has_spelling |= texts.grams is not None
            elif sample.roles[i] == POINT:
                column, self.has_vectors = field.vector, True
            if column is not None and column is not previous:
                self.optional += is_ever_absent(column)

    def ends_field(self, i: int) -> bool:
        return (
            i + 1 == self.engine.sample.size or self.engine.sample.fields[i + 1] is not self.engine.sample.fields[i]
        )

    def take_drafts(self, kind: int, drafts: Drafts, scale: float) -> None:
        if not drafts.size:
            return
        drafts.finish()
        sample, known, place = self.engine.sample, 0, 0
        if self.is_aligned and not self.has_runs:
            self.matrix.take_drafts(self.first_kind + kind, drafts, sample, scale)
            return
        for draft in range(drafts.size):
            for c in range(drafts.width):
                self.engine.classes.scores[c] += drafts.scores[draft * drafts.width + c]
            known += 1
            if known == 1:
                place = drafts.places[draft]
                while not self.ends_field(place):
                    place += 1
            if draft + 1 == drafts.size or drafts.places[draft + 1] > place:
                self.take_term(kind, place, scale / sqrt(known))
                known = 0

    def collect_kind(self, kind: int) -> None:
        sample, known = self.engine.sample, 0
        for i in range(sample.size):
            if sample.roles[i] == NUMBER:
                if kind == DECLARED and type(self.engine.column_of(i)) is not Numbers:
                    known += self.engine.score_observation(i)
            elif kind != DECLARED:
                known += self.score_item(kind, i, sample.items[i])
            if known and self.ends_field(i):
                self.take_term(kind, i, 1 / sqrt(known))
                known = 0

    def collect_presence(self) -> None:
        """Fields tend to come and go together, so their terms are divided as those of a text's words are."""
        for i in range(self.engine.sample.size if self.optional else 0):
            if self.starts_optional_field(i):
                score_presence(self.engine.column_of(i), self.alpha)
                self.take_term(PRESENCE, i, 1 / sqrt(self.optional))

    def collect_vectors(self) -> None:
        sample = self.engine.sample
        for kind in range(DISTANCE, ANGLE + 1):
            for i in range(sample.size):
                column = self.engine.column_of(i)
                if isinstance(column, Vectors):
                    vectors = column
                    if vectors.score_term(sample.items[i], kind == ANGLE):
                        self.take_term(kind, i, 1.0)

    def starts_optional_field(self, i: int) -> bool:
        column = self.engine.column_of(i)
        return column is not None and not (i and column is self.engine.column_of(i - 1)) and is_ever_absent(column)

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
