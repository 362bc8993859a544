"""Models that predict, and then learn, the rows of files."""

import dataclasses
import gc
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from streamnb._hosting import (
    Model,
    ServedModel,
    arguments_of,
    forgets,
    label_text,
    met_paths,
    notices_to,
    quote,
    reads_amounts,
    shared_names,
)

from ..backtest.answers_file import AnswersFile
from ..backtest.backtest import Backtest
from ..backtest.options import BacktestOptions
from ..backtest.rows import RowNumbers
from ..decisions.decider import Decider
from ..decisions.options import RuleOptions
from ..decisions.score import positive_class
from ..errors import UsageError
from ..events.debezium import RowChange
from ..events.reader import file_reader
from ..events.reserved_fields import ReservedFields
from ..events.table import Table
from ..files.day_order import with_plain_dates
from ..files.fit import leaf_paths
from ..files.options import FileOptions
from ..files.rows import read_batches
from ..files.shuffling import mixed_by_class
from ..files.source import is_pipe
from ..monitoring.monitor import Monitor
from ..monitoring.warnings import Warnings
from ..outcome import Outcome
from ..records import Record, Reject
from ..steps import check_steps, step_paths
from ..tenants import every_class, has_learnt, tenant_paths
from ..web.model_view import ModelView
from .display import log_rejects

Files = Annotated[list[str], typer.Argument(help="CSV, TSV, JSON or Parquet files; - for standard input.")]
Report = Annotated[Path | None, typer.Option(help="Write a page of the results to this file.", metavar="FILE.html")]

_CLASSES_PORTRAYED = 200
_MOST_REJECTED = 0.75  # beyond this share, the set-up is wrong, not some rows


class Trial:
    """`seconds` is the time that this model took, apart from any others and from reading."""

    def __init__(
        self,
        model: Model,
        fields: ReservedFields,
        labels: BacktestOptions,
        rule: RuleOptions,
        name: str = "",
        answers: AnswersFile | None = None,
    ) -> None:
        rule.require_familiarity(model)
        decider = Decider(rule)
        self.name = name
        self.served = ServedModel(model)
        warnings = Warnings(name and f"{name}: ")
        self.monitor = Monitor(self.served, fields, decider=decider, warnings=warnings)
        self.seconds = 0.0
        self.needs_order = bool(fields.time_field or labels.waits or forgets(model))
        self._answers = answers
        stages = [answers.note_labels] if answers else []
        reader = file_reader(fields)
        self._backtest = Backtest(self.served, reader, decider.if_needed(), labels, stages)
        self.reads_times = self._backtest.reads_times

    def learn(self, records: list[Record], rows: RowNumbers) -> list[Reject]:
        return self._watched(lambda: self._backtest.learn(records), rows)

    def finish(self, rows: RowNumbers) -> list[Reject]:
        rejects = self._watched(self._backtest.finish, rows)
        self.monitor.review()
        for name in _unused_shared_classes(self.served.model):
            text = f"--shared-classes {quote(name)} is not among the classes so far, so it has shared nothing"
            self.monitor.warnings.post(text, text)
        self.monitor.note_ended()
        return rejects

    def _watched(self, work: Callable[[], Outcome], rows: RowNumbers) -> list[Reject]:
        started = time.perf_counter()
        with notices_to(self.monitor.note_notice):
            outcome = work()
        self.seconds += time.perf_counter() - started
        if self._answers:
            self._answers.add(outcome)
        outcome.rejects[:] = map(rows.in_its_file, outcome.rejects)
        self.monitor.note_waiting(self._backtest.waiting, 0)
        self.monitor.add(outcome)
        self.monitor.rename(self._backtest.spellings.settle([]))
        return outcome.rejects

    def report(self) -> dict[str, Any]:
        start_at = self._backtest.start_at()
        return self.monitor.report() | ({"start_at": start_at} if start_at else {})

    def page_data(self) -> dict[str, Any]:
        status, view = self.monitor.status(), ModelView(self.served)
        portraits = [view.portrait(name) for name in list(status["classes"])[:_CLASSES_PORTRAYED]]
        return status | view.overview() | {"candidate": self.name, "seconds": self.seconds, "portraits": portraits}


