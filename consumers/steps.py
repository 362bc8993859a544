"""The options that add fields to events before a model reads them, and what a host asks of those steps."""

import os
from collections.abc import Sequence

from streamnb import History
from streamnb._hosting import (
    Model,
    embed_of,
    embedded_paths,
    forgets,
    forgets_by_time,
    history_of,
    quote,
    served_history,
    set_embed,
    set_history,
)

from .errors import UsageError
from .events.reserved_fields import ReservedFields
from .options import MODEL, OptionGroup, option, refuse
from .tenants import has_learnt, tenant_path

_VARIABLE = "STREAMNB_EMBED_MODEL"  # which may be set for a whole machine that has no network


class HistoryOptions(OptionGroup):
    history: str | Sequence[str] | None = option(
        None, "Add what each value of this field, such as a card, did lately.", "PATH", MODEL, kind=list[str]
    )
    history_spans: str | Sequence[str] | None = option(None, "How lately; 1d,7d,30d by default.", "A,B,…", MODEL)

    def give_history(self, model: Model, pattern: Model | None, max_entities: int | None = None) -> None:
        """A new one, if any, with the settings of the pattern's for those that are not named."""
        like, spans = pattern and history_of(pattern), self.history_spans
        if like is None and not self.history:
            refuse((spans or max_entities is not None, "--history-spans and max_entities need --history"))
            return
        spans = spans.split(",") if isinstance(spans, str) else spans
        given = {"fields": self.history or None, "spans": spans, "max_entities": max_entities}
        changes = {name: value for name, value in given.items() if value is not None}
        try:
            set_history(model, like.clone(changes) if like else History(time=None, **changes))  # type: ignore[arg-type]
        except ValueError as error:
            raise UsageError(f"--history: {error}") from None


class EmbedOptions(OptionGroup):
    embed: str | Sequence[str] | None = option(
        None, "Add the meaning of this text, as a vector. Needs the embed extra.", "PATH", MODEL, kind=list[str]
    )
    embed_model: str | os.PathLike[str] | None = option(
        None, "The sentence model: its name on the Hugging Face hub, or a folder.", "NAME_OR_FOLDER", MODEL
    )

    def give_embed(self, model: Model, pattern: Model | None) -> None:
        """As the pattern's, if any, where nothing is named. Its encoder is opened now, so that no event waits."""
        like = embed_of(pattern) if pattern else None
        if like is None and not self.embed:
            refuse((self.embed_model and self.embed_model != os.getenv(_VARIABLE), "--embed-model needs --embed"))
            return
        refuse(
            (
                has_learnt(model) and not embed_of(model),
                "the model has learnt without --embed, so it cannot take it",
            )
        )
        try:
            set_embed(model, like, self.embed, os.fspath(self.embed_model) if self.embed_model else None)
        except (ValueError, ImportError) as error:
            raise UsageError(f"--embed: {error}") from None


class StepOptions(EmbedOptions, HistoryOptions):
    """Of the commands that learn."""


def step_paths(model: Model) -> dict[str, str]:
    """The fields that its steps read, each with the option that names it."""
    return entity_paths(model) | dict.fromkeys(embedded_paths(model), "--embed")


def entity_paths(model: Model) -> dict[str, str]:
    """Each with the option that names it."""
    history = served_history(model)
    return dict.fromkeys(history.paths if history else (), "--history")


def check_steps(model: Model, fields: ReservedFields, follows_table: bool, has_workers: bool = False) -> None:
    tenant, reserved = tenant_path(model), fields.paths
    refuse((tenant in reserved, f"--tenant-field {quote(tenant)} is the label, the time or the event's id"))
    counts_samples = tenant and forgets(model) and not forgets_by_time(model, bool(fields.time_field))
    refuse((counts_samples, "with tenants a half-life is in time: give --half-life as a duration, such as 90d"))
    for path in embedded_paths(model):
        is_taken = any(f"{other}.".startswith(f"{path}.") for other in [*reserved, *entity_paths(model), tenant])
        refuse((is_taken, f"--embed {quote(path)} is or holds the label, the time or an id"))
    if paths := entity_paths(model):
        refuse(
            *(
                (path in reserved, f"--history {quote(path)} is the label, the time or the event's id")
                for path in paths
            ),
            (
                has_workers,
                "--history needs --state-dir: an entity crosses the partitions of workers",
            ),
            (follows_table, "--history needs events: a table's rows come in any order, and change afterwards"),
        )
