"""The broker's side of an in-memory Kafka: topics, compaction, retention and consumer groups."""

import bisect
import collections
import dataclasses

from streamnb.consumers.records import Partition

SESSION_SECONDS = 10


class ManualClock:
    """Time passes only when somebody sleeps."""

    def __init__(self, start=1_700_000_000.0):
        self.now = start

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds


@dataclasses.dataclass
class Log:
    records: list = dataclasses.field(default_factory=list)
    start: int = 0
    end: int = 0

    def read(self, offset, limit):
        """The records, and the offset to go on from."""
        at = bisect.bisect_left(self.records, offset, key=lambda record: record[0])
        found = self.records[at : at + limit]
        return found, found[-1][0] + 1 if at + limit < len(self.records) else self.end

    def compact(self, below, drop_tombstones):
        last = {record[1]: record[0] for record in self.records if record[0] < below}
        self.records = [
            record
            for record in self.records
            if record[0] >= below or (last[record[1]] == record[0] and not (drop_tombstones and record[2] is None))
        ]

    def remove_before(self, offset):
        self.records, self.start = [record for record in self.records if record[0] >= offset], offset


@dataclasses.dataclass
class Topic:
    id: str
    logs: list[Log]
    settings: dict


class Group:
    """Kafka's classic protocol: at any change all members give up their partitions, and join again."""

    def __init__(self, cluster):
        self.generation = 0
        self.rebalancing = False
        self.assignments = {}
        self.committed, self.note = {}, ""
        self._cluster = cluster
        self._heard = {}
        self._joined = {}

    def join(self, member, topics):
        self._heard[member], self._joined[member] = self._cluster.clock.now, topics
        self.rebalancing = True
        self._settle()

    def leave(self, member):
        if self._heard.pop(member, None) is not None:
            self._joined.pop(member, None)
            self.rebalancing = True

    def heartbeat(self, member):
        """Whether it is still a member."""
        self._settle()
        if member in self._heard:
            self._heard[member] = self._cluster.clock.now
        return member in self._heard

    def commit(self, member, generation, offsets, note):
        """One that never joined has no generation, and may commit only while the group is empty."""
        self._settle()
        accepted = (
            not self._heard if generation is None else member in self._heard and generation == self.generation
        )
        if accepted:
            self.committed |= offsets
            self.note = note
        return accepted

    def _settle(self):
        for member, heard in list(self._heard.items()):
            if self._cluster.clock.now - heard > SESSION_SECONDS:
                self.leave(member)
        if self.rebalancing and self._joined and len(self._joined) == len(self._heard):
            self.assignments = {
                member: [
                    Partition(name, number)
                    for name in topics
                    for size in [len(self._cluster.topics[name].logs)]
                    for number in range(size)
                    if number * len(self._joined) // size == rank
                ]
                for rank, (member, topics) in enumerate(self._joined.items())
            }
            self.generation, self.rebalancing, self._joined = self.generation + 1, False, {}


class Cluster:
    def __init__(self, clock):
        self.clock = clock
        self.topics = {}
        self.groups = collections.defaultdict(lambda: Group(self))
        self._created = 0

    def create(self, name, partitions=1, settings=None, topic_id=None):
        self._created += 1
        settings = {"cleanup.policy": "delete", "retention.ms": "-1", **(settings or {})}
        self.topics[name] = Topic(topic_id or f"{self._created:032x}", [Log() for _ in range(partitions)], settings)

    def log(self, partition):
        return self.topics[partition[0]].logs[partition[1]]

    def append(self, topic, number, key, value, seconds=None, headers=None):
        log = self.log((topic, number))
        timestamp = round((self.clock.now if seconds is None else seconds) * 1000)
        log.records.append((log.end, key, value, timestamp, headers))
        log.end += 1
        return log.end - 1

    def records(self, topic):
        """(partition, record) for the whole topic."""
        logs = self.topics[topic].logs
        return [(Partition(topic, number), record) for number, log in enumerate(logs) for record in log.records]
