"""One process with a state directory: a single shard, which learns from every partition."""

from streamnb._hosting import Model, Pieces

from ..errors import ConsumerError
from ..kafka import ports
from ..kafka.ports import Topics
from ..records import Offsets, Partition
from ..state.start import Start
from ..state.state_dir import StateDir
from .held_shards import Context
from .lag_marks import LagMarks
from .ownership import Assignment
from .topic_setup import check_inputs

_NOTE = "streamnb --state-dir "


class SoleOwner:
    def __init__(
        self, store: StateDir, client: ports.Client, source: ports.Source, start: Start, context: Context
    ) -> None:
        check_inputs(client, context.options, context.monitor.warnings)
        self._client = client
        self._note = f"{_NOTE}{store.path};"  # its end is marked, since it may be read back with more after it
        self._lag_marks = LagMarks(source, context.clock, context.monitor.warnings, self._note)
        self._store = store
        self._start = start
        self._options = context.options
        self._topics: Topics = {}

    def changed(self, topics: Topics) -> bool:
        return topics != self._topics

    def acquire(self, topics: Topics) -> Assignment:
        saved = self._store.load()
        self._topics = topics
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        if saved is None and not (self._start.says_where or self._options.accept_gap):
            self._refuse_lost_state(partitions)
        return {0: (self._start.shards({0: saved}, lambda: None, self._client, topics)[0], partitions)}

    def _refuse_lost_state(self, partitions: list[Partition]) -> None:
        """Offsets that name another directory are those of another state, such as a trial's."""
        options = self._options
        try:
            committed = self._client.committed(options.group_name, partitions).values()
        except ConsumerError as error:
            self._lag_marks.note_failure(str(error))
            return
        if any(mark.note.startswith(self._note) or not mark.note.startswith(_NOTE) for mark in committed):
            raise ConsumerError(
                f"{options.state_dir} holds no checkpoint, although the group {options.group_name} has committed "
                "offsets, so what was learnt may be lost. Restore the directory, or --load a backup; "
                "--accept-gap or --start-at begins a new state"
            )

    def confirm(self, offsets: Offsets) -> bool:
        return True

    def save(self, number: int, data: Pieces) -> float:
        return self._store.save(number, data)

    def publish(self, offsets: Offsets) -> None:
        self._lag_marks.publish(offsets, f"the group {self._options.group_name} is in use by other consumers")

    def close(self) -> None:
        pass

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        return own[0] if force else None

    def foreign_offsets(self) -> Offsets:
        return {}
