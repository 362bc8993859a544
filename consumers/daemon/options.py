"""The consumer's options, checked."""

import dataclasses
import datetime
import os
import re
from collections.abc import Mapping
from typing import Any

from streamnb._errors import quote
from streamnb._models.base import Model

from ..errors import UsageError
from ..events.decoding import MAX_RECORD_BYTES, Decoder
from ..events.reserved_fields import ReservedFields
from ..pipeline.step import forgets_by_time

Duration = str | float | datetime.timedelta

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(duration: Duration, name: str) -> float:
    """A `timedelta`, a number of seconds, or a text such as "90s" or "2h"."""
    if isinstance(duration, str):
        match = re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) ?(ms|s|m|h|d)", duration.strip())
        if not match:
            raise UsageError(f"{name} must be a number with ms, s, m, h or d, not {quote(duration)}")
        duration = float(match[1]) * _UNITS[match[2]]
    value = duration.total_seconds() if isinstance(duration, datetime.timedelta) else float(duration)
    if not value > 0:
        raise UsageError(f"{name} must be above zero")
    return value


def check_topic_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise UsageError(f"{quote(name)} is not a topic name: use letters, digits, '.', '_' and '-'")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Each is the `streamnb consume` option of the same name; `client_settings` is `-X`."""

    bootstrap_servers: str
    topic: str
    state_dir: str | os.PathLike[str] | None = None
    group: str | None = None
    state_topic: str | None = None
    output_topic: str | None = None
    dead_letter_topic: str | None = None
    label: str = "label"
    time_field: str | None = None
    id_field: str | None = None
    label_topic: str | None = None
    label_wait: Duration | None = None
    default_label: Any = None
    max_waiting_bytes: int = 256 << 20
    checkpoint_interval: Duration = "5s"
    until_end: bool = False
    accept_gap: bool = False
    max_reject_share: float = 0.5
    max_record_bytes: int = MAX_RECORD_BYTES
    stall_timeout: Duration = "5m"
    http: str | int | None = None
    http_no_token: bool = False
    client: str = "kafka-python"
    client_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    decoder: Decoder | None = None

    def __post_init__(self) -> None:
        named = [
            name for name in (*self.inputs, self.output_topic, self.dead_letter_topic, self.state_topic) if name
        ]
        for name in [self.topic, *named]:
            check_topic_name(name)
        for broken, message in [
            (
                len(set(named)) < len(named),
                "the input, label, output, dead-letter and state topics must differ",
            ),
            (bool(self.state_dir) == bool(self.state_topic), "give either --state-dir or --state-topic"),
            (self.state_topic and not self.group, "--state-topic needs --group"),
            (
                bool(self.label_topic) != (self.label_wait is not None),
                "--label-topic and --label-wait go together",
            ),
            (self.default_label is not None and not self.label_topic, "--default-label needs --label-topic"),
            (isinstance(self.default_label, list | dict), "--default-label must be a string, number or bool"),
            (not 0 <= self.max_reject_share <= 1, "--max-reject-share must be from 0 to 1"),
            (min(self.max_record_bytes, self.max_waiting_bytes) < 1, "a limit in bytes must be above zero"),
        ]:
            if broken:
                raise UsageError(message)
        for name in ("label_wait", "checkpoint_interval", "stall_timeout"):
            self.seconds(name)

    def seconds(self, name: str) -> float:
        value = getattr(self, name)
        return 0.0 if value is None else seconds(value, "--" + name.replace("_", "-"))

    @property
    def inputs(self) -> list[str]:
        return [self.topic, self.label_topic] if self.label_topic else [self.topic]

    @property
    def schema(self) -> ReservedFields:
        return ReservedFields(self.label, self.time_field, self.id_field)

    @property
    def identity(self) -> dict[str, Any]:
        """What gives saved state its meaning, and so cannot change on a restart."""
        fixed = ("topic", "label", "time_field", "id_field", "label_topic", "default_label")
        return {name: getattr(self, name) for name in fixed} | {
            "label_wait": self.seconds("label_wait") or None,
            "group": self.group if self.state_topic else None,
        }

    def check_model(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise UsageError(f"the consumer checkpoints streamnb models only, not {type(model).__name__}")
        problem = model._why_inexact()
        if model._core.classes.clock.half_life and not forgets_by_time(model, self.schema):
            problem = "its half-life is counted in samples; give it as a duration, such as 1h"
        if problem and self.state_topic:
            raise UsageError(f"--state-topic needs a model that merges exactly, but {problem}")
        if problem and self.label_topic:
            raise UsageError(f"--label-topic needs a model that unlearns exactly, but {problem}")