def run_trials(
    trials: list[Trial],
    files: list[str],
    fields: ReservedFields,
    reading: FileOptions,
    stopping: threading.Event | None = None,
) -> None:
    """Raises `UsageError` if what came of it is not worth keeping. `stopping` ends a pipe."""
    required = {fields.label: "--label"} | ({fields.time_field: "--time-field"} if fields.time_field else {})
    models = [trial.served.model for trial in trials]
    declared = {str(path): "--feature" for model in models for path in arguments_of(model).get("features") or ()}
    classes = {label_text(label): label for model in models for label in every_class(model)}
    if fields.id_field:  # a saved model's may be missing from a later file
        (declared if classes else required)[fields.id_field] = "--id-field"
    for model in models:
        check_steps(model, fields, reading.envelope == "debezium")
        required |= step_paths(model) | tenant_paths(model)
    *others, last = trials
    rows = RowNumbers()
    gc.freeze()  # all so far lives to the end, and would only slow each collection

    def batches() -> Iterator[list[Record]]:
        # A later file may spell a column in another case, and be read before the earlier ones are learnt.
        known = {name: None for model in models for name in (*met_paths(model), *tenant_paths(model))}
        form = reading.format(
            special=fields.paths,
            required=required,
            label=fields.label,
            id_field=fields.id_field,
            declared=declared,
            classes=classes,
            has_amounts=all(map(reads_amounts, models)),
            envelope=reading.envelope,
            table=Table(models, fields.id_field),
        )
        for path in files:
            read = read_batches(path, dataclasses.replace(form, known=list(known)), stopping or threading.Event())
            if fields.time_field and any(trial.reads_times for trial in trials):
                read = with_plain_dates(read, fields.time_field)
            for number, batch in enumerate(read):
                if not number and path != files[-1]:
                    known |= dict.fromkeys(leaf_paths(record.value for record in batch.records))
                yield rows.numbered(batch)

    follows_table, changes = reading.envelope == "debezium", 0
    in_order = follows_table or any(trial.needs_order for trial in trials)
    for batch in batches() if in_order else mixed_by_class(batches(), fields.label, any(map(is_pipe, files))):
        if follows_table:
            changes += sum(type(record.value) is RowChange for record in batch)
        _log_once([*(trial.learn(_copied(batch), rows) for trial in others), last.learn(batch, rows)])
    _log_once([trial.finish(rows) for trial in trials])
    best = max(trials, key=lambda trial: trial.monitor.learned)
    events, rejected = best.monitor.events, sum(best.monitor.rejected.values())
    if not (best.monitor.learned or (changes and has_learnt(best.served.model))):
        why = "could be learnt" if rejected or not events else f"has a usable label in {quote(fields.label)}"
        why = "came to the end of its --label-wait" if "start_at" in best.report() else why
        raise UsageError(f"no row {why}, so nothing was saved")
    if rejected > _MOST_REJECTED * (events + changes):
        raise UsageError(f"{rejected:,} of {events:,} rows were rejected, so nothing was saved")


def _unused_shared_classes(model: Model) -> list[str]:
    known = set(map(label_text, model.class_counts))
    return sorted(name for name in shared_names(model) or () if positive_class(name, known) not in known)


def _log_once(by_trial: list[list[Reject]]) -> None:
    log_rejects(list({(reject.position, reject.detail): reject for each in by_trial for reject in each}.values()))


def _copied(records: list[Record]) -> list[Record]:
    """Reading a row takes its label out, and the next trial must still find it."""
    return [Record(record.offset, record.key, _copied_objects(record.value), 0) for record in records]


def _copied_objects(value: Any, depth: int = 0) -> Any:
    if isinstance(value, RowChange):
        return RowChange(*map(_copied_objects, value))
    if type(value) is not dict or depth > 32:
        return value
    return {key: _copied_objects(item, depth + 1) if type(item) is dict else item for key, item in value.items()}
