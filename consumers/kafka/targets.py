"""Topics to write to, and how large their records may be."""

from collections.abc import Callable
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
    id: str


def open_sink(
    client: ports.Client, names: list[str], settings_of: Callable[[str], dict[str, str]] | None = None
) -> tuple[ports.Sink, dict[str, Target]]:
    """A missing topic is created only if the broker does that by itself."""
    found = {name: client.topic(name) for name in names}
    settings = {name: (settings_of or client.topic_settings)(name) if found[name] else {} for name in names}
    limits = {name: int(settings[name].get("max.message.bytes", ports.MAX_MESSAGE_BYTES)) for name in names}
    sink = client.sink(min([_BATCH_BYTES, *(limit // 2 for limit in limits.values())]))
    targets = {}
    for name in names:
        try:
            size = sink.partition_count(name)
        except ports.Denied:
            if found[name]:
                raise
            size = 0  # what was denied is creating it
        if not size:
            raise ports.missing_topic(name)
        room = min(limits[name], ports.MAX_MESSAGE_BYTES) - _FRAMING_BYTES
        compacted = "compact" in settings[name].get("cleanup.policy", "")
        topic = found[name] or ports.find_topic(client, name)
        targets[name] = Target(name, size, room, compacted, topic.id if topic else ports.UNKNOWN_ID)
    return sink, targets
