"""Commands that learn with no broker."""

import contextlib
import threading
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from streamnb._hosting import ServedModel, notices_to

from ..backtest.answers_file import AnswersFile
from ..backtest.backtest import Backtest
from ..backtest.options import BacktestOptions
from ..daemon.signals import stopped_by_signals, wait_for
from ..decisions.decider import Decider
from ..decisions.options import DecisionOptions
from ..events.options import FormatOptions
from ..events.reader import topic_reader
from ..events.reserved_fields import ReservedFields
from ..files.options import FileOptions
from ..files.source import is_pipe
from ..monitoring.monitor import Monitor
from ..web.options import HttpOptions
from ..web.report import write_report
from ..web.serving import serving
from . import display
from . import parameters as p
from .logs import log
from .models import KindOption, ModelOptions, build_model
from .outputs import ModelDestination, check_outputs
from .replay import replay
from .trials import Files, Report, Trial, run_trials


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
    run = Backtest(served, topic_reader(fields, FormatOptions()), None, BacktestOptions())
    monitor = Monitor(served, fields)
    monitor.note_restored()
    monitor.health.note_ready(True)
    stopping = threading.Event()
    with stopped_by_signals(stopping), contextlib.ExitStack() as stack:
        if http.http:
            stack.enter_context(serving(monitor, served, fields, str(http.http), http.http_no_token))
        log.info("predicting, then learning, each event of river's %s data", dataset)
        with display.progress(lambda: display.describe_run(monitor)), notices_to(monitor.note_notice):
            for batch, lag in replay(dataset, 300 if http.http and rate is None else rate, stopping):
                monitor.add(run.learn(batch.records))
                monitor.note_broker(lag, None)
        monitor.note_ended()
        display.finish(monitor.report(), as_json)
        if http.http and not stopping.is_set():
            log.info("the data has ended; the page stays up until Ctrl-C")
            wait_for(stopping)


def learn(
    files: Files,
    model: ModelOptions,
    fields: ReservedFields,
    labels: BacktestOptions,
    reading: FileOptions,
    rule: DecisionOptions,
    save: Annotated[Path | None, typer.Option(help="Write the model to this file.", metavar="FILE")] = None,
    report: Report = None,
    answers: Annotated[
        Path | None, typer.Option(help="Write each row's answer to this file.", metavar="FILE")
    ] = None,
    as_json: p.Json = False,
    config: p.Config = None,
) -> None:
    check_outputs(
        {"--save": save, "--report": report, "--answers": answers}, [*files, config], updated=[model.load]
    )
    stopping = threading.Event()
    with ModelDestination(save) as destination, contextlib.ExitStack() as stack:
        learner = build_model(model)
        fields = fields.defaulting_to(learner)
        # Reasons take long, and only the answers show them.
        given = AnswersFile(fields.id_field is not None, Decider(rule).rule is not None) if answers else None
        trial = Trial(learner, fields, labels, rule if given else replace(rule, reasons=None), "", given)
        # A signal is how an endless pipe ends. Part of a file, though, must not replace a whole model.
        if any(map(is_pipe, files)):
            stack.enter_context(stopped_by_signals(stopping))
        with display.progress(lambda: display.describe_run(trial.monitor)):
            run_trials([trial], files, fields, reading, stopping)
        # Before printing, which fails if the reader has gone, as after `| head`.
        destination.save(trial.served.model)
    if given and answers:
        given.save(answers)
    if report:
        write_report(report, files, [trial.page_data()])
    display.finish(trial.report(), as_json)
