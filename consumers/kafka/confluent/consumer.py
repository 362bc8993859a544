"""The client's consumer, with a limit on how long a commit may take."""

import functools
from concurrent.futures import Future, wait
from typing import Any

import confluent_kafka as confluent
from confluent_kafka import KafkaError, KafkaException

from ...background import in_thread
from .. import ports


class Consumer(confluent.Consumer):  # type: ignore[misc]
    """If the broker dies at the wrong moment, a commit outlasts all the client's timeouts. It is left behind."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self._left_behind: list[Future[list[Any]]] = []

    def commit(self, **arguments: Any) -> list[Any]:
        answer: Future[list[Any]] = in_thread("streamnb-commit", functools.partial(super().commit, **arguments))
        if not wait([answer], ports.REQUEST_SECONDS).done:
            self._left_behind.append(answer)
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        return answer.result()

    def close(self) -> None:
        """Closing waits for the calls under way, so with any it is put off until they end."""
        if under_way := [answer for answer in self._left_behind if not answer.done()]:
            under_way[0].add_done_callback(lambda _: self.close())
        else:
            super().close()
