"""What is known of the table that a model follows, to notice where Debezium's changes stop matching it."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from streamnb._hosting import Model, arguments_of, quote

from ..errors import ConsumerError
from ..sections import each_of, pack
from .decoding import Event

log = logging.getLogger("streamnb")

_SECTION = "table"
_MAX_COLUMNS = 10_000
_ANEW = "To follow the table exactly, start a new state from a new snapshot"


class _Seen(msgspec.Struct):
    """Of one table in one partition. All are offsets, so reading records again changes nothing."""

    first: int
    snapshot_end: int | None = None  # the snapshot's last row, or else the first change
    columns: dict[str, int] = {}  # where each first had a value


class Table:
    def __init__(
        self,
        models: Iterable[Model] = (),
        id_field: str | None = None,
        accept_gap: bool = False,
        warn: Callable[[str], None] = log.warning,
    ) -> None:
        self._features = [arguments_of(model).get("features") or {} for model in models] or [{}]
        self._id_field = id_field
        self._accept_gap = accept_gap
        self._warn = warn
        self._seen: dict[str, _Seen] = {}
        self.rows_read = 0  # stands for the offset in files

    def ignores(self, column: str) -> bool:
        return column == self._id_field or all(kinds.get(column) == "ignore" for kinds in self._features)

    def has_kind_for(self, column: str) -> bool:
        return column == self._id_field or all(column in kinds for kinds in self._features)

    def gap(self, problem: str, remedy: str = _ANEW) -> None:
        """Stops the run, unless --accept-gap was given."""
        if not self._accept_gap:
            raise ConsumerError(f"{problem}. {remedy}; `consume --accept-gap` goes on with an inexact model")
        self._warn(f"{problem}; accepted by --accept-gap")

    def unusable(self, column: str, problem: str, remedy: str = "") -> None:
        """Ignoring a field also removes what was learnt of it, so the model is exact again."""
        self.gap(f"the column {quote(column)} {problem}", f"{remedy}Leave it out with --feature {column}=ignore")

    def check_snapshot(self, where: str, offset: int, is_snapshot: bool, mark: Any) -> None:
        """`mark` is `source.snapshot`: first… on a snapshot's first row, and last… on its last."""
        seen = self._seen.get(where) or self._seen.setdefault(where, _Seen(offset))
        if is_snapshot and (
            (seen.snapshot_end is not None and offset > seen.snapshot_end)
            or (str(mark).startswith("first") and offset > seen.first)
        ):
            self.gap(
                "Debezium has begun another snapshot, so rows that were learnt before would count twice",
                "Start a new state, with --start-at the time when that snapshot began",
            )
        elif seen.snapshot_end is None and (not is_snapshot or str(mark).startswith("last")):
            seen.snapshot_end = offset

    def check_columns(self, where: str, offset: int, before: Event | None, after: Event | None) -> None:
        """A column that earlier rows had, and `before` lacks, would never be unlearnt."""
        columns = self._seen[where].columns
        for name in sorted(columns.keys() - before.keys()) if before is not None else ():
            if columns[name] < offset and not self.ignores(name):
                self.unusable(name, "is not in this change, as if generated or dropped, so it cannot be unlearnt")
        if after is not None and len(columns) < _MAX_COLUMNS:
            columns |= {str(name): offset for name in after.keys() - columns.keys() if after[name] is not None}

    def sections(self) -> dict[str, bytes]:
        """For a checkpoint."""
        return {_SECTION: pack(self._seen)} if self._seen else {}

    def restore(self, sections: Mapping[str, bytes]) -> None:
        """A worker also saves what it knew of partitions that it no longer has, so the fuller account counts."""
        for saved in each_of(_SECTION, sections):
            for where, seen in msgspec.convert(saved, dict[str, _Seen]).items():
                accounts = seen, self._seen.get(where, seen)
                self._seen[where] = max(
                    accounts, key=lambda each: (each.snapshot_end is not None, len(each.columns))
                )
