"""The options that reach a cluster."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any

from ..options import KAFKA, REQUIRED, OptionGroup, assignments, check_topic_name, option
from . import ports

_SERVERS = "The Kafka brokers.", "HOST:PORT", KAFKA


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClientOptions(OptionGroup):
    bootstrap_servers: str | None = option(None, *_SERVERS)
    client: str = option("kafka-python", "kafka-python or confluent.", "NAME", KAFKA)
    client_settings: Mapping[str, Any] | None = option(
        None,
        "A client setting, by the client's own name.",
        "KEY=VALUE",
        KAFKA,
        kind=list[str],
        parse=lambda pairs: assignments(pairs, "-X", secret=True),
        spellings=("--client-setting", "-X"),
        secret=True,
    )

    def connected(self) -> contextlib.closing[ports.Client]:
        return contextlib.closing(
            ports.connect(self.client, str(self.bootstrap_servers), self.client_settings or {})
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class TopicOptions(ClientOptions):
    bootstrap_servers: str = option(REQUIRED, *_SERVERS)
    topic: str = option(REQUIRED, "The topic of events.", "TOPIC", KAFKA)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_topic_name(self.topic)
