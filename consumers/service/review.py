"""The waiting events that have no label, in the order of how sure their answers were.

The order is a table beside the waiting records, so memory stays flat. It is no part of a checkpoint: a replay
notes every later request again, and each row is checked against the store before it is shown.
"""

import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Any

from streamnb import InvalidSample
from streamnb._hosting import tenant_key

from ..cases import Case, Labelled
from ..engine.waiting.database import Database
from ..engine.waiting.entries import Name, WaitingEvent, unpack
from ..events.decoding import parse_json
from ..outcome import Answers
from .session import Session

_ONE_IN = 10
_NOTES_AT_MOST = 4096
_ROWS_AT_ONCE = 128
_ASKED_AGAIN = 200  # events with no real answer, which the present model ranks
_PROBES = 500
_UNFAMILIAR = 1e-12  # of its probability is left to an answer that is flagged, which puts it before all others

Row = tuple[int, Name]  # an event's offset and name


def _sureness(probabilities: dict[str, float], answer: dict[str, Any] | None = None) -> float:
    """The likeliest class's probability; 0 from a model that had no two classes to choose from."""
    share = _UNFAMILIAR if answer and answer.get("unfamiliar") else 1.0
    return share * max(probabilities.values()) if len(probabilities) > 1 else 0.0


class ReviewQueue:
    def __init__(self, session: Session, database: Database) -> None:
        self._session, self._database = session, database
        # Most labels follow their events closely, and then the table never hears of either.
        self._new: dict[Name, tuple[int, float, int | None]] = {}
        self._relabelled: set[Name] = set()
        self._places = 0  # given out since the last random one, in lists too short to have their own
        self._among = "1"  # in SQL: the rows that `pick` chooses from
        self._random = random.Random()
        if not database.run("SELECT 1 FROM sqlite_master WHERE name = 'review'"):
            self._build()

    def _build(self) -> None:
        """In one transaction, so a table that is there is whole."""
        session, run = self._session, self._database.run
        run("CREATE TABLE review (place INTEGER PRIMARY KEY, name BLOB, sureness REAL, owner INTEGER)")
        run("CREATE INDEX review_order ON review (sureness)")
        run("CREATE INDEX review_of_tenant ON review (owner, sureness) WHERE owner NOT NULL")
        for entry in session.join.events.entries(session.join.oldest_event):
            self._update(entry)
            session.beat()

    def _update(self, entry: WaitingEvent) -> None:
        if self._session.policy.is_waiting(entry):
            row = entry.offset, entry.names[0], self._sureness_of(entry), entry.owner or None
            self._database.run("INSERT OR REPLACE INTO review VALUES (?, ?, ?, ?)", row)
        else:
            self._database.run("DELETE FROM review WHERE place = ?", (entry.offset,))

    def _sureness_of(self, entry: WaitingEvent) -> float:
        """A rebuilt event has lost its answer, which the journal has as far as --top left it, and with its flag."""
        if entry.probabilities is not None and not self._session.flags_unfamiliar:
            return _sureness(entry.probabilities)
        answer = parse_json(self._session.journal.event(entry.offset)[1])
        return _sureness(entry.probabilities or answer["probabilities"], answer)

    def note_events(self, events: list[Any], answers: Answers) -> None:
        """Theirs are the last of the answers."""
        extras = answers.extras[-len(events) :] or [None] * len(events)
        for event, guess, extra in zip(events, answers.guesses[-len(events) :], extras, strict=True):
            if event.label is None:
                self._new[event.names[0]] = (
                    event.record.offset,
                    _sureness(guess[1], extra),
                    tenant_key(event.tenant) or None,
                )

    def note_labels(self, labels: Iterable[Any]) -> None:
        for late in labels:
            if late.label is None or self._new.pop(late.names[0], None) is None:
                self._relabelled.add(late.names[0])

    def note_replayed(self, cases: list[Case]) -> None:
        """The table may know them from before, and under another --skip."""
        self._relabelled.update(case.names[0] for case in cases if isinstance(case, Labelled) and case.names)
        self.flush(if_full=True)

    def flush(self, if_full: bool = False) -> None:
        """Only once the journal has all that was noted, since a row that is deleted here stays so."""
        if if_full and len(self._new) + len(self._relabelled) < _NOTES_AT_MOST:
            return
        rows = [(offset, name, *rest) for name, (offset, *rest) in self._new.items()]
        self._database.run_many("INSERT OR REPLACE INTO review VALUES (?, ?, ?, ?)", rows)
        for entry in filter(None, map(self._session.held, self._relabelled)):
            self._update(entry)
        self._new, self._relabelled = {}, set()

    def drop_ended(self) -> None:
        first = self._session.journal.offset_at(self._session.join.oldest_event)
        self._database.run("DELETE FROM review WHERE place < ?", (first,))

    def forget(self, tenant: str) -> None:
        self.flush()
        self._database.run("DELETE FROM review WHERE owner = ?", (tenant_key(tenant),))

    def pick(self, limit: int, passed_over: set[int], tenant: str | None) -> list[int]:
        """The offsets of the least sure events, with a random one in each tenth place."""
        self.flush()
        self.drop_ended()
        self._among = "1" if tenant is None else f"owner = {tenant_key(tenant):d}"
        self._places += limit % _ONE_IN
        random_places = {*range(_ONE_IN - 1, limit, _ONE_IN), *[limit - 1] * (self._places >= _ONE_IN)}
        self._places %= _ONE_IN
        least_sure = self._waiting(self._least_sure(), passed_over)
        picked = list(itertools.islice(least_sure, limit - len(random_places)))
        others = self._waiting(self._at_random(limit + len(passed_over)), {*picked, *passed_over})
        for place, offset in zip(sorted(random_places), others, strict=False):
            picked.insert(place, offset)
        return picked

    def _entry(self, row: Row) -> WaitingEvent | None:
        entry = self._session.held(row[1])
        if entry is not None and entry.offset == row[0] and self._session.policy.is_waiting(entry):
            return entry
        self._database.run("DELETE FROM review WHERE place = ?", (row[0],))
        return None

    def _waiting(self, rows: Iterable[Row], left_out: set[int]) -> Iterator[int]:
        seen = set(left_out)
        for row in rows:
            if row[0] not in seen and self._entry(row) is not None:
                seen.add(row[0])
                yield row[0]

    def _least_sure(self) -> Iterator[Row]:
        yield from sorted(self._unanswered(), key=lambda row: (self._sureness_now(row), row))
        query = f"SELECT sureness, place, name FROM review WHERE {self._among} AND (sureness, place) > (?, ?) "
        query += "ORDER BY 1, 2 LIMIT ?"
        after = -1.0, 0
        while rows := self._database.run(query, (*after, _ROWS_AT_ONCE)):
            yield from (row[1:] for row in rows)
            after = rows[-1][:2]

    def _unanswered(self) -> list[Row]:
        """Some of those that came before the model could answer, as a backlog does. They are all equally unsure."""
        run = self._database.run
        query = f"SELECT place, name FROM review WHERE {self._among} AND sureness = 0 AND place >= ? "
        if not (last := run(f"{query} ORDER BY place DESC LIMIT 1", (0,))):
            return []
        query += "ORDER BY place LIMIT ?"
        first = run(query, (0, _ASKED_AGAIN))
        return [*run(query, (self._random.randint(first[0][0], last[0][0]), _ASKED_AGAIN)), *first][:_ASKED_AGAIN]

    def _sureness_now(self, row: Row) -> float:
        try:
            entry = self._entry(row)
            return _sureness(self._session.served.answer(unpack(entry.features))[1]) if entry else 1.0
        except InvalidSample:
            return 1.0

    def _at_random(self, enough: int) -> Iterator[Row]:
        """Guessing offsets is quick where many events wait, and shuffling where few do."""
        run, end = self._database.run, self._session.applied
        first = min(run("SELECT coalesce(min(place), 0) FROM review")[0][0], end)
        for place in self._random.sample(range(first, end), min(_PROBES, end - first)):
            yield from run(f"SELECT place, name FROM review WHERE {self._among} AND place = ?", (place,))
        yield from run(f"SELECT place, name FROM review WHERE {self._among} ORDER BY random() LIMIT ?", (enough,))
