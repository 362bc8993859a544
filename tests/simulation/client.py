"""The client port on the in-memory Kafka. Every call is a step at which a fault may strike.

It takes the liberties that the real clients take: polls are short or empty and come in any order, sends are
stored some time later, a send that failed may be stored all the same, an assignment can change during any call,
and a member that was expelled goes on fetching for a while.
"""

from streamnb.consumers.errors import ConsumerError, Interruption
from streamnb.consumers.kafka import ports
from streamnb.consumers.records import Batch, Record


class Client:
    """`step(name)` is called before each call, and may raise or let the rest of the world run."""

    def __init__(self, cluster, rng, step=lambda name: None):
        self.cluster, self.rng = cluster, rng
        self.sources, self.sinks = [], []
        self._step = step

    def step(self, name):
        self._step(name)
        for source in self.sources:
            source.heartbeat(rejoin=self.rng.random() < 0.2)

    def topic(self, name):
        self.step("topic")
        found = self.cluster.topics.get(name)
        return found and ports.Topic(name, found.id, len(found.logs))

    def topic_settings(self, name):
        self.step("topic_settings")
        return dict(self.cluster.topics[name].settings)

    def broker_count(self):
        self.step("broker_count")
        return 1

    def create_topic(self, name, settings, replicas=-1):
        self.step("create_topic")
        if name not in self.cluster.topics:
            self.cluster.create(name, 1, settings)

    def offsets(self, partitions, *, earliest):
        self.step("offsets")
        logs = {partition: self.cluster.log(partition) for partition in partitions}
        return {partition: log.start if earliest else log.end for partition, log in logs.items()}

    def offsets_at(self, partitions, timestamp_ms):
        self.step("offsets_at")
        logs = {partition: self.cluster.log(partition) for partition in partitions}
        return {p: next((r[0] for r in log.records if r[3] >= timestamp_ms), log.end) for p, log in logs.items()}

    def committed(self, group, partitions):
        self.step("committed")
        offsets = self.cluster.groups[group].committed
        return {p: ports.Committed(offsets[p], self.cluster.groups[group].note) for p in partitions if p in offsets}

    def source(self, group):
        self.step("source")
        self.sources.append(Source(self, self.cluster.groups[group]))
        return self.sources[-1]

    def sink(self, batch_bytes):
        self.step("sink")
        self.sinks.append(Sink(self))
        return self.sinks[-1]

    def close(self):
        self._step("close")
        for source in self.sources:
            source.group.leave(source)
        self.hang_up()

    def hang_up(self):
        """Of the sends under way, some had left already."""
        for sink in self.sinks:
            sink.store_some()
        self.sources, self.sinks = [], []


class Source:
    def __init__(self, client, group):
        self.group = group
        self._client = client
        self._topics = []
        self._generation = None
        self._joining = False
        self._assignment = None
        self.positions = {}
        self._paused = set()

    def heartbeat(self, rejoin):
        if not self._topics:
            return
        group = self.group
        is_member = group.heartbeat(self)
        if not rejoin:
            return
        if not is_member or group.rebalancing:
            if not self._joining and self._generation:
                self._assignment, self.positions = [], {}
            self._joining = True
            group.join(self, self._topics)
        elif self._joining:
            self._joining, self._generation = False, group.generation
            self._assignment, self.positions = group.assignments[self], {}

    def subscribe(self, topics):
        self._client.step("subscribe")
        self._topics, self._generation = topics, 0

    def has_new_assignment(self):
        return self._assignment is not None

    def take_assignment(self):
        assignment, self._assignment = self._assignment, None
        return assignment

    def read_from(self, offsets):
        self._client.step("read_from")
        self.positions, self._paused = dict(offsets), set()

    def pause(self, partitions):
        self._paused = set(partitions)

    def poll(self, seconds):
        client, rng = self._client, self._client.rng
        client.step("poll")
        self.heartbeat(rejoin=rng.random() < 0.7)
        batches = []
        for partition, position in self.positions.items():
            log = client.cluster.log(partition)
            if not log.start <= position <= log.end:
                raise Interruption(f"cannot read: offset {position} of {partition} is out of range")
            if position < log.end and partition not in self._paused and rng.random() < 0.8:
                records, self.positions[partition] = log.read(position, rng.choice([1, 3, 10, 2000]))
                batches.append(Batch(partition, [Record(*record) for record in records], self.positions[partition]))
        rng.shuffle(batches)
        client.cluster.clock.sleep(0.01 if batches else seconds)
        return [] if self.has_new_assignment() else batches

    def commit(self, offsets, note=""):
        self._client.step("commit")
        return self.group.commit(self, self._generation, offsets, note)


class Sink:
    def __init__(self, client):
        self._client = client
        self._queues = {}
        self._failed = False

    def store_some(self):
        """Each partition keeps its order, but they do not keep pace with each other."""
        for place, queue in self._queues.items():
            self._store(place, self._client.rng.randint(0, len(queue)))

    def fail(self):
        """The sends under way time out, and later ones work. Returns whether there were any."""
        if under_way := any(self._queues.values()):
            self.store_some()
            self._queues, self._failed = {}, True
        return under_way

    def _store(self, place, count):
        queue = self._queues[place]
        for (key, value), headers in queue[:count]:
            self._client.cluster.append(*place, key, value, headers=headers)
        del queue[:count]

    def partition_count(self, topic):
        self._client.step("partition_count")
        found = self._client.cluster.topics.get(topic)
        return len(found.logs) if found else 0

    def send(self, topic, partition, messages, headers=None):
        self._client.step("send")
        compacted = "compact" in self._client.cluster.topics[topic].settings["cleanup.policy"]
        if compacted and any(key is None for key, _ in messages):
            raise ConsumerError(f"a send failed: {topic} is compacted, and needs keys")
        self._queues.setdefault((topic, partition), []).extend((message, headers) for message in messages)

    def send_now(self, topic, partition, message):
        self._client.step("send_now")
        offset = self._client.cluster.append(topic, partition, *message)
        self._client.step("sent_now")
        return offset

    def unacknowledged(self):
        if self._client.rng.random() < 0.2:
            self.store_some()
        if self._failed:
            raise Interruption("simulated: a send timed out")
        return sum(map(len, self._queues.values()))

    def wait(self, seconds):
        self._client.step("wait")
        if self._client.rng.random() < 0.9:
            for place, queue in self._queues.items():
                self._store(place, len(queue))
        if waiting := self.unacknowledged():
            self._client.cluster.clock.sleep(seconds)
        return not waiting
