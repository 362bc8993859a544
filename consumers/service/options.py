"""The options of `serve --learn`. They are the daemon's, with two topics that a journal stands in for."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ..daemon.options import HTTP_TOPIC, Options
from ..engine.options import WaitOptions
from ..options import RUNNING, Duration, option, refuse
from ..records import Partition

EVENTS, LABELS = Partition(HTTP_TOPIC, 0), Partition("http.labels", 0)


def is_of_service(identity: Mapping[str, Any]) -> bool:
    return bool(identity.get("topic") == EVENTS.topic)


def _daemons(name: str) -> Any:
    field = Options.__dataclass_fields__[name]
    return dataclasses.field(default=field.default, metadata=field.metadata)


class LearningFlags(WaitOptions):
    """Those that `serve` has for this alone. The rest of the daemon's concern Kafka."""

    learn: bool = option(False, "Take events and labels too, and learn from them in --state-dir.", None, RUNNING)
    max_waiting_bytes: int = _daemons("max_waiting_bytes")
    spill_dir: str | None = _daemons("spill_dir")
    skip: list[str] | None = _daemons("skip")
    keep: str = _daemons("keep")
    rename_class: list[str] | None = _daemons("rename_class")
    checkpoint_interval: str = _daemons("checkpoint_interval")
    stall_timeout: str = _daemons("stall_timeout")


class ServiceOptions(Options):
    bootstrap_servers: str = ""
    topic: str = EVENTS.topic
    label_topic: str | None = LABELS.topic
    label_wait: Duration | None = "30d"

    def check_labels(self) -> None:
        problem = "nothing is learnt until an event's wait ends, so say how long that is with --label-wait"
        refuse((self.learns_at_end and "label_wait" not in self.named, problem))
