"""The shard store of workers: partition 0 of a compacted topic."""

from collections.abc import Callable

from streamnb import SnapshotError
from streamnb._hosting import Model, merged

from ..clock import Clock
from ..errors import ConsumerError, Interruption, UsageError
from ..kafka import ports
from ..kafka.targets import open_sink
from ..records import Partition
from .shard import Shard
from .shard_log import ShardLog, Version, claim_record, shard_records

# Short segments let compaction start soon. The size limit leaves room for a whole chunk.
TOPIC_SETTINGS = {"cleanup.policy": "compact", "segment.ms": "600000", "max.message.bytes": "1048588"}
CHUNK_BYTES = 512 << 10
_SILENCE_SECONDS = 30


def prepare(client: ports.Client, name: str) -> None:
    if client.topic(name) is None:
        client.create_topic(name, TOPIC_SETTINGS)
    policy = client.topic_settings(name).get("cleanup.policy")
    if policy != "compact":
        found = f"it has cleanup.policy={policy}" if policy else "its settings cannot be read"
        raise UsageError(f"the state topic {name} needs cleanup.policy=compact alone, but {found}")


class StateReader:
    def __init__(self, client: ports.Client, name: str, clock: Clock) -> None:
        self._clock = clock
        self.log = ShardLog()
        self.name = name
        self._client = client
        self._partition = Partition(name, 0)
        self._position = client.offsets([self._partition], earliest=True)[self._partition]
        self._source = client.source(None)
        self._source.read_from({self._partition: self._position})

    def poll(self, seconds: float = 0.0) -> bool:
        """Returns whether there was anything."""
        batches = self._source.poll(seconds)
        for batch in batches:
            for record in batch.records:
                self.log.read(record[1], record[2])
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
        if broken := self.log.broken():
            raise ConsumerError(f"the shard of partition {broken[0]} in {self.name} is incomplete or damaged")

    def shard(self, number: int) -> Shard | None:
        if number not in self.log.latest:
            return None
        try:
            return Shard.from_bytes(self.log.latest[number][1])
        except SnapshotError as error:
            raise ConsumerError(f"the shard of partition {number} in {self.name}: {error}") from None


class StateWriter:
    """It has a sink of its own, since `save` runs beside the daemon's loop."""

    def __init__(self, client: ports.Client, reader: StateReader) -> None:
        self._reader = reader
        self._sink, targets = open_sink(client, [reader.name])
        self._room = targets[reader.name].room
        self._closed = False
        self._versions: dict[int, Version] = {}
        self._written: dict[int, list[bytes | None]] = {}

    def claim(self, number: int) -> None:
        self._versions[number] = self._sink.send_now(self._reader.name, 0, claim_record(number)), 0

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


def whole_model(client: ports.Client, name: str) -> Model | None:
    ports.require_topic(client, name)
    reader = StateReader(client, name, Clock())
    reader.catch_up()
    models = {number: shard.model for number in sorted(reader.log.latest) if (shard := reader.shard(number))}
    # While workers restart with new settings, the latest owner's are the current ones.
    return merged(models.values(), models[max(models, key=reader.log.version)]) if models else None
