"""The user's `-X` settings, as far as both clients treat them alike."""

from collections.abc import Mapping
from typing import Any

from ..errors import UsageError
from ..plugins import import_named

# Exactly-once learning depends on these.
_RESERVED = {
    "enable_auto_commit",
    "auto_offset_reset",
    "group_id",
    "group_instance_id",
    "group_protocol",
    "partition_assignment_strategy",
    "transactional_id",
    "enable_partition_eof",
    *(f"{part}_{job}" for part in ("key", "value") for job in ("serializer", "deserializer")),
}


def checked(settings: Mapping[str, Any], token_provider: str) -> dict[str, Any]:
    """`token_provider` is the client's setting for OAUTHBEARER, whose text is the `module:name` of an object."""
    for name, value in settings.items():
        if name.replace(".", "_") in _RESERVED or (name.endswith("acks") and str(value) == "0"):
            raise UsageError(f"-X {name} cannot be set: counting each event once depends on it")
    if isinstance(named := settings.get(token_provider), str):
        return {**settings, token_provider: import_named(named, f"-X {token_provider}")}
    return dict(settings)
