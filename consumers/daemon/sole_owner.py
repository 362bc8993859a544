"""One process with a state directory: a single shard, which learns from every partition."""

from streamnb._hosting import Model

from ..clock import Clock
from ..errors import ConsumerError
from ..kafka import ports
from ..kafka.ports import Topics
from ..monitoring.monitor import Monitor
from ..records import Offsets, Partition
from ..state.start import Start
from ..state.state_dir import StateDir
from .lag_marks import LagMarks
from .options import Options
from .ownership import Assignment
from .topic_setup import refuse_compacted


class SoleOwner:
    def __init__(
        self,
        store: StateDir,
        client: ports.Client,
        source: ports.Source,
        start: Start,
        options: Options,
        clock: Clock,
        monitor: Monitor,
    ) -> None:
        if options.label_topic:
            refuse_compacted(client, options.inputs, monitor.warnings)
        self._client = client
        self._warnings = monitor.warnings
        self._lag_marks = LagMarks(source, clock, monitor.warnings)
        self._store = store
        self._start = start
        self._options = options
        self._topics: Topics = {}

    def changed(self, topics: Topics) -> bool:
        return topics != self._topics

    def acquire(self, topics: Topics) -> Assignment:
        saved = self._store.load()
        self._topics = topics
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        if saved is None and not self._start.says_where:
            self._warn_if_state_is_lost(partitions)
        return {0: (self._start.shards({0: saved}, lambda: None, self._client, topics)[0], partitions)}

    def _warn_if_state_is_lost(self, partitions: list[Partition]) -> None:
        group = self._options.group_name
        try:
            has_run = self._client.committed(group, partitions)
        except ConsumerError as error:
            self._lag_marks.note_failure(str(error))
            return
        if has_run:
            self._warnings.post(
                "lost_state",
                f"{self._options.state_dir} held no checkpoint, although the group {group} had committed offsets. "
                "A new state has begun: if there was one, what it had learnt is lost",
            )

    def confirm(self, offsets: Offsets) -> bool:
        return True

    def save(self, number: int, data: bytes) -> None:
        self._store.save(number, data)

    def publish(self, offsets: Offsets) -> None:
        self._lag_marks.publish(offsets, f"the group {self._options.group_name} is in use by other consumers")

    def close(self) -> None:
        pass

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        return own[0] if force else None

    def foreign_offsets(self) -> Offsets:
        return {}
