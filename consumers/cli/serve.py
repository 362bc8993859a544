"""The command that answers over HTTP: from a model that it only reads, or from one that it teaches."""

import contextlib
import threading
import time
from pathlib import Path
from typing import Annotated

import typer

from streamnb import NaiveBayes
from streamnb._hosting import ServedModel

from ..daemon.recall import recall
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
from ..service.options import LearningFlags, ServiceOptions
from ..service.service import Service
from ..state.options import StoreOptions
from ..web.options import HttpOptions
from ..web.serving import serving
from . import logs
from . import parameters as p
from .consume import LogOptions, abandon
from .models import ModelOptions, build_model

_NEEDS_HTTP = "serve needs --http, such as --http 8000"
_LOOK_SECONDS = 1.0
_REST_FOR_WORK = 4  # reading a large model must leave most of the time to requests


def serve(
    store: StoreOptions,
    kafka: ClientOptions,
    http: HttpOptions,
    fields: ReservedFields,
    decisions: DecisionOptions,
    logging: LogOptions,
    learning: LearningFlags,
    model: ModelOptions,
    context: typer.Context,
    model_file: Annotated[Path | None, typer.Argument(help="A saved model; or name a daemon's state.")] = None,
    config: p.Config = None,
) -> None:
    logs.set_up(logging.log_format, logging.client_logs)
    if learning.learn:
        refuse((model_file, "--learn keeps its model in --state-dir; to begin from a file, give it as --load"))
        _refuse_flags(context, [*kafka.named, "state_topic"], "is for Kafka, where `consume` does the learning")
        refuse((not store.state_dir, "--learn needs --state-dir"), (http.http is None, _NEEDS_HTTP))
        named = http.named | fields.named | decisions.named | learning.named
        del named["learn"]
        options, remembered = recall(ServiceOptions(state_dir=store.state_dir, load=model.load, **named))
        assert isinstance(options, ServiceOptions)
        Service(build_model(model, remembered), options).run(on_stuck=abandon)
        return
    _refuse_flags(context, [*learning.named, *model.named.keys() - {"embed", "embed_model"}], "needs --learn")
    source = _source(model_file, store, kafka)
    refuse((http.http is None, _NEEDS_HTTP))
    if model_file:
        decisions.require_fixed_rule()
    served, stopping = ServedModel(NaiveBayes()), threading.Event()
    monitor = Monitor(served, fields, decider=Decider(decisions))
    with (
        stopped_by_signals(stopping),
        contextlib.closing(source),
        serving(monitor, served, fields, str(http.http), http.http_no_token) as predictor,
    ):
        replica = Replica(source, predictor, monitor, model)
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


def _refuse_flags(context: typer.Context, names: list[str], reason: str) -> None:
    """A variable or a config key may be meant for another command, so only the command line counts."""
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        is_given = parameter.name in names and source is not None and source.name == "COMMANDLINE"
        refuse((is_given, f"{parameter.opts[0]} {reason}"))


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
