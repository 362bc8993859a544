"""Where the server listens, and its thread."""

import contextlib
import logging
import os
import socket
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from streamnb._hosting import ServedModel, quote

from ..errors import ConsumerError, UsageError
from ..events.reserved_fields import ReservedFields
from ..monitoring.monitor import Monitor
from .access import TOKEN_VARIABLE, Access, is_loopback
from .learning import Learning

if TYPE_CHECKING:
    from .predictor import Predictor

log = logging.getLogger("streamnb")


def _listen(address: str, protected: bool) -> socket.socket:
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not port.isdecimal() or int(port) > 65535:
        raise UsageError(f"--http must be PORT or HOST:PORT, not {quote(address)}")
    if not protected and not is_loopback(host):
        raise UsageError(
            f"--http {address} is open to other machines: set {TOKEN_VARIABLE}, or pass --http-no-token"
        )
    try:
        return socket.create_server((host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConsumerError(f"cannot listen on {address}: {error.strerror}") from None


@contextlib.contextmanager
def serving(
    monitor: Monitor,
    served: ServedModel,
    fields: ReservedFields,
    address: str,
    without_token: bool,
    learning: Learning | None = None,
) -> Iterator["Predictor"]:
    import uvicorn

    from .app import build_app, with_short_cut
    from .connections import ACCEPTED_AT_ONCE, Server, limited_protocol
    from .predictor import Predictor

    predictor = Predictor(served, fields, monitor.decider)
    token = os.environ.get(TOKEN_VARIABLE) or None
    with _listen(address, protected=bool(token or without_token)) as listener:
        config = uvicorn.Config(
            with_short_cut(build_app(monitor, predictor, Access(token, without_token), learning)),
            http=limited_protocol(monitor.warnings),
            loop="asyncio",
            backlog=ACCEPTED_AT_ONCE,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        server = Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="streamnb-http", daemon=True)
        host, port = listener.getsockname()[:2]
        thread.start()
        log.info("serving http://%s:%d/", f"[{host}]" if ":" in host else host, port)
        try:
            yield predictor
        finally:
            server.should_exit = True
            thread.join(5)
