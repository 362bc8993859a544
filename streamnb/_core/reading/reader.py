"""The walk from a user's dict to a checked sample. Nothing here touches statistics."""

from collections.abc import Mapping
from typing import Any, Final

import cython

from ..._errors import quote
from ..values import MAX_DEPTH, as_mapping, is_missing, is_moment, native, plain, refusal
from .dates import is_compact_date
from .fields import Field, Fields
from .numerals import AmbiguousNumber, Credit
from .sample import Sample
from .vectors import LEAST_GUESSED, NO_VECTORS, VectorReader

if not cython.compiled:
    from math import copysign, log1p
    from math import nan as NAN

    from .fields import AUTOMATIC, BERNOULLI, CATEGORICAL, IGNORE, LOGNORMAL, MULTINOMIAL, VECTOR
    from .rules import DATE, PROSE
    from .sample import IGNORED, NUMBER, POINT, TOKEN
    from .text import cut

    int_as_float = float

EXACT_FLOATS: Final = 9007199254740992.0  # 2**53, from where a float loses a whole number's last digits


def number_of(name: Any, value: Any) -> float:
    """A number within the limits, or NaN if the value is missing."""
    if type(value) is float:
        number = value
    elif type(value) is int:
        number = int_as_float(value)
    else:
        return unusual_number_of(name, value)
    if abs(number) > 1e100:
        raise refusal(name, f"{quote(value)} is infinite or beyond ±1e100")
    return number


def unusual_number_of(name: Any, value: Any) -> float:
    value = plain(value)
    if value is None:
        return NAN
    if not isinstance(value, int | float):
        raise refusal(name, f"expected a number, got {quote(value)}")
    return number_of(name, int(value) if type(value) is bool else value)


def token_of(key: Any) -> Any:
    if type(key) is str:
        return cut(key)
    if type(key) is int:
        return key
    return cut("".join(key)) if isinstance(key, str) else native(key)


