"""Commands that need no broker."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from streamnb._models.base import Model
from streamnb._reports.summary import summarise

from ..daemon.consumer import stopped_by_signals
from ..errors import UsageError
from ..events.answers import answer_of, encode, explanation_of
from ..events.decoding import as_event, event_decoder
from ..events.reserved_fields import ReservedFields
from ..files.format import FileFormat
from ..files.rows import read_batches
from ..monitoring.monitor import Monitor
from ..pipeline.step import Outcome, Step
from ..records import Batch, Reject
from ..web.serving import serving
from . import display
from . import parameters as p
from .logs import log
from .models import build_model, check_destination, load_model
from .replay import replay

File = Annotated[
    str, typer.Argument(help="CSV, TSV, JSON Lines or a JSON array, gzipped or not; - for standard input.")
]
ModelFile = Annotated[Path, typer.Argument(help="A saved model.")]


def log_rejects(rejects: list[Reject]) -> None:
    for reject in rejects:
        log.warning("%s, line %d: %s", reject.partition.topic, reject.record[0], reject.detail)


def _field_names(model: Model) -> list[str]:
    return [path for path in model._core.main_engine().fields.stored if isinstance(path, str)]


def _learn_batch(monitor: Monitor, batch: Batch) -> Outcome:
    monitor.advisor.watch(batch)
    outcome = monitor.step.run(batch)
    monitor.add(outcome)
    return outcome


def demo(
    dataset: Annotated[
        str, typer.Option(help="shuttle, segments, phishing or bananas.", metavar="NAME")
    ] = "shuttle",
    rate: Annotated[float | None, typer.Option(help="Events a second; 300 with --http, else no limit.")] = None,
    model: p.Kind = None,
    http: p.Http = None,
    http_no_token: p.HttpNoToken = False,
    as_json: p.Json = False,
) -> None:
    monitor = Monitor(Step(build_model(model, None, None, None, None), ReservedFields(), event_decoder()))
    monitor.restored = monitor.health.ready = True
    stopping = threading.Event()
    with stopped_by_signals(stopping), ExitStack() as stack:
        if http:
            stack.enter_context(serving(monitor, http, http_no_token))
        log.info("predicting, then learning, each event of river's %s data", dataset)
        with display.progress(lambda: display.describe_run(monitor)):
            for batch, lag in replay(dataset, 300 if http and rate is None else rate, stopping):
                monitor.lag = lag
                _learn_batch(monitor, batch)
                monitor.mark()
        display.finish(monitor.report(), as_json)
        if http and not stopping.is_set():
            log.info("the data has ended; the page stays up until Ctrl-C")
            stopping.wait()


def learn(
    files: Annotated[list[str], typer.Argument(help="CSV, TSV, JSON Lines or JSON arrays; - for standard input.")],
    save: Annotated[Path | None, typer.Option(help="Write the model to this file.", metavar="FILE")] = None,
    as_json: p.Json = False,
    label: p.Label = "label",
    model: p.Kind = None,
    feature: p.Features = None,
    param: p.Params = None,
    half_life: p.HalfLife = None,
    time_field: p.TimeField = None,
    id_field: p.IdField = None,
    load: p.Load = None,
    delimiter: p.Delimiter = None,
    decimal: p.Decimal = None,
    encoding: p.Encoding = None,
    missing: p.Missing = None,
    config: p.Config = None,
) -> None:
    check_destination(save)
    schema = ReservedFields(label, time_field, id_field)
    step = Step(build_model(model, feature, param, half_life, load), schema, as_event)
    if step.timed and not time_field:
        raise UsageError("the half-life is a duration, so the rows need a time: name it with --time-field")
    required = {label: "--label"} | ({time_field: "--time-field"} if time_field else {})
    monitor = Monitor(step)
    with display.progress(lambda: display.describe_run(monitor)):
        for path in files:
            form = FileFormat(
                delimiter, decimal, encoding, missing, schema.paths, _field_names(step.model), required
            )
            for batch in read_batches(path, form):
                log_rejects(_learn_batch(monitor, batch).rejects)
    monitor.advisor.review(monitor.events, monitor.learned, force=True)
    display.finish(monitor.report(), as_json)
    if monitor.events and not monitor.learned:
        raise UsageError("no row could be learnt" + (f", so {save} was not written" if save else ""))
    if save:
        step.model.save(save)


def predict(
    model_file: ModelFile,
    file: File,
    explain: Annotated[bool, typer.Option("--explain", help="Add each field's evidence.")] = False,
    label: p.Label = "label",
    time_field: p.TimeField = None,
    id_field: p.IdField = None,
    delimiter: p.Delimiter = None,
    decimal: p.Decimal = None,
    encoding: p.Encoding = None,
    missing: p.Missing = None,
) -> None:
    schema = ReservedFields(label, time_field, id_field)
    step = Step(load_model(model_file), schema, as_event)
    form = FileFormat(delimiter, decimal, encoding, missing, schema.paths, _field_names(step.model))
    rows = rejected = 0

    def lines(outcome: Outcome) -> Iterator[tuple[int, dict[str, object]]]:
        for record, guess, event_id in outcome.answers:
            why = {"explanation": explanation_of(step.model.explain_one(record[2]))} if explain else {}
            yield record[0], answer_of(guess, event_id, id_field is not None) | why
        for reject in outcome.rejects:
            yield reject.record[0], answer_of((None, {}), None, False) | {"error": reject.detail}

    with display.progress(lambda: f"{rows:,} rows", shown=not sys.stdout.isatty()):
        for batch in read_batches(file, form):
            outcome = step.run(batch, learning=False)
            log_rejects(outcome.rejects)
            ordered = sorted(lines(outcome), key=lambda pair: pair[0])
            sys.stdout.buffer.write(b"".join(encode(answer) + b"\n" for _, answer in ordered))
            sys.stdout.buffer.flush()
            rows, rejected = rows + len(batch.records), rejected + len(outcome.rejects)
    if rejected:
        log.warning("%d of %d rows were rejected", rejected, rows)


def inspect(model_file: ModelFile, as_json: p.Json = False) -> None:
    summary = summarise(load_model(model_file)) | {"file_bytes": model_file.stat().st_size}
    if as_json:
        print(encode(summary).decode())
    else:
        display.show_summary(summary)


def merge(model_files: Annotated[list[Path], typer.Argument(help="Saved models.")], save: p.Save) -> None:
    check_destination(save)
    whole = load_model(model_files[0])
    for path in model_files[1:]:
        part = load_model(path)
        try:
            whole.merge(part)
        except ValueError as error:
            raise UsageError(f"{path}: {error}") from None
    whole.save(save)
    display.say_saved(whole, save)
