"""The command that answers over HTTP from a model that it only reads."""

import contextlib
import threading
import time
from pathlib import Path
from typing import Annotated

import typer

from streamnb import NaiveBayes
from streamnb._hosting import ServedModel

from ..daemon.signals import stopped_by_signals, wait_for
from ..decisions.decider import Decider
from ..decisions.options import DecisionOptions
from ..errors import UsageError
from ..events.reserved_fields import ReservedFields
from ..kafka.options import ClientOptions
from ..monitoring.monitor import Monitor
from ..options import check_topic_name, refuse
from ..replica.replica import Replica
from ..replica.sources import DirectorySource, FileSource, Source, TopicSource
from ..state.options import StoreOptions
from ..web.options import HttpOptions
from ..web.serving import serving
from . import logs
from . import parameters as p
from .consume import LogOptions

_LOOK_SECONDS = 1.0
_REST_FOR_WORK = 4  # reading a large model must leave most of the time to requests


def serve(
    store: StoreOptions,
    kafka: ClientOptions,
    http: HttpOptions,
    fields: ReservedFields,
    decisions: DecisionOptions,
    logging: LogOptions,
    model_file: Annotated[Path | None, typer.Argument(help="A saved model; or name a daemon's state.")] = None,
    config: p.Config = None,
) -> None:
    logs.set_up(logging.log_format, logging.client_logs)
    source = _source(model_file, store, kafka)
    refuse((http.http is None, "serve needs --http, such as --http 8000"))
    if model_file:
        decisions.require_fixed_rule()
    served, stopping = ServedModel(NaiveBayes()), threading.Event()
    monitor = Monitor(served, fields, decider=Decider(decisions))
    with (
        stopped_by_signals(stopping),
        contextlib.closing(source),
        serving(monitor, served, fields, str(http.http), http.http_no_token) as predictor,
    ):
        replica = Replica(source, predictor, monitor)
        try:
            replica.start()
        except OSError as error:
            raise UsageError(f"cannot read {source.name}: {error.strerror}") from None
        if model_file:
            decisions.require_positive_in(served.model)
        worked = 0.0
        while not wait_for(stopping, max(_LOOK_SECONDS, _REST_FOR_WORK * worked)):
            started = time.thread_time()
            replica.refresh()
            worked = time.thread_time() - started


def _source(model_file: Path | None, store: StoreOptions, kafka: ClientOptions) -> Source:
    topic = store.state_topic
    if sum(map(bool, (model_file, store.state_dir, topic))) == 1:
        if model_file:
            return FileSource(model_file)
        if store.state_dir:
            return DirectorySource(Path(store.state_dir))
        if topic and kafka.bootstrap_servers:
            check_topic_name(topic)
            return TopicSource(kafka, topic)
    raise UsageError("give one of a model file, --state-dir, or --bootstrap-servers and --state-topic")
