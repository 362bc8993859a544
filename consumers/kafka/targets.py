"""Topics to write to, and how large their records may be."""

from typing import NamedTuple

from . import ports

MAX_UNACKNOWLEDGED = 20_000
_BATCH_BYTES = 128 << 10
_FRAMING_BYTES = 200


class Target(NamedTuple):
    """A topic to write to. A record's key, value and headers may take up `room` bytes."""

    name: str
    size: int
    room: int
    compacted: bool


def open_sink(client: ports.Client, names: list[str]) -> tuple[ports.Sink, dict[str, Target]]:
    """A missing topic is created only if the broker does that by itself."""
    settings = {name: client.topic_settings(name) if client.topic(name) else {} for name in names}
    limits = {name: int(settings[name].get("max.message.bytes", ports.MAX_MESSAGE_BYTES)) for name in names}
    sink = client.sink(min([_BATCH_BYTES, *(limit // 2 for limit in limits.values())]))
    targets = {}
    for name in names:
        if not (size := sink.partition_count(name)):
            raise ports.missing_topic(name)
        room = min(limits[name], ports.MAX_MESSAGE_BYTES) - _FRAMING_BYTES
        targets[name] = Target(name, size, room, "compact" in settings[name].get("cleanup.policy", ""))
    return sink, targets