class Reader:
    """Reads `field → number`. Subclasses read the other kinds of input."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.sample = Sample()
        self.vectors: VectorReader | None = None

    def read(self, x: Any) -> None:
        self.sample.size = 0
        self.fields.trim()
        self.read_mapping(x if isinstance(x, dict) else as_mapping(x))

    def read_mapping(self, x: Any) -> None:
        sample = self.sample
        for key, value in x.items():
            number = number_of(key, value)
            if number != number:
                continue
            previous = sample.fields[sample.size]
            if previous is not None and previous.key is key and previous.numbers is not None:
                # The sample before left this very field in place, so only the number is new.
                sample.numbers[sample.size] = number
                sample.size += 1
            else:
                sample.add(self.fields.child(self.fields.root, key), NUMBER, number, None)

    def read_category(self, field: Field, value: Any) -> None:
        if type(value) is not int and type(value) is not bool:
            if type(value) is str:
                if not value or value.isspace():
                    return
            elif is_missing(value):
                return
            value = token_of(value)
            if type(value) is float:
                number_of(field.path, value)
            try:
                hash(value)
            except TypeError:
                raise refusal(field.path, f"a category must be hashable, not {quote(value)}") from None
        self.sample.add(field, TOKEN, 1.0, value)

    def read_counts(self, field: Field, counts: Any, named: bool) -> None:
        for key, value in counts.items():
            name = f"{field.path}.{key}" if named else key
            count = number_of(name, value)
            if count < 0:
                raise refusal(name, f"the count {quote(value)} is negative")
            if count > 0:
                self.sample.add(field, TOKEN, count, token_of(key))


class CategoryReader(Reader):
    def read_mapping(self, x: Any) -> None:
        for key, value in x.items():
            self.read_category(self.fields.child(self.fields.root, key), value)


class CountReader(Reader):
    """The whole sample is one field, `bag`."""

    def __init__(self, fields: Fields) -> None:
        Reader.__init__(self, fields)
        self.bag = fields.at("tokens")

    def read_mapping(self, x: Any) -> None:
        self.read_counts(self.bag, x, False)


class PresenceReader(CountReader):
    def __init__(self, fields: Fields, threshold: float) -> None:
        CountReader.__init__(self, fields)
        self.threshold = threshold

    def read_mapping(self, x: Any) -> None:
        present = {token_of(key): None for key, value in x.items() if number_of(key, value) > self.threshold}
        self.sample.add(self.bag, TOKEN, 1.0, list(present))


class AutomaticReader(Reader):
    """Reads any JSON-like event by the rules in docs/events.md."""

    def __init__(self, fields: Fields, reads_vectors: bool = False) -> None:
        Reader.__init__(self, fields)
        if "vector" in fields.features.values() and not reads_vectors:
            raise ValueError(f"features: {NO_VECTORS}")
        self.promised: dict[Any, int] = {}
        self.vectors = VectorReader(fields, self.promised) if reads_vectors else None
        self.least_guessed = LEAST_GUESSED
        self.is_in_batch = False
        self.has_bernoulli = "bernoulli" in fields.features.values()
        self.rules = fields.rules
        self.reads_codes = False  # whether the columns take a whole number for a category too
        self.last_text = ""
        self.last_words: list[str] = []
        # Among the sample's first `surveyed` observations: the fields without statistics, and the last such.
        self.unplaced: set[Field] = set()
        self.surveyed = self.last_unplaced = 0
        self.dropped_list = False

    def read_mapping(self, x: Any) -> None:
        self.surveyed = 0
        if self.promised and not self.is_in_batch:
            self.promised.clear()
        sample = self.sample
        for key, value in x.items():
            if not self.renews_number(sample, key, value):
                self.read_value(self.fields.child(self.fields.root, key), value, 1)
        if self.has_bernoulli:
            self.gather_presence()

    def renews_number(self, sample: Sample, key: Any, value: Any) -> bool:
        """A short cut for a number that no rule applies to, where the sample before left its field in place."""
        if type(value) is float:
            number = value
        elif type(value) is int:
            number = int_as_float(value)
        else:
            return False
        i = sample.size
        field = sample.fields[i]
        if field is None or field.key is not key or not field.is_plain or field.numbers is None:
            return False
        if sample.roles[i] != NUMBER or not abs(number) < EXACT_FLOATS:
            return False
        sample.numbers[i], sample.size = number, i + 1
        return True

    def read_members(self, parent: Field, members: Any, depth: int) -> None:
        for key, value in members.items():
            self.read_value(self.fields.child(parent, key), value, depth)

    def read_value(self, field: Field, value: Any, depth: int) -> None:
        if value is None:
            return
        if field.kind == IGNORE and not isinstance(value, Mapping):
            self.sample.add(field, IGNORED, 0.0, "features")
        elif field.kind == CATEGORICAL and not isinstance(value, Mapping):
            self.read_category(field, tuple(value) if isinstance(value, list) else value)
        elif field.kind == VECTOR or (
            field.numbers is None and field.tokens is None and self.vectors is not None and self.vectors.has(field)
        ):
            self.read_vector(field, value)
        elif type(value) is float or type(value) is int:
            self.read_number(field, value)
        elif type(value) is str:
            self.read_text(field, value)
        elif type(value) is bool:
            if field.kind == AUTOMATIC:
                self.sample.add(field, TOKEN, 1.0, value)
            else:
                self.read_number(field, value)
        elif type(value) is dict or type(value) is list:
            self.read_nested(field, value, depth + 1)
        elif is_moment(value):
            self.sample.add(field, IGNORED, 0.0, "time")
        else:
            simple = plain(value)
            if simple is value:
                raise refusal(field.path, f"a value of type {type(value).__name__} is not JSON-like")
            self.read_value(field, simple, depth)

    def read_vector(self, field: Field, value: Any) -> None:
        if self.vectors is None:
            raise refusal(field.path, NO_VECTORS)
        data = self.vectors.declared(field, value)
        if data is not None:
            self.sample.add(field, POINT, 1.0, data)

    def read_if_vector(self, field: Field, value: Any, size: int) -> bool:
        """For a list, or the text of one, that has at most `size` items."""
        if self.vectors is None or field.kind != AUTOMATIC:
            return False
        if size < self.least_guessed and not (size and (field.vector is not None or self.promised)):
            return False
        data = self.vectors.guessed(field, value)
        if data is not None:
            self.sample.add(field, POINT, 1.0, data)
        return data is not None

    def read_number(self, field: Field, value: Any) -> None:
        number = number_of(field.path, value)
        if number != number:
            return
        if field.kind == AUTOMATIC:
            if (field.names_time or field.names_date) and self.is_time(field, number):
                self.sample.add(field, IGNORED, 0.0, "time")
                return
            if field.names_id and number % 1 == 0:
                # As text, because JSON writers send large ids as strings and frames turn them into floats.
                self.sample.add(field, TOKEN, 1.0, str(int(value)))
                return
            if self.reads_codes and abs(number) >= EXACT_FLOATS and type(value) is int:
                self.sample.add(field, TOKEN, 1.0, str(value))
        elif field.kind == LOGNORMAL:
            number = copysign(log1p(abs(number)), number)
        elif self.counts_tokens(field):
            raise refusal(field.path, f"expected text, a list of tokens or counts, got {quote(value)}")
        self.sample.add(field, NUMBER, number, None)

    def counts_tokens(self, field: Field) -> bool:
        return field.kind == MULTINOMIAL or field.kind == BERNOULLI

    def is_time(self, field: Field, number: float) -> bool:
        if field.names_time and number >= field.least_time:
            return True
        return field.names_date and is_compact_date(number)

    def read_text(self, field: Field, given: str) -> None:
        if field.kind != AUTOMATIC:
            self.read_declared_text(field, given.strip())
            return
        if len(given) > 2 and given[0] == "[" and self.read_if_vector(field, given, len(given) // 2):
            return
        reading = self.rules.reading_of(given, field.names_date, field.names_id)
        if type(reading) is tuple:
            self.add_tokens(field, reading)
        elif reading is PROSE:
            self.read_words(field, given.strip())
        elif reading is DATE:
            self.sample.add(field, IGNORED, 0.0, "time")
        elif type(reading) is int:
            self.read_digits(field, given.strip(), reading)
        elif type(reading) is float:
            self.read_number(field, reading)
        elif type(reading) is Credit:
            self.read_number(field, reading.number)
            self.sample.add(field, TOKEN, 1.0, "cr")
        else:
            self.read_number(self.fields.child(field, reading.form), reading.digits)

    def read_digits(self, field: Field, text: str, number: Any) -> None:
        if self.reads_codes or field.names_id or self.is_time(field, number):
            self.read_number(field, number)
        else:
            self.sample.add(field, TOKEN, 1.0, text)

    def read_declared_text(self, field: Field, text: str) -> None:
        if not text:
            return
        if self.counts_tokens(field):
            self.read_words(field, text)
            return
        try:
            number: Any = float(text)
        except ValueError:
            number = self.rules.number_in(text)
        if number is None:
            raise refusal(field.path, f"expected a number, got {quote(text)}")
        if type(number) is AmbiguousNumber:
            raise refusal(field.path, f"{quote(text)} is ambiguous: {number.digits} or {number.digits / 1000.0}")
        self.read_number(field, number.number if type(number) is Credit else number)

    def add_tokens(self, field: Field, tokens: tuple[str, ...]) -> None:
        for token in tokens:
            self.sample.add(field, TOKEN, 1.0, token)

    def read_words(self, field: Field, text: str) -> None:
        # An event is usually predicted and then learnt, so its text comes twice in a row.
        if text != self.last_text:
            self.last_words = self.rules.words(text)
            self.last_text = text
        self.note_presence(field)
        for word in self.last_words:
            self.sample.add(field, TOKEN, 1.0, word)

    def read_nested(self, field: Field, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise refusal(field.path, f"nesting deeper than {MAX_DEPTH}")
        self.note_presence(field)
        if type(value) is list:
            if not self.read_if_vector(field, value, len(value)):
                self.read_list(field, value, depth)
        elif self.counts_tokens(field):
            self.read_counts(field, value, True)
        else:
            self.read_members(field, value, depth)

    def read_list(self, field: Field, items: list[Any], depth: int) -> None:
        """A list whose positions do not all fit in `max_fields` is ignored whole, like any list around it."""
        start, room = self.sample.size, self.fields.room()
        position = 0
        while position < len(items):  # reading an item may shorten the list
            self.dropped_list = False
            has_own_field = self.read_item(field, position, items[position], depth)
            if has_own_field and (self.dropped_list or (self.sample.size > room and self.overflows(start, room))):
                self.drop_list(field, start)
                return
            position += 1
        self.dropped_list = False

    def overflows(self, start: int, room: int) -> bool:
        """Whether the observations from `start` on bring a new field, and the sample too many."""
        sample = self.sample
        if self.rules.keeps_known_lists and start < sample.size and sample.field(start).is_stored():
            return False
        if not self.surveyed:
            self.unplaced.clear()
            self.last_unplaced = -1
        for i in range(self.surveyed, sample.size):
            if sample.roles[i] != IGNORED and not sample.field(i).is_stored():
                self.unplaced.add(sample.fields[i])
                self.last_unplaced = i
        self.surveyed = sample.size
        return self.last_unplaced >= start and len(self.unplaced) > room

    def drop_list(self, field: Field, start: int) -> None:
        self.unplaced.difference_update(self.sample.fields[start : self.sample.size])
        self.surveyed = self.sample.size = start
        self.last_unplaced = -1
        self.dropped_list = True
        self.sample.add(field, IGNORED, 0.0, "max_fields")

    def read_item(self, field: Field, position: int, item: Any, depth: int) -> bool:
        """Returns whether its position is a field of its own."""
        if type(item) is not str:
            item = plain(item)
        if type(item) is str and (field.kind == AUTOMATIC or self.counts_tokens(field)):
            text = item.strip()
            is_whole = field.kind != AUTOMATIC or field.names_id
            self.add_tokens(field, self.rules.whole(text) if is_whole else self.rules.item_tokens(text))
        elif type(item) is dict:
            self.read_nested(field, item if self.counts_tokens(field) else self.rules.members(item), depth + 1)
        elif self.counts_tokens(field):
            self.read_category(field, item)
        elif item is not None:
            self.read_value(self.fields.child(field, position), item, depth)
            return True
        return False

    def note_presence(self, field: Field) -> None:
        """A Bernoulli field with no tokens, unlike a missing one, says that all are absent."""
        if field.kind == BERNOULLI:
            self.sample.add(field, TOKEN, 0.0, None)

    def gather_presence(self) -> None:
        """Replace each Bernoulli field's tokens by one observation: the list of them."""
        sample = self.sample
        present: dict[Field, dict[Any, None]] = {}
        size = sample.size
        sample.size = 0
        for i in range(size):
            field = sample.field(i)
            if field.kind == BERNOULLI and sample.roles[i] == TOKEN:
                tokens = present.setdefault(field, {})
                if sample.numbers[i] > 0:
                    tokens[sample.items[i]] = None
            else:
                sample.add(field, sample.roles[i], sample.numbers[i], sample.items[i])
        for field, tokens in present.items():
            sample.add(field, TOKEN, 1.0, list(tokens))
