"""`learn --answers`: each row's answer, in the order of the rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamnb._hosting import write_atomically

from ..cases import Event
from ..engine.waiting.database import Database
from ..events.answers import answers_in, encode, no_answer
from ..outcome import Outcome


class AnswersFile:
    """They wait in a temporary table, since shuffled rows are answered in another order."""

    def __init__(self, with_id: bool, has_rule: bool) -> None:
        self._with_id, self._has_rule = with_id, has_rule
        self._labels: dict[int, Any] = {}
        self._table = Database(None, 16 << 20)
        self._table.run("CREATE TABLE answers (row INTEGER PRIMARY KEY, line BLOB)")

    def note_labels(self, events: list[Event]) -> None:
        self._labels.update((event.record.offset, event.label) for event in events)

    def add(self, outcome: Outcome) -> None:
        """A row that the model refuses only when its label comes keeps the answer that it had."""
        lines = [
            (record.offset, answer)
            for answers in outcome.answers.values()
            for record, answer in zip(answers.records, answers_in(answers, self._with_id), strict=True)
        ]
        lines += [(reject.record.offset, no_answer(reject.detail, self._has_rule)) for reject in outcome.rejects]
        rows = [(row, encode(answer | {"label": self._labels.pop(row, None)}) + b"\n") for row, answer in lines]
        self._table.run_many("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)

    def save(self, path: Path) -> None:
        def parts() -> Iterator[bytes]:
            last = -1
            while rows := self._table.run("SELECT * FROM answers WHERE row > ? ORDER BY row LIMIT 1000", (last,)):
                last = rows[-1][0]
                yield b"".join(line for _, line in rows)

        write_atomically(path, parts())
