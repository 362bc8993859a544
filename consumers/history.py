"""The options that give a model a history, and what a host asks of one."""

from collections.abc import Sequence

from streamnb import History
from streamnb._hosting import Model, history_of, quote, served_history, set_history

from .errors import UsageError
from .options import MODEL, OptionGroup, option, refuse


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


def entity_paths(model: Model) -> dict[str, str]:
    """Each with the option that names it."""
    history = served_history(model)
    return dict.fromkeys(history.paths if history else (), "--history")


def check_history(model: Model, reserved: list[str], follows_table: bool, has_workers: bool = False) -> None:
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
