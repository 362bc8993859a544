"""Commands that learn with no broker."""

import contextlib
import threading
from pathlib import Path
from typing import Annotated

import typer

from streamnb._hosting import ServedModel, field_names

from ..daemon.signals import stopped_by_signals
from ..errors import UsageError
from ..events.options import FormatOptions
from ..events.reader import file_reader, topic_reader
from ..events.reserved_fields import ReservedFields
from ..files.options import FileOptions
from ..files.rows import read_batches
from ..monitoring.monitor import Monitor
from ..outcome import Outcome
from ..pipeline.offline import OfflineOptions, OfflineRun
from ..pipeline.step import Step
from ..web.options import HttpOptions
from ..web.serving import serving
from . import display
from . import parameters as p
from .display import log_rejects
from .logs import log
from .models import KindOption, ModelOptions, build_model, check_destination
from .replay import replay


def demo(
    kind: KindOption,
    http: HttpOptions,
    dataset: Annotated[
        str, typer.Option(help="shuttle, segments, phishing or bananas.", metavar="NAME")
    ] = "shuttle",
    rate: Annotated[float | None, typer.Option(help="Events a second; 300 with --http, else no limit.")] = None,
    as_json: p.Json = False,
) -> None:
    fields, served = ReservedFields(), ServedModel(build_model(ModelOptions(model=kind.model)))
    run = OfflineRun(Step(served, topic_reader(fields, FormatOptions())), OfflineOptions())
    monitor = Monitor(served, fields)
    monitor.note_restored()
    monitor.health.note_ready(True)
    stopping = threading.Event()
    with stopped_by_signals(stopping), contextlib.ExitStack() as stack:
        if http.http:
            stack.enter_context(serving(monitor, served, fields, str(http.http), http.http_no_token))
        log.info("predicting, then learning, each event of river's %s data", dataset)
        with display.progress(lambda: display.describe_run(monitor)):
            for batch, lag in replay(dataset, 300 if http.http and rate is None else rate, stopping):
                monitor.add(run.learn(batch))
                monitor.note_broker(lag, None)
        display.finish(monitor.report(), as_json)
        if http.http and not stopping.is_set():
            log.info("the data has ended; the page stays up until Ctrl-C")
            stopping.wait()


def learn(
    files: Annotated[list[str], typer.Argument(help="CSV, TSV, JSON Lines or JSON arrays; - for standard input.")],
    model: ModelOptions,
    fields: ReservedFields,
    labels: OfflineOptions,
    reading: FileOptions,
    save: Annotated[Path | None, typer.Option(help="Write the model to this file.", metavar="FILE")] = None,
    as_json: p.Json = False,
    config: p.Config = None,
) -> None:
    check_destination(save)
    served = ServedModel(build_model(model))
    run, monitor = OfflineRun(Step(served, file_reader(fields)), labels), Monitor(served, fields)
    required = {fields.label: "--label"} | ({fields.time_field: "--time-field"} if fields.time_field else {})

    def note(outcome: Outcome) -> None:
        log_rejects(outcome.rejects)
        monitor.note_waiting(run.waiting, 0)
        monitor.add(outcome)

    with display.progress(lambda: display.describe_run(monitor)):
        for path in files:
            for batch in read_batches(path, reading.format(fields.paths, field_names(served.model), required)):
                note(run.learn(batch))
        note(run.finish())
    monitor.review()
    display.finish(monitor.report(), as_json)
    if monitor.events and not monitor.learned:
        raise UsageError("no row could be learnt" + (f", so {save} was not written" if save else ""))
    if save:
        served.model.save(save)
