# cython: boundscheck=True
"""Each entity's fading counts and labels, and the fields that they give an event. docs/history.md lists them."""

from collections.abc import Sequence
from typing import Any, Final

import cython
import numpy as np

from ..._errors import InvalidSample
from ..arrays import floats
from ..state import HistoryState, Replay, require
from .entities import Entities
from .labels import Labels
from .pages import Pages

if not cython.compiled:
    from math import exp, floor, log10, pow

    from .labels import MOST_CODES, TAGS, word_of

    as_int = int

MOST_NUMBERS: Final = 16
LARGEST_RATIO: Final = 1e6
DAY: Final = 86400.0
TICKS_BEFORE: Final = 2147483648.0  # labels' times are whole seconds, within 68 years of the first event

Numbers = dict[str, float]  # an event's, by path


def rounded(number: float) -> float:
    """To four digits, for the person who reads it in a reason."""
    if abs(number) < 1e-6:
        return 0.0
    scale = pow(10.0, max(3 - floor(log10(abs(number))), 0.0))
    return floor(number * scale + 0.5) / scale


class Ledger:
    """An event is given as its `keys`, one for each of `fields` and 0 where it has no such entity, and its time.

    A row of `activity` has the entity's latest time, and its count of events for each span. Each number has a table
    with its weight and its sum of sizes for each span. All of these, and the labels, are faded to that time.
    """

    def __init__(self, fields: Sequence[str], spans: dict[str, float], limit: int) -> None:
        self.fields, self.span_names = list(fields), list(spans)
        self.spans = np.array(list(spans.values()))
        self.longest = int(np.argmax(self.spans))
        self.shortest_span = min(spans.values())
        self.factors = floats(len(spans))
        self.entities, self.activity, self.labels = Entities(limit), Pages(1 + len(spans)), Labels()
        self.numbers: dict[str, tuple[Pages, list[list[str]]]] = {}  # each with the names of its fields
        self.count_names = self.names_by_span("events")
        self.codes: dict[str, int] = {}  # by the class's text
        self.classes: list[str] = []  # what the fields call each code
        self.class_names: list[list[tuple[str, ...]]] = [[]]  # by code and field
        self.owners = Pages(1)  # each row's tenant, if there are tenants
        self.own_classes: dict[int, tuple[str, ...]] = {}  # by tenant: its private ones
        self.origin = self.latest = 0.0
        self.replay: Replay | None = None

    def names_by_span(self, what: str) -> list[list[str]]:
        return [[f"{field}.{what}_{span}" for span in self.span_names] for field in self.fields]

    def add_number(self, path: str) -> None:
        self.numbers[path] = Pages(2 * len(self.spans)), self.names_by_span(f"{path}_vs_usual")

    def add_class(self, name: str) -> None:
        names = []
        for field in self.fields:
            others = "_and_".join([other for other in self.fields if other != field])
            kinds = [f"{name}_share_{self.span_names[self.longest]}", f"mostly_{name}", f"last_turned_{name}"]
            kinds += [f"still_{name}", f"{name}_streak_days", f"last_{name}_with_this_{others}"]
            names.append(tuple([f"{field}.{kind}" for kind in kinds]))
        self.class_names.append(names)
        self.classes.append(name)

    def code_of(self, name: str) -> int:
        if name not in self.codes:
            if len(self.class_names) == MOST_CODES:
                raise InvalidSample(f"a history holds at most {MOST_CODES - 1:,} classes")
            self.add_class(name)
            self.codes[name] = len(self.classes)
        return self.codes[name]

    def rename_class(self, old: str, into: str) -> None:
        """Its fields keep their names, under which the model has learnt them."""
        if old != into and old in self.codes:
            code = self.codes.pop(old)
            target = self.codes.setdefault(into, code)
            for row in range(self.entities.size if target != code else 0):
                self.labels.open(row, True)
                self.labels.join_class(code, target)

    def find_factors(self, seconds: float) -> None:
        for span in range(len(self.spans)):
            self.factors[span] = exp(-seconds / self.spans[span]) if seconds > 0 else 1.0

    def tick_of(self, time: float) -> int:
        return as_int(min(max(floor(time - self.origin) + TICKS_BEFORE, 1.0), 2 * TICKS_BEFORE - 1))

    def tag_of(self, keys: list[int]) -> int:
        """The same for events with the same entities; 0 for one with fewer than two."""
        mixed = count = 0
        for key in keys:
            mixed ^= key
            count += key != 0
        return 1 + mixed % (TAGS - 1) if count > 1 else 0

    def fields_of(self, keys: list[int], time: float, numbers: Numbers) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for field in range(len(keys)):
            key = keys[field]
            if key == 0:
                continue
            row, names = self.entities.find(key), self.count_names[field]
            page = self.activity.to_read(row) if row >= 0 else self.activity.blank
            at = self.activity.start(max(row, 0))
            if row >= 0 and time < page.floats[at] - self.shortest_span:
                continue  # its fields would tell what came long after this event
            self.find_factors(time - page.floats[at])
            for span in range(len(self.spans)):
                found[names[span]] = rounded(page.floats[at + 1 + span] * self.factors[span])
            if row >= 0:
                self.add_ratios(found, field, row, numbers)
                self.labels.open(row, False)
                self.add_shares(found, field)
                self.add_latest_labels(found, field, time, self.tag_of(keys))
        return found

    def knows_future(self, keys: list[int], time: float) -> bool:
        """Whether the time is long past, and one of these entities has had an event since: maybe this one."""
        for key in keys if time < self.latest - self.shortest_span else []:
            row = self.entities.find(key) if key else -1
            if row >= 0 and self.time_of(row) >= time:
                return True
        return False

    def time_of(self, row: int) -> float:
        return self.activity.to_read(row).floats[self.activity.start(row)]

    def add_ratios(self, found: dict[str, Any], field: int, row: int, numbers: Numbers) -> None:
        for path, number in numbers.items():
            if path in self.numbers:
                table, by_field = self.numbers[path]
                page, at, names = table.to_read(row), table.start(row), by_field[field]
                for span in range(len(self.spans)):
                    weight, size = page.floats[at + 2 * span], page.floats[at + 2 * span + 1]
                    if size > 0:
                        ratio = number * weight / size
                        found[names[span]] = rounded(min(max(ratio, -LARGEST_RATIO), LARGEST_RATIO))

    def name(self, code: int, field: int, kind: int) -> str:
        return self.class_names[code][field][kind]

    def add_shares(self, found: dict[str, Any], field: int) -> None:
        labels, most, heaviest = self.labels, 0.0, 0
        for slot in range(labels.slots()):
            share = labels.share(slot)
            if share > 0:
                found[self.name(labels.code(slot), field, 0)] = rounded(share)
                if share > most:
                    most, heaviest = share, labels.code(slot)
        if heaviest:
            found[self.name(heaviest, field, 1)] = True

    def add_latest_labels(self, found: dict[str, Any], field: int, time: float, tag: int) -> None:
        code, start = self.labels.last_code(), self.labels.streak_start()
        if code and start < 0:
            found[self.name(code, field, 2)] = True
        elif code:
            found[self.name(code, field, 3)] = True
            found[self.name(code, field, 4)] = rounded(max(self.tick_of(time) - start, 0) / DAY)
        code = self.labels.last_code_with(tag) if tag else 0
        if code:
            found[self.name(code, field, 5)] = True

    def add_event(self, keys: list[int], time: float, numbers: Numbers, owner: int) -> None:
        if not self.entities.size:
            self.origin = self.latest = time
        self.latest = max(self.latest, time)
        for path in numbers:
            if path not in self.numbers and len(self.numbers) < MOST_NUMBERS:
                self.add_number(path)
        for key in keys:  # first, so that a new one cannot take the place of another of this event's
            row = self.entities.find(key) if key else -1
            if row >= 0:
                self.entities.use(row)
        for key in keys:
            if key:
                self.count(self.row_for(key, time, owner), time, numbers)

    def row_for(self, key: int, time: float, owner: int) -> int:
        row = self.entities.find(key)
        if row < 0:
            row = self.entities.add(key)
            self.activity.clear(row)
            self.labels.table.clear(row)
            for table, _ in self.numbers.values():
                table.clear(row)
            self.activity.to_write(row).floats[self.activity.start(row)] = time
            if owner:
                self.owners.to_write(row).ints[self.owners.start(row)] = owner
        return row

    def count(self, row: int, time: float, numbers: Numbers) -> None:
        """Either the row is faded to the event's time, or a late event is faded to the row's."""
        page, at = self.activity.to_write(row), self.activity.start(row)
        is_late = time < page.floats[at]
        self.find_factors(abs(time - page.floats[at]))
        for span in range(len(self.spans)):
            page.floats[at + 1 + span] = self.summed(page.floats[at + 1 + span], 1.0, span, is_late)
        if not is_late:
            page.floats[at] = time
            self.labels.open(row, True)
            self.labels.fade(self.factors[self.longest])
        for path, (table, _) in self.numbers.items():
            page, at = table.to_write(row), table.start(row)
            weight, size = path in numbers, abs(numbers.get(path, 0.0))
            for span in range(len(self.spans)):
                place = at + 2 * span
                page.floats[place] = self.summed(page.floats[place], weight, span, is_late)
                page.floats[place + 1] = self.summed(page.floats[place + 1], size, span, is_late)

    def summed(self, held: float, amount: float, span: int, is_late: bool) -> float:
        return held + amount * self.factors[span] if is_late else held * self.factors[span] + amount

    def add_label(self, keys: list[int], time: float, name: str) -> None:
        self.change_label(keys, time, self.code_of(name), True)

    def remove_label(self, keys: list[int], time: float, name: str) -> None:
        if name in self.codes:
            self.change_label(keys, time, self.codes[name], False)

    def change_label(self, keys: list[int], time: float, code: int, adds: bool) -> None:
        """It weighs what its event does by now, so when it comes makes no difference later."""
        word = word_of(self.tick_of(time), code, self.tag_of(keys))
        for key in keys:
            row = self.entities.find(key) if key else -1
            if row >= 0:
                age = max(self.time_of(row) - time, 0.0)
                self.labels.open(row, True)
                if adds:
                    self.labels.add(word, exp(-age / self.spans[self.longest]))
                else:
                    self.labels.remove(word, exp(-age / self.spans[self.longest]))

    def forget(self, owner: int) -> None:
        """With the numbers that no other tenant has, since a field's name may tell something too."""
        self.own_classes.pop(owner, None)
        was_latest = False
        for row in reversed(self.owners.rows_with(owner)):
            was_latest |= self.time_of(row) == self.latest
            last = self.entities.remove(row)
            for table in self.tables():
                table.move(last, row)
        if was_latest:
            self.latest = max([self.time_of(other) for other in range(self.entities.size)], default=0.0)
        self.numbers = {path: pair for path, pair in self.numbers.items() if not pair[0].is_blank()}

    def tables(self) -> list[Pages]:
        return [self.activity, self.labels.table, self.owners, *[table for table, _ in self.numbers.values()]]

    def memory(self) -> int:
        return self.entities.memory() + sum([table.memory() for table in self.tables()])

    def state(self) -> HistoryState:
        """It takes no longer for a large table than copying its keys does."""
        size = self.entities.size
        keys, older = self.entities.state()
        return HistoryState(
            fields=self.fields,
            spans=self.span_names,
            max_entities=self.entities.limit,
            evicted=self.entities.evicted,
            origin=self.origin,
            latest=self.latest,
            replay=self.replay,
            classes=list(self.classes),
            codes=dict(self.codes),
            keys=keys,
            older=older,
            activity=self.activity.state(size),
            labels=self.labels.table.state(size),
            numbers={path: table.state(size) for path, (table, _) in self.numbers.items()},
            owners=self.owners.state(size) if self.owners.pages else [],
            own_classes=dict(self.own_classes),
        )

    def restore(self, state: HistoryState) -> None:
        self.entities.restore(state.keys, state.older, state.evicted)
        size, codes = self.entities.size, list(state.codes.values())
        require(len(state.numbers) <= MOST_NUMBERS, "a history has too many numbers")
        require(all([0 < code <= len(state.classes) for code in codes]), "a history's classes are out of range")
        self.labels.restore(state.labels, size, len(state.classes))
        for words in self.activity.restore(state.activity, size):
            require((abs(words) <= 1e100).all() and (words[:, 1:] >= 0).all(), "a history's count is out of range")
        for path, parts in state.numbers.items():
            self.add_number(path)
            for words in self.numbers[path][0].restore(parts, size):
                require(((words >= 0) & (words < 1e150)).all(), "a history's sum is out of range")
        for name in state.classes:
            self.add_class(name)
        self.owners.restore(state.owners, size if state.owners else 0)
        self.codes, self.own_classes = dict(state.codes), dict(state.own_classes)
        self.origin, self.latest, self.replay = state.origin, state.latest, state.replay
