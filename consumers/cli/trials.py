"""Models that predict, and then learn, the rows of files."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from streamnb._hosting import Model, ServedModel, field_names, forgets, notices_to

from ..decisions.decider import Decider
from ..decisions.options import RuleOptions
from ..errors import UsageError
from ..events.debezium import RowChange
from ..events.reader import file_reader
from ..events.reserved_fields import ReservedFields
from ..events.table import Table
from ..files.fit import leaf_paths
from ..files.options import FileOptions
from ..files.rows import read_batches
from ..files.shuffling import mixed_by_class, with_its_file
from ..files.source import is_pipe
from ..monitoring.monitor import Monitor
from ..monitoring.warnings import Warnings
from ..outcome import Outcome
from ..pipeline.offline import OfflineOptions, OfflineRun
from ..pipeline.step import Step
from ..records import Batch, Reject
from ..web.model_view import ModelView
from .display import log_rejects
from .logs import log

Files = Annotated[list[str], typer.Argument(help="CSV, TSV, JSON or Parquet files; - for standard input.")]
Report = Annotated[Path | None, typer.Option(help="Write a page of the results to this file.", metavar="FILE.html")]

_CLASSES_PORTRAYED = 200
_MOST_REJECTED = 0.75  # beyond this share, the set-up is wrong, not some rows


class Trial:
    """`seconds` is the time that this model took, apart from any others and from reading."""

    def __init__(
        self, model: Model, fields: ReservedFields, labels: OfflineOptions, rule: RuleOptions, name: str = ""
    ) -> None:
        decider = Decider(rule)
        self.name = name
        self.served = ServedModel(model)
        warnings = Warnings(name and f"{name}: ")
        self.monitor = Monitor(self.served, fields, decider=decider, warnings=warnings, labels=labels)
        self.seconds = 0.0
        self.needs_order = bool(fields.time_field or labels.delay[0] or forgets(model))
        self._run = OfflineRun(Step(self.served, file_reader(fields), decider.if_needed()), labels)

    def learn(self, batch: Batch) -> list[Reject]:
        return self._watched(lambda: self._run.learn(batch))

    def finish(self) -> list[Reject]:
        rejects = self._watched(self._run.finish)
        self.monitor.review()
        self.monitor.note_ended()
        return rejects

    def _watched(self, work: Callable[[], Outcome]) -> list[Reject]:
        started = time.perf_counter()
        with notices_to(self.monitor.note_notice):
            outcome = work()
        self.seconds += time.perf_counter() - started
        outcome.rejects[:] = map(with_its_file, outcome.rejects)
        self.monitor.note_waiting(self._run.waiting, 0)
        self.monitor.add(outcome)
        return outcome.rejects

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
    *others, last = trials
    gc.freeze()  # all so far lives to the end, and would only slow each collection

    def warn(text: str) -> None:
        log.warning("%s", text)
        for trial in trials:
            trial.monitor.warnings.post(text, text, is_logged=True)

    def batches() -> Iterator[Batch]:
        # A later file may spell a column in another case, and be read before the earlier ones are learnt.
        known = {name: None for trial in trials for name in field_names(trial.served.model)}
        table = Table([trial.served.model for trial in trials], fields.id_field)
        for path in files:
            form = reading.format(fields.paths, list(known), required, table=table, warn=warn)
            for number, batch in enumerate(read_batches(path, form, stopping or threading.Event())):
                if not number and path != files[-1]:
                    known |= dict.fromkeys(leaf_paths(record[2] for record in batch.records))
                yield batch

    follows_table, changes = reading.envelope == "debezium", 0
    in_order = follows_table or any(trial.needs_order for trial in trials)
    for batch in batches() if in_order else mixed_by_class(batches(), fields.label, any(map(is_pipe, files))):
        if follows_table:
            changes += sum(type(record[2]) is RowChange for record in batch.records)
        _log_once([*(trial.learn(_copied(batch)) for trial in others), last.learn(batch)])
    _log_once([trial.finish() for trial in trials])
    best = max(trials, key=lambda trial: trial.monitor.learned)
    events, rejected = best.monitor.events, sum(best.monitor.rejected.values())
    if not (best.monitor.learned or (changes and best.served.model.class_counts)):
        raise UsageError("no row could be learnt, so nothing was saved")
    if rejected > _MOST_REJECTED * (events + changes):
        raise UsageError(f"{rejected:,} of {events:,} rows were rejected, so nothing was saved")


def _log_once(by_trial: list[list[Reject]]) -> None:
    log_rejects(list({(reject.position, reject.detail): reject for each in by_trial for reject in each}.values()))


def _copied(batch: Batch) -> Batch:
    """Reading a row takes its label out, and the next trial must still find it."""
    records = [(record[0], record[1], _copied_objects(record[2]), *record[3:]) for record in batch.records]
    return batch._replace(records=records)


def _copied_objects(value: Any, depth: int = 0) -> Any:
    if isinstance(value, RowChange):
        return RowChange(*map(_copied_objects, value))
    if type(value) is not dict or depth > 32:
        return value
    return {key: _copied_objects(item, depth + 1) if type(item) is dict else item for key, item in value.items()}
