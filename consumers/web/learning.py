"""Between the routes that write and the host that learns: requests wait here for their turn and their sync."""

import asyncio
import logging
import threading
import time
from typing import Any, NamedTuple, Protocol

MAX_EVENTS = 1000  # in one list
REVIEW_LIMIT = 20
MAX_WAITING = 128
_MAX_WAITING_BYTES = 16 << 20
_MAX_WAIT_SECONDS = 2.0
# So little work is done in less time than a hand-over to another thread takes.
_QUICK_BYTES = 16 << 10
_QUICK_SECONDS = 0.02


class Post(NamedTuple):
    has_labels: bool
    body: bytes


class Refused(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status, self.detail = status, detail


class Learning(Protocol):
    lock: threading.RLock

    def take(self, posts: list[Post]) -> list[bytes | Refused]: ...

    def review(self, limit: int, reviewer: str | None, tenant: str | None) -> bytes: ...

    def forget(self, tenant: str) -> bytes: ...

    def figures(self, tenant: str | None = None) -> dict[str, Any]: ...


def overloaded() -> Refused:
    return Refused(503, "too many requests are waiting: try again")


class Line:
    """Those that come while a group is being taken form the next group. It runs on the event loop."""

    def __init__(self, learning: Learning) -> None:
        self._learning = learning
        self._posts: list[Post] = []
        self._replies: list[asyncio.Future[bytes | Refused]] = []
        self._bytes = 0
        self._busy_since: float | None = None
        self._was_quick = True

    def join(self, post: Post) -> asyncio.Future[bytes | Refused]:
        loop, since = asyncio.get_running_loop(), self._busy_since
        is_stuck = since is not None and time.monotonic() - since > _MAX_WAIT_SECONDS
        if is_stuck or len(self._posts) >= MAX_WAITING or self._bytes > _MAX_WAITING_BYTES:
            raise overloaded()
        if since is None and not self._posts:
            loop.call_soon(self._take)  # after the other requests that have arrived
        self._posts.append(post)
        self._replies.append(reply := loop.create_future())
        self._bytes += len(post.body)
        return reply

    def _take(self) -> None:
        posts, replies, learning = self._posts, self._replies, self._learning
        is_quick = self._was_quick and self._bytes <= _QUICK_BYTES
        self._posts, self._replies, self._bytes, self._busy_since = [], [], 0, time.monotonic()
        if is_quick and learning.lock.acquire(blocking=False):
            try:
                self._answer(replies, self._results(posts))
            finally:
                learning.lock.release()
        else:
            taken = asyncio.get_running_loop().run_in_executor(None, self._results, posts)
            taken.add_done_callback(lambda _: self._answer(replies, taken.result()))

    def _results(self, posts: list[Post]) -> list[bytes | Refused]:
        """Whatever goes wrong, the group gets replies, or the line would never move again."""
        try:
            return self._learning.take(posts)
        except Exception:
            logging.getLogger("streamnb").exception("a group of requests failed")
            return [Refused(503, "the server failed: try again")] * len(posts)

    def _answer(self, replies: list[asyncio.Future[bytes | Refused]], results: list[bytes | Refused]) -> None:
        self._was_quick = time.monotonic() - (self._busy_since or 0) < _QUICK_SECONDS
        self._busy_since = None
        for reply, result in zip(replies, results, strict=True):
            if not reply.cancelled():
                reply.set_result(result)
        if self._posts:
            asyncio.get_running_loop().call_soon(self._take)
