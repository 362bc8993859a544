"""The layout of shards in a compacted topic, and which one counts. No I/O.

deed/RANDOM                 an empty shard. Until a shard is saved, the first of these says whose topic this is
claim/P                     its offset gives the epoch of partition P's next owner
chunk/P/EPOCH/GENERATION/I  a piece of a shard
manifest/P/EPOCH/GENERATION written after its chunks: their number and hash

Compaction keeps each key's last write, so fresh keys stop a stalled owner from replacing a newer shard.

Copying the records to a new topic lowers their offsets, so a new claim could rank below the copied epochs. An epoch
is therefore ERA * n + the offset. A chunk that lies before its own claim's offset must be a copy, and raises n.
"""

import hashlib
import re
import uuid

import msgspec

from streamnb._hosting import quote

from ..errors import ConsumerError
from ..records import Message

Version = tuple[int, int]  # epoch, generation

ERA = 10**15

_KEY = re.compile(rb"(deed)/\w+|(claim)/(\d+)|(chunk|manifest)/(\d+)/(\d+)/(\d+)(/\d+)?")


class Manifest(msgspec.Struct):
    chunks: int
    sha256: str


def deed_record(data: bytes) -> Message:
    return b"deed/" + uuid.uuid4().hex.encode(), data


def claim_record(number: int) -> Message:
    return b"claim/%d" % number, b"claimed"


def shard_records(number: int, version: Version, data: bytes, chunk_bytes: int) -> tuple[list[Message], Message]:
    starts = range(0, len(data), chunk_bytes)
    chunks: list[Message] = [
        (b"chunk/%d/%d/%d/%d" % (number, *version, i), data[at : at + chunk_bytes]) for i, at in enumerate(starts)
    ]
    manifest = Manifest(len(chunks), hashlib.sha256(data).hexdigest())
    return chunks, (b"manifest/%d/%d/%d" % (number, *version), msgspec.json.encode(manifest))


class ShardLog:
    """`latest` has each partition's highest complete version and its bytes."""

    def __init__(self) -> None:
        self.latest: dict[int, tuple[Version, bytes]] = {}
        self.deed: bytes | None = None
        self.claimed: set[int] = set()
        self._era = 0
        self._keys: dict[int, dict[bytes, Version]] = {}
        self._chunks: dict[bytes, bytes] = {}

    def read(self, offset: int, key: bytes | None, value: bytes | None) -> None:
        match = _KEY.fullmatch(key or b"")
        if key is None or match is None:
            raise ConsumerError(f"the state topic holds a record that is not streamnb's, with the key {quote(key)}")
        if match[1]:
            self.deed = self.deed or value
        elif match[2]:
            self.claimed.add(int(match[3]))
        else:
            era, claimed_at = divmod(int(match[6]), ERA)
            self._era = max(self._era, era + (claimed_at >= offset))
            self._read_part(int(match[5]), (int(match[6]), int(match[7])), key, value)

    def epoch(self, claimed_at: int) -> int:
        """Above every epoch before that claim, once the log is read up to it."""
        return self._era * ERA + claimed_at

    def _read_part(self, number: int, version: Version, key: bytes, value: bytes | None) -> None:
        keys = self._keys.setdefault(number, {})
        if value is None:
            keys.pop(key, None)
            self._chunks.pop(key, None)
            return
        keys[key] = version
        if version <= self.version(number):
            return
        if key.startswith(b"chunk"):
            self._chunks[key] = value
        elif (data := self._assemble(number, version, value)) is not None:
            self.latest[number] = version, data
            for old in self.keys_below(number, (version[0], version[1] + 1)):
                self._chunks.pop(old, None)

    def _assemble(self, number: int, version: Version, text: bytes) -> bytes | None:
        try:
            manifest = msgspec.json.decode(text, type=Manifest)
        except msgspec.MsgspecError:
            return None
        count = min(manifest.chunks, len(self._chunks))
        data = b"".join(self._chunks.get(b"chunk/%d/%d/%d/%d" % (number, *version, i), b"") for i in range(count))
        return data if hashlib.sha256(data).hexdigest() == manifest.sha256 else None

    def version(self, number: int) -> Version:
        return self.latest[number][0] if number in self.latest else (-1, -1)

    def versions(self) -> dict[int, Version]:
        """The latest owner's comes last."""
        return {number: self.version(number) for number in sorted(self.latest, key=self.version)}

    def keys_below(self, number: int, version: Version) -> list[bytes]:
        keys = self._keys.get(number, {}).copy()  # a writer asks from its own thread
        return [key for key, own in keys.items() if own < version]

    def broken(self) -> list[int]:
        """Partitions that have a manifest but no complete shard. That is never the same as having none."""
        announced = [n for n, keys in self._keys.items() if any(key.startswith(b"manifest") for key in keys)]
        return [number for number in announced if number not in self.latest]
