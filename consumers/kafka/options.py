"""The options that reach a cluster."""

import contextlib
from collections.abc import Mapping
from typing import Any

from ..options import KAFKA, REQUIRED, OptionGroup, check_topic_name, option, settings_option
from . import ports

_SERVERS = "The Kafka brokers.", "HOST:PORT", KAFKA


class ClientOptions(OptionGroup):
    bootstrap_servers: str | None = option(None, *_SERVERS)
    client: str = option("kafka-python", "kafka-python or confluent.", "NAME", KAFKA)
    client_settings: Mapping[str, Any] | None = settings_option(
        "A client setting, by the client's own name.", KAFKA, "--client-setting", "-X"
    )

    def connected(self) -> contextlib.closing[ports.Client]:
        client = ports.connect(self.client, str(self.bootstrap_servers), self.client_settings or {})
        return contextlib.closing(client)


class TopicOptions(ClientOptions):
    bootstrap_servers: str = option(REQUIRED, *_SERVERS)
    topic: str = option(REQUIRED, "The topic of events.", "TOPIC", KAFKA)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_topic_name(self.topic)
