"""The daemon's options. Each is a flag of `streamnb consume` and a keyword of `Consumer`."""

from collections.abc import Mapping
from typing import Any, Self

from streamnb._hosting import Model, forgets_by_time, why_inexact

from ..decisions.options import DecisionOptions
from ..engine.options import LabelOptions
from ..errors import UsageError
from ..events.options import FormatOptions
from ..events.reserved_fields import ReservedFields
from ..kafka.options import TopicOptions
from ..options import KAFKA, RUNNING, Duration, check_topic_name, option, refuse, seconds, span_text
from ..state.options import StateOptions
from ..steps import check_steps
from ..web.options import HttpOptions

HTTP_TOPIC = "http.events"  # what a state of `serve --learn` has for a topic


class Options(
    HttpOptions, DecisionOptions, LabelOptions, ReservedFields, FormatOptions, StateOptions, TopicOptions
):
    group: str | None = option(
        None, "The consumer group: streamnb-TOPIC, unless named; workers must name it.", "NAME", KAFKA
    )
    output_topic: str | None = option(None, "Where predictions go.", "TOPIC", KAFKA)
    dead_letter_topic: str | None = option(None, "Where rejects go.", "TOPIC", KAFKA)
    checkpoint_interval: Duration = option("5s", "How often to save.", "DURATION", RUNNING)
    until_end: bool = option(False, "Stop at the end offsets seen at the start.", None, RUNNING)
    accept_gap: bool = option(False, "Go on although saved offsets were removed or re-created.", None, RUNNING)
    allow_forget: bool = option(False, "Erase a tenant when an event asks for it.", None, RUNNING)
    max_reject_share: float = option(0.5, "Stop above this share of a topic's latest records.", "SHARE", RUNNING)
    stall_timeout: Duration = option("5m", "Exit after this long with lag and no progress.", "DURATION", RUNNING)

    def __post_init__(self) -> None:
        super().__post_init__()
        named = [
            name for name in (*self.inputs, self.output_topic, self.dead_letter_topic, self.state_topic) if name
        ]
        for name in named:
            check_topic_name(name)
        follows = self.envelope == "debezium"
        refuse(
            (len(set(named)) < len(named), "the input, label, output, dead-letter and state topics must differ"),
            (bool(self.state_dir) == bool(self.state_topic), "give either --state-dir or --state-topic"),
            (self.state_topic and not self.group, "--state-topic needs --group"),
            (not 0 <= self.max_reject_share <= 1, "--max-reject-share must be from 0 to 1"),
            (
                self.state_topic and self.keep != StateOptions.keep,
                "--keep needs --state-dir: a state topic keeps no history, so back it up with export --checkpoint",
            ),
            (
                follows and self.label_topic,
                "with --envelope debezium labels come from the table, not --label-topic",
            ),
            (
                follows and self.label_settings().skip,
                "--skip would keep --envelope debezium from knowing which rows to unlearn",
            ),
            (
                follows and self.allow_forget,
                "with --envelope debezium the model follows the table, so delete a tenant's rows there",
            ),
        )
        for name in ("checkpoint_interval", "stall_timeout"):
            self.seconds(name)

    def seconds(self, name: str) -> float:
        value = getattr(self, name)
        return 0.0 if value is None else seconds(value, "--" + name.replace("_", "-"))

    @property
    def inputs(self) -> list[str]:
        return [self.topic, self.label_topic] if self.label_topic else [self.topic]

    @property
    def group_name(self) -> str:
        return self.group or f"streamnb-{self.topic}"

    @property
    def identity(self) -> dict[str, Any]:
        """What a state remembers, by option. `Shard.adopt` says which may change. What a state lacks is None."""
        fixed = ("topic", "label", "time_field", "id_field", "label_topic", "default_label")
        return {name: getattr(self, name) for name in fixed} | {
            "label_wait": self.seconds("label_wait") or None,
            "learn_when": "wait-ends" if self.learns_at_end else None,
            "silence_confirms": self.silence_confirms or None,
            "group": self.group if self.state_topic else None,
            "classes": self.class_texts,
            "drop_class": self.dropped_texts or None,
            "skip": list(map(span_text, self.label_settings().skip)),
        }

    def continuing(self, identity: Mapping[str, Any]) -> Self:
        """With a state's values for the options that were not named."""
        is_foreign = (identity.get("topic") == HTTP_TOPIC) != (self.topic == HTTP_TOPIC)
        source = "follows a Kafka topic" if self.topic == HTTP_TOPIC else "is that of serve --learn"
        refuse((is_foreign, f"this state {source}: export its model with --save, and --load that into a new one"))
        return self.filled({**identity, "learn_when": identity.get("learn_when") or "label", "group": None})

    def check_labels(self) -> None:
        """Apart from the other checks, since a state may supply what is missing here."""
        late_only = dict.fromkeys(self.flags_that_need_a_wait(), True)
        late_only |= {"--spill-dir": bool(self.spill_dir), "--label-decoder": bool(self.label_decoder)}
        refuse(
            (bool(self.label_topic) != (self.label_wait is not None), "--label-topic and --label-wait go together"),
            *((given and not self.label_topic, f"{flag} needs --label-topic") for flag, given in late_only.items()),
        )

    def check_model(self, model: Model) -> None:
        self.require_familiarity(model)
        check_steps(model, self, self.envelope == "debezium", bool(self.state_topic))
        if self.state_topic and (problem := why_inexact(model, self.time_field is not None)):
            raise UsageError(f"--state-topic needs a model that merges exactly, but {problem}")
        if self.envelope == "debezium" and not self.time_field and forgets_by_time(model, False):
            raise UsageError("to unlearn a row at the age it has, --envelope debezium needs its --time-field")
