"""Log lines on standard error, as text or as JSON."""

import datetime
import json
import logging
import sys
import warnings

from ..errors import UsageError

log = logging.getLogger("streamnb")


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from streamnb._hosting import printable  # late, so that --help does not wait for NumPy

        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return level + printable(record.getMessage().strip())


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.datetime.fromtimestamp(record.created, datetime.UTC).isoformat(timespec="milliseconds")
        line = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(line | {key: getattr(record, key) for key in ("cause", "report") if hasattr(record, key)})


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the progress display redirects it.
        print(self.format(record), file=sys.stderr, flush=True)


def set_up(log_format: str = "text", client_logs: bool = False) -> None:
    if log_format not in ("text", "json"):
        raise UsageError("--log-format must be text or json")
    handler = _Stderr()
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    warnings.showwarning = lambda message, *where: log.warning("%s", message)
    log.setLevel(logging.INFO)
    # The Kafka clients log every retry; the consumer says once what matters.
    clients = logging.getLogger("kafka")
    clients.propagate = client_logs
    clients.addHandler(logging.NullHandler())
