"""The shard store of workers: partition 0 of a compacted topic."""

from collections.abc import Callable

from streamnb import SnapshotError

from ..clock import Clock
from ..errors import ConsumerError, Interruption
from ..kafka import ports
from ..kafka.targets import open_sink
from .shard import Shard
from .shard_log import ShardLog, Version, claim_record, deed_record, shard_records

CHUNK_BYTES = 512 << 10
_SILENCE_SECONDS = 30


class StateReader:
    """`group` is not joined. One client asks after a group in any case, and this one is allowed."""

    def __init__(
        self, client: ports.Client, name: str, clock: Clock, group: str | None = None, tail: int | None = None
    ) -> None:
        """With `tail`, it begins that many records before the end."""
        self.log = ShardLog()
        self.name = name
        self._shards: dict[tuple[int, Version], Shard | None] = {}
        self._clock = clock
        self._client = client
        self._topic = ports.require_topic(client, name)
        self._partition, *unused = self._topic.partitions
        if client.offsets(unused, earliest=False) != client.offsets(unused, earliest=True):
            raise ConsumerError(
                f"the state topic {name} has records outside partition 0; a copy must put all there"
            )
        self._position = client.offsets([self._partition], earliest=True)[self._partition]
        self.skipped = 0
        if tail is not None:
            end = client.offsets([self._partition], earliest=False)[self._partition]
            self.skipped = max(end - tail - self._position, 0)
            self._position += self.skipped
        self._source = client.source(group)
        self._source.read_from({self._partition: self._position})

    def check_topic(self) -> None:
        """Raises `Interruption` if this is no longer the topic that was read."""
        if ports.has_gone(self._client, self.name, self._topic.id):
            raise Interruption(f"the state topic {self.name} was deleted or re-created")

    def poll(self, seconds: float = 0.0) -> bool:
        """Returns whether there was anything."""
        batches = self._source.poll(seconds)
        for batch in batches:
            for record in batch.records:
                self.log.read(record.offset, record.key, record.value)
            self._position = batch.end
        return bool(batches)

    def catch_up(self, wanted: int | None = None, on_progress: Callable[[], None] = lambda: None) -> None:
        """Read to the end. A shard can be replaced and compacted away meanwhile, so unless `wanted` of them
        have turned up, only an end that was fetched after the last poll proves that there are no more."""
        while (end := self._client.offsets([self._partition], earliest=False)[self._partition]) > self._position:
            heard = self._clock.monotonic()
            while self._position < end:
                if self.poll(0.25):
                    heard = self._clock.monotonic()
                    on_progress()
                elif self._clock.monotonic() - heard > _SILENCE_SECONDS:
                    raise Interruption(f"cannot read the state topic {self.name} to its end")
            if len(self.log.latest) == wanted:
                break
        if not self.skipped and (broken := self.log.broken()):
            raise ConsumerError(f"the shard of partition {broken[0]} in {self.name} is incomplete or damaged")

    def shard(self, number: int) -> Shard | None:
        if number not in self.log.latest:
            return None
        return self._parsed(self.log.latest[number][1], f"the shard of partition {number}")

    def shards(self) -> dict[int, Shard]:
        """The latest owner's comes last. One that has not changed since the last call is not parsed again."""
        self._shards = {key: self._shards.get(key) or self.shard(key[0]) for key in self.log.versions().items()}
        return {number: shard for (number, _), shard in self._shards.items() if shard}

    def newest_shard(self) -> Shard | None:
        number = max(self.log.latest, key=self.log.version, default=None)
        return None if number is None else self.shard(number)

    def deed(self) -> Shard | None:
        return None if self.log.deed is None else self._parsed(self.log.deed, "the first record")

    def _parsed(self, data: bytes, what: str) -> Shard:
        try:
            return Shard.from_bytes(data)
        except SnapshotError as error:
            raise ConsumerError(f"{what} in {self.name}: {error}") from None


class StateWriter:
    """It has a sink of its own, since `save` runs beside the daemon's loop."""

    def __init__(self, client: ports.Client, reader: StateReader) -> None:
        self._reader = reader
        self._sink, targets = open_sink(client, [reader.name])
        self._room = targets[reader.name].room
        self._closed = False
        self._versions: dict[int, Version] = {}
        self._written: dict[int, list[bytes | None]] = {}

    def write_deed(self, shard: Shard) -> None:
        self._sink.send_now(self._reader.name, 0, deed_record(shard.to_bytes()))

    def claim(self, numbers: list[int], catch_up: Callable[[], None]) -> None:
        """Give up all other shards. `catch_up` must read the log to its end."""
        self._versions = {}
        offsets = {number: self._sink.send_now(self._reader.name, 0, claim_record(number)) for number in numbers}
        catch_up()
        self._versions = {number: (self._reader.log.epoch(offset), 0) for number, offset in offsets.items()}

    def is_outranked(self) -> bool:
        """Whether readers would ignore what this writer saves next."""
        return any(self._reader.log.version(n)[0] > epoch for n, (epoch, _) in self._versions.copy().items())

    def save(self, number: int, data: bytes) -> None:
        name, sink = self._reader.name, self._sink
        epoch, generation = self._versions[number]
        version = self._versions[number] = epoch, generation + 1
        chunk_bytes = min(CHUNK_BYTES, self._room - 100)
        chunks, manifest = shard_records(number, version, data, chunk_bytes)
        for messages in (chunks, [manifest]):
            sink.send(name, 0, messages)
            self._flush()
        # The reader may not have met this writer's last keys yet.
        outdated = {*self._reader.log.keys_below(number, version), *self._written.get(number, [])}
        sink.send(name, 0, [(key, None) for key in outdated])
        self._written[number] = [key for key, _ in [*chunks, manifest]]
        self._flush()

    def _flush(self) -> None:
        while not self._sink.wait(0.25):
            if self._closed:
                raise Interruption("the checkpoint was given up")

    def close(self) -> None:
        """Make a save that is under way give up."""
        self._closed = True


def latest_shard(client: ports.Client, name: str, clock: Clock, group: str | None) -> Shard | None:
    """One that was saved lately. The topic may be long, so it is searched from its end."""
    tail = 64
    while True:
        reader = StateReader(client, name, clock, group, tail)
        reader.catch_up()
        if reader.log.latest or not reader.skipped:
            return reader.newest_shard() or reader.deed()
        tail *= 8


def read_shards(client: ports.Client, name: str) -> dict[int, Shard]:
    reader = StateReader(client, name, Clock())
    reader.catch_up()
    return reader.shards()
