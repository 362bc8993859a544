"""Limits on connections, so that clients cannot use up the file descriptors that the daemon needs."""

import asyncio
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..monitoring.warnings import Warnings

MAX_CONNECTIONS = 256
CLIENT_SECONDS = 15.0  # to read the last answer and send the whole of the next request
ACCEPTED_AT_ONCE = 16
MAX_HEAD_BYTES = 64 << 10
_QUEUED_BY_THE_KERNEL = 1024


def limited_protocol(warnings: Warnings) -> type[asyncio.Protocol]:
    """When all places are taken, the connection that has been quiet longest gives way, so probes still pass."""
    held: dict[Any, None] = {}  # in that order
    limit = _connection_limit()

    class Limited(HttpToolsProtocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            # Else the body of an answer waits some 40 ms for its headers to be acknowledged.
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._timer: asyncio.TimerHandle | None = None
            self._head_bytes = 0  # of the present request: all but its body
            self._renew()
            if len(held) > limit:
                warnings.post("connections", f"over {limit} HTTP connections are open, so idle ones are closed")
                next(connection for connection in held if not connection.is_being_answered())._abort()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            self._forget()
            if len(held) < limit // 2:
                warnings.clear("connections")

        def data_received(self, data: bytes) -> None:
            """The parser would gather headers without end."""
            self._head_bytes += len(data)
            super().data_received(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response("The headers are too large.")

        def on_body(self, body: bytes) -> None:
            self._head_bytes -= len(body)
            super().on_body(body)

        def on_message_complete(self) -> None:
            self._head_bytes = 0
            super().on_message_complete()

        def on_response_complete(self) -> None:
            if self in held:
                self._renew()
            super().on_response_complete()

        def is_being_answered(self) -> bool:
            cycle = self.cycle
            is_asked = cycle is not None and not cycle.more_body and not cycle.response_complete
            return is_asked and not self.transport.get_write_buffer_size()

        def _renew(self) -> None:
            self._forget()
            held[self] = None
            self._timer = self.loop.call_later(CLIENT_SECONDS, self._expire)

        def _expire(self) -> None:
            if self.is_being_answered():
                self._renew()
            else:
                self._abort()

        def _abort(self) -> None:
            self._forget()
            self.transport.abort()

        def _forget(self) -> None:
            held.pop(self, None)
            if self._timer is not None:
                self._timer.cancel()

    return Limited


def _connection_limit() -> int:
    try:
        import resource
    except ImportError:  # on Windows
        return MAX_CONNECTIONS
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_CONNECTIONS if files == resource.RLIM_INFINITY else min(MAX_CONNECTIONS, files // 4)


class Server(uvicorn.Server):
    """asyncio accepts a whole backlog before any limit can apply, so it is told a shorter one than the kernel."""

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or []:
            listener.listen(_QUEUED_BY_THE_KERNEL)
