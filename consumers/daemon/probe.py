"""What the broker says of the input topics: their ids, partitions and ends, and whether it answers at all."""

from ..clock import Clock
from ..errors import Interruption
from ..kafka import ports
from ..kafka.ports import Topics
from ..records import Offsets

PROBE_SECONDS = 1.0


class Probe:
    def __init__(self, client: ports.Client, names: list[str], clock: Clock) -> None:
        self._client = client
        self._names = names
        self._clock = clock
        self._next = 0.0
        self.outage: Interruption | None = None
        self.start_over()

    def is_due(self) -> bool:
        return self._clock.monotonic() >= self._next

    def run(self) -> None:
        """An outage is only noted. A re-created topic raises `Interruption`."""
        try:
            topics = self._look_up()
            ends = self._ends_of(topics)
        except Interruption as error:
            self.outage = error
        else:
            self._refuse_re_created(topics)
            self.topics, self.ends, self.outage = topics, ends, None
        self._next = self._clock.monotonic() + PROBE_SECONDS

    def start_over(self) -> None:
        """Take the topics as they are now, for shards that are about to be checked against them."""
        self.topics = self._look_up()
        self.ends = self._ends_of(self.topics)

    def check_ids(self) -> None:
        self._refuse_re_created(self._look_up())

    def _refuse_re_created(self, topics: Topics) -> None:
        if any(ports.re_created(self.topics[name].id, topic.id) for name, topic in topics.items()):
            raise Interruption("a topic was re-created")

    def _look_up(self) -> Topics:
        return {name: ports.require_topic(self._client, name) for name in self._names}

    def _ends_of(self, topics: Topics) -> Offsets:
        return self._client.offsets([p for topic in topics.values() for p in topic.partitions], earliest=False)
