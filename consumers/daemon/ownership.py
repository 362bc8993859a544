"""Which shards a process has and where they are kept: all of them alone, or some as a worker in a group."""

from typing import Protocol

from streamnb._hosting import Model

from ..kafka.ports import Topics
from ..records import Offsets, Partition
from ..state.shard import Shard, ShardStore

# By shard number: the shard, and the partitions that it learns from.
Assignment = dict[int, tuple[Shard, list[Partition]]]


class Ownership(ShardStore, Protocol):
    def changed(self, topics: Topics) -> bool:
        """Whether `acquire` is due."""

    def acquire(self, topics: Topics) -> Assignment:
        """Restore the shards that this process is to run."""

    def confirm(self, offsets: Offsets) -> bool:
        """Whether the acquired shards may be written. If not, `changed` is soon true again."""

    def publish(self, offsets: Offsets) -> None:
        """Commit saved offsets to the group, for lag tools only."""

    def close(self) -> None:
        """Make a save that is under way end soon."""

    def view(self, own: dict[int, Model], force: bool) -> Model | None:
        """The model to predict with, if there is a new one."""

    def foreign_offsets(self) -> Offsets:
        """How far other workers have saved."""
