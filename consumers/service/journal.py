"""The requests that were acknowledged, with their replies. It is to this host what the topics are to the daemon."""

import bisect
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from crc32c import crc32c

from ..engine.waiting.database import Remains
from ..errors import ConsumerError
from ..events.decoding import parse_json
from ..records import Offsets, Partition

FORMAT_VERSION = 3
_TRIMMED_AT_ONCE = 256
_SET_UP = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 4194304;
"""
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE requests (first INTEGER PRIMARY KEY, timestamp INTEGER, checksum INTEGER, data BLOB);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class DamagedJournal(ConsumerError):
    """Unlike a full disk, this does not pass."""


class Request(msgspec.Struct, array_like=True, gc=False):
    """Events and labels share one run of offsets. Its items have those from `first` up to `end`."""

    first: int
    end: int
    timestamp: int
    has_labels: bool
    body: bytes  # JSON: one item, or a list
    replies: bytes  # the same, for events
    vectors: list[dict[str, bytes]] = []  # those that --embed gave each event, so that a replay need not encode
    owners: list[int] = []  # the key of each item's tenant. An item that was erased is null
    forgets: int = 0  # the key of a tenant; it then has one null item
    unmatched: list[int] = []  # the offsets of its labels that found no event, which a rebuilding cannot tell


def items_in(data: bytes) -> list[Any]:
    parsed = parse_json(data)
    return parsed if isinstance(parsed, list) else [parsed]


encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Request).decode


def path_in(state_dir: Path) -> Path:
    return state_dir / "journal" / "requests.sqlite"


class Journal:
    """What is appended can be read at once, and is safe after `commit`. One that is `read_only` is a snapshot."""

    def __init__(self, state_dir: Path, read_only: bool = False) -> None:
        self.path = path_in(state_dir)
        self.remains = Remains()
        self._last_read: tuple[Request, list[bytes], list[bytes]] | None = None
        self._unwritten: tuple[int, int, int, bytes] | None = None
        try:
            if not read_only:
                self.path.parent.mkdir(0o700, exist_ok=True)
            elif not self.path.exists():
                raise self.damage("the file is missing")
            name = f"{self.path.absolute().as_uri()}?mode={'rw' if read_only else 'rwc'}"
            self._connection = sqlite3.connect(name, uri=True, isolation_level=None, check_same_thread=False)
            version = self._run("PRAGMA user_version")[0][0]
            if version > FORMAT_VERSION:
                raise DamagedJournal(f"{self.path} is from a newer release")
            self._connection.executescript("BEGIN" if read_only else _SET_UP + ("" if version else _SCHEMA))
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None
        self.start: int = self._run("SELECT coalesce(min(first), 0) FROM requests")[0][0]
        last = self._select("ORDER BY first DESC LIMIT 1")
        self.end, self.latest_time = (last[0].end, last[0].timestamp) if last else (0, 0)

    def _run(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> ConsumerError:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return self.damage(str(error))
        return ConsumerError(f"cannot keep requests in {self.path}: {error}")

    def damage(self, detail: str) -> DamagedJournal:
        return DamagedJournal(
            f"the requests in {self.path} are not whole ({detail}). Restore a backup to a new --state-dir; or "
            "take a checkpoint's model with export --at and --save, and begin a new state from that"
        )

    def _select(self, clause: str, *values: Any) -> list[Request]:
        self._write_last()
        rows = self._run(f"SELECT checksum, data FROM requests {clause}", values)
        if any(type(data) is not bytes or crc32c(data) != checksum for checksum, data in rows):
            raise self.damage("one fails its checksum")
        return [_decode(data) for _, data in rows]

    def append(self, request: Request) -> None:
        self._write_last()
        data = encode(request)
        self._unwritten = request.first, request.timestamp, crc32c(data), data
        self.end, self.latest_time = request.end, request.timestamp

    def _write_last(self, begins: bool = True) -> None:
        """A request waits in memory for the next, since a lone one is committed quicker with no BEGIN."""
        row, self._unwritten = self._unwritten, None
        if row and begins and not self._connection.in_transaction:
            self._run("BEGIN")
        if row:
            self._run("INSERT INTO requests VALUES (?, ?, ?, ?)", row)

    def commit(self) -> None:
        self._write_last(begins=False)
        if self._connection.in_transaction:
            self._run("COMMIT")

    def erase(self, owner: int) -> None:
        """That tenant's items and their replies, with the next commit. `purge` must follow."""
        self._write_last()
        if not self._connection.in_transaction:
            self._run("BEGIN")
        self._last_read = None
        for (first,) in self._run("SELECT first FROM requests WHERE instr(data, ?)", (encode(owner),)):
            if owner in (request := self._holding(first)).owners:
                data = encode(_without(request, owner))
                self._run("UPDATE requests SET checksum = ?, data = ? WHERE first = ?", (crc32c(data), data, first))

    def purge(self) -> None:
        self.remains.remove(self._run)

    def fill(self, requests: Iterable[Request]) -> None:
        """With those of a backup. It may have them already, from a restore that was cut short."""
        for request in requests:
            if not self.end:
                self.start = self.end = request.first
            if request.first == self.end:
                self.append(request)
            elif request.first >= self.start and self._select("WHERE first = ?", request.first) != [request]:
                raise DamagedJournal(f"{self.path} is not of this backup's state: restore it to a new --state-dir")
        self.commit()

    def _holding(self, offset: int) -> Request:
        found = self._select("WHERE first <= ? ORDER BY first DESC LIMIT 1", offset)
        if not found or found[0].end <= offset:
            raise self.damage(f"number {offset} is missing")
        return found[0]

    def requests(self, start: int, end: int) -> Iterator[Request]:
        """Those with an item from `start` up to `end`."""
        while start < end:
            request = self._holding(start)
            start = request.end
            yield request

    def event(self, offset: int) -> tuple[bytes, bytes]:
        """As JSON: the event as it was sent, and its reply."""
        if self._last_read is None or not self._last_read[0].first <= offset < self._last_read[0].end:
            request = self._holding(offset)
            self._last_read = request, _split(request.body), _split(request.replies)
        request, events, replies = self._last_read
        return events[offset - request.first], replies[offset - request.first]

    def offset_at(self, timestamp: int) -> int:
        """Of the first item from then on. Timestamps never fall, so it needs no index."""
        query = "SELECT timestamp FROM requests WHERE first <= ? ORDER BY first DESC LIMIT 1"
        offsets = range(self.start, self.end)
        return self.start + bisect.bisect_left(offsets, timestamp, key=lambda at: self._run(query, (at,))[0][0])

    def trim(self, timestamp: int) -> bool:
        """Delete a few from before then, and say whether there were any. The last stays, to tell where it ends."""
        if not self._run("SELECT 1 FROM requests WHERE first = ? AND timestamp < ?", (self.start, timestamp)):
            return False
        rows = self._run(f"SELECT first, timestamp FROM requests ORDER BY first LIMIT {_TRIMMED_AT_ONCE}")
        start = next((first for first, time in rows if time >= timestamp), rows[-1][0])
        if start <= self.start:
            return False
        self._run("DELETE FROM requests WHERE first < ?", (start,))
        self.start = start
        return True

    def offsets(self, partitions: Iterable[Partition], earliest: bool) -> Offsets:
        """This and the next are what `Start` asks of a Kafka client."""
        return dict.fromkeys(partitions, self.start if earliest else self.end)

    def offsets_at(self, partitions: Iterable[Partition], timestamp: int) -> Offsets:
        return dict.fromkeys(partitions, self.offset_at(timestamp))

    def close(self) -> None:
        """What was not committed is dropped."""
        self._connection.close()


def _without(request: Request, owner: int) -> Request:
    def blanked(values: list[Any], blank: Any) -> list[Any]:
        return [blank if key == owner else value for value, key in zip(values, request.owners, strict=False)]

    body, replies = (
        data and b"[%b]" % b",".join(blanked(_split(data), b"null")) for data in (request.body, request.replies)
    )
    vectors, owners = blanked(request.vectors, {}), blanked(request.owners, 0)
    return msgspec.structs.replace(request, body=body, replies=replies, vectors=vectors, owners=owners)


def _split(data: bytes) -> list[bytes]:
    try:
        return list(map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw])))
    except msgspec.MsgspecError:  # one item, or JSON that only `parse_json` takes
        return list(map(msgspec.json.encode, items_in(data)))
