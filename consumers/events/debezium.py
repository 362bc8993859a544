"""Debezium's change events: what to unlearn and to learn, so that the model follows the table."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from streamnb._hosting import quote

from ..errors import Rejected
from ..records import SKIP, Skip
from .decoding import Event, as_event, parse_json_text
from .envelopes import is_connect
from .logical_types import moment, scaled_decimal, text_of
from .table import Table

_SETTINGS = {
    "postgresql": "ALTER TABLE … REPLICA IDENTITY FULL",
    "mysql": "binlog_row_image=FULL",
    "mariadb": "binlog_row_image=FULL",
    "oracle": "ALTER TABLE … ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS",
    "mongodb": "changeStreamPreAndPostImages, with capture.mode=change_streams_update_full_with_pre_image",
}
# For a large value that the database left out of its log: as text, as bytes, as an array and as a map.
_UNAVAILABLE = "__debezium_unavailable_value"
_AS_TEXT = _UNAVAILABLE, text_of(_UNAVAILABLE.encode()), _UNAVAILABLE.encode().hex()
_PLACEHOLDERS = (*_AS_TEXT, *([text] for text in _AS_TEXT), [*_UNAVAILABLE.encode()], {_UNAVAILABLE: _UNAVAILABLE})
# What Debezium puts in a column that it knows nothing of: null, or under NOT NULL the zero of its type.
_EPOCHS = (moment(0), "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z")
_BLANKS: tuple[Any, ...] = (None, 0, "", [], {}, "AA==", *_EPOCHS)
_MAX_BLANK_ROWS = 100_000
_WATCHED_ROWS = 300
_TELLTALE_VALUES = 20
_SHORT_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){0,3}[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/]{2}|[A-Za-z0-9+/]=|==)")


class RowChange(NamedTuple):
    """An update, or a delete if `after` is None. `before` is None only where a gap was accepted."""

    before: Event | None
    after: Event | None


def is_change(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("op"), str):
        return False
    images = [value[side] for side in ("before", "after") if side in value]
    if not images:
        return value["op"] in ("t", "m") and "source" in value
    return "source" in value or any(isinstance(image, dict) for image in images) or value["op"] in tuple("crudt")


class Changes:
    """Reads one topic's or file's changes. `decode` reads a record's key, which names the key's columns."""

    def __init__(self, decode: Callable[[bytes], Any], table: Table) -> None:
        self._decode = decode
        self._table = table
        self._key_columns: set[str] | None = None
        self._blank_rows: set[int] = set()
        self._seen_whole = False
        self._rows = 0
        self._always_filled: set[str] = set()
        self._encoded: dict[str, set[str] | None] = {}

    def read(
        self, change: dict[str, Any], partition: str, offset: int, key: bytes | None, has_schema: bool
    ) -> Event | RowChange | Skip:
        """A new row is an event like any other."""
        operation, table = change["op"], self._table
        if operation == "t":
            table.gap("the table was truncated, and Debezium does not say which rows went")
        if operation in ("t", "m"):  # the second is a message in the database's log, about no row
            return SKIP
        if operation not in ("c", "r", "u", "d"):
            raise Rejected("bad_envelope", f"Debezium has no operation {quote(operation)}")
        if self._key_columns is None and key:
            self._key_columns = self._columns_of(key)
        source = change["source"] if isinstance(change.get("source"), dict) else {}
        connector = str(source.get("connector"))
        after = None if operation == "d" else _row(change.get("after"))
        if after is None and operation != "d":
            raise Rejected("bad_envelope", f"a Debezium change with the op {quote(operation)} needs `after`")
        # Several tables may be routed to one topic, and each has a snapshot of its own.
        where = f"{partition} {source.get('db')}.{source.get('schema')}.{source.get('table')}"
        table.check_snapshot(where, offset, operation == "r", source.get("snapshot"))
        before = None
        if operation in "ud":
            before = self._whole(self._filled(_row(change.get("before")), None, connector), operation, connector)
        after = self._filled(after, before, connector)
        if connector != "mongodb":  # whose documents need not be alike
            table.check_columns(where, offset, before, after)
        if after is None:
            return SKIP if before is None else RowChange(before, None)
        self._note(after)
        if self._rows <= _WATCHED_ROWS and not has_schema:
            self._watch_for_decimals(after)
        return RowChange(before, after) if operation == "u" else after

    def _filled(self, row: Event | None, earlier: Event | None, connector: str) -> Event | None:
        """Without placeholders. One stands for a value that did not change, so the `earlier` row may have it."""
        for name, value in row.items() if row else ():
            if row and type(value) in (str, list, dict) and value in _PLACEHOLDERS:
                row[name] = earlier.get(name) if earlier else None
                if earlier is None and not self._table.ignores(name):
                    remedy = f"{_SETTINGS[connector]} would supply it. " if connector == "postgresql" else ""
                    self._table.unusable(name, "is a large object whose value Debezium does not send", remedy)
        return row

    def _note(self, row: Event) -> None:
        """What the table's own rows look like, to tell them from a `before` that Debezium made up."""
        self._rows += 1
        if self._is_blank(row) and len(self._blank_rows) < _MAX_BLANK_ROWS:
            self._blank_rows.add(_fingerprint(row))
        if not self._seen_whole:
            filled = {name for name, value in row.items() if value not in _BLANKS}
            self._always_filled = filled if self._rows == 1 else filled & self._always_filled

    def _whole(self, before: Event | None, operation: str, connector: str) -> Event | None:
        """No field says whether `before` is whole, so one with nothing but its key is doubted."""
        if before is not None:
            if not self._is_blank(before) and not self._is_unlike_any_row(before):
                self._seen_whole = True
                return before
            has_zeros = sum(value is not None for value in before.values()) > len(self._key_columns or [0])
            if _fingerprint(before) in self._blank_rows or (self._seen_whole and has_zeros):
                return before
        setting = (
            _SETTINGS.get(connector) or f"in PostgreSQL {_SETTINGS['postgresql']}, in MySQL {_SETTINGS['mysql']}"
        )
        kind = "an update" if operation == "u" else "a delete"
        self._table.gap(
            f"{kind} does not have the whole row as it was, so that cannot be unlearnt",
            f"Give the database the setting {setting}, and start a new state from a new snapshot",
        )
        return None

    def _is_blank(self, row: Event) -> bool:
        """Nothing but its key, which is taken for one column unless the record's key tells."""
        spare = 0 if self._key_columns else 1
        for name, value in row.items():
            if value not in _BLANKS and name not in (self._key_columns or ()):
                spare -= 1
                if spare < 0:
                    return False
        return True

    def _is_unlike_any_row(self, before: Event) -> bool:
        """A column with a default gets that in place of a blank, which only the other columns give away."""
        if self._seen_whole or self._rows < _TELLTALE_VALUES:
            return False
        expected = self._always_filled - (self._key_columns or set())
        return sum(before.get(name) in _BLANKS for name in expected) >= max(2, len(expected) / 2)

    def _columns_of(self, key: bytes) -> set[str]:
        try:
            columns = self._decode(key)
        except Rejected:
            return set()
        columns = columns["payload"] if is_connect(columns) else columns
        return set(columns) if isinstance(columns, dict) else set()

    def _watch_for_decimals(self, row: Event) -> None:
        """Without the schema, nothing says that a text is a decimal, nor where its point goes."""
        for name, value in row.items():
            if isinstance(value, str) and (seen := self._encoded.setdefault(name, set())) is not None:
                seen.add(value)
                if not _SHORT_BASE64.fullmatch(value) or self._table.has_kind_for(name):
                    self._encoded[name] = None
                elif len(seen) >= _TELLTALE_VALUES and not "".join(seen).isalnum():
                    self._encoded[name] = None
                    self._table.gap(
                        f"the column {quote(name)} has decimals in base64, with no schema for their scale",
                        "Give the connector decimal.handling.mode=double, or its converter schemas.enable=true; "
                        f"or say what the column is with --feature {name}=ignore or =categorical",
                    )


def _fingerprint(row: Event) -> int:
    return hash(tuple(quote(value) for value in row.values()))


def _row(image: Any) -> Event | None:
    if image is None:
        return None
    # MongoDB's connector gives a document as JSON text.
    row = as_event(parse_json_text(image) if isinstance(image, str) else image)
    for name, value in row.items():
        # A NUMERIC column of no fixed scale describes itself, so it needs no schema.
        if type(value) is dict and value.keys() == {"scale", "value"} and isinstance(value["value"], str):
            try:
                row[name] = scaled_decimal(value)
            except (ValueError, TypeError, ArithmeticError):
                raise Rejected("bad_envelope", f"the column {quote(name)} has a malformed decimal") from None
    return row
