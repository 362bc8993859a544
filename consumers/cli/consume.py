"""The command that runs the daemon."""

import os

from ..daemon.daemon import Daemon
from ..daemon.options import Options
from ..daemon.recall import recall
from ..errors import ConsumerError
from ..options import RUNNING, OptionGroup, option
from . import display, logs
from . import parameters as p
from .models import ModelOptions, build_model


class LogOptions(OptionGroup):
    log_format: str = option("text", "text or json.", "FORMAT", RUNNING)
    client_logs: bool = option(False, "Show the Kafka client's warnings too.", None, RUNNING)


def consume(
    options: Options, model: ModelOptions, logging: LogOptions, as_json: p.Json = False, config: p.Config = None
) -> None:
    logs.set_up(logging.log_format, logging.client_logs)
    as_text = logging.log_format == "text"
    options, remembered = recall(options)
    daemon = Daemon(build_model(model, remembered), options)
    with display.progress(lambda: display.describe_run(daemon.monitor), shown=as_text):
        report = daemon.run(on_stuck=abandon)
    if not as_text:
        logs.log.info("stopped", extra={"report": report})
    if as_json or as_text:
        display.finish(report, as_json)


def abandon(error: ConsumerError) -> None:
    """The main thread is stuck, so nothing gentler ends the process. Like any crash, it loses nothing."""
    logs.log.error("%s", error)
    os._exit(1)
