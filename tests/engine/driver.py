"""One shard with late labels, driven by hand with bytes."""

import dataclasses
import itertools
import json

import streamnb
from streamnb._hosting import ServedModel
from streamnb.consumers.clock import Clock
from streamnb.consumers.daemon.held_shards import Context, HeldShards
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.engine.join_mark import JoinMark
from streamnb.consumers.events.reader import topic_reader
from streamnb.consumers.events.table import Table
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.outcome import Outcome
from streamnb.consumers.records import Batch, Partition, Record
from streamnb.consumers.spellings import Spellings
from streamnb.consumers.state.shard import Shard
from tests.engine.disk import Disk

EVENTS, LABELS = Partition("events", 0), Partition("labels", 0)
WAIT = 10


class Driver:
    """A record is given as its seconds, key and body. As in a released state, events may share a key."""

    def __init__(self, events=(), labels=(), model=None, disk=None, shares_keys=True, **options):
        self.logs = {EVENTS: [], LABELS: []}
        self.produce(events, labels)
        topics = {
            "topic": "events",
            "label_topic": "labels",
            "label_wait": WAIT,
            "max_reject_share": 1,
            "learn_when": "label",
        }
        self.options = Options(bootstrap_servers="", state_dir="unused", **topics | options)
        self.disk = disk or Disk()
        self.now = 1e9
        self.held = None
        self.saved = Shard(
            model or streamnb.NaiveBayes(),
            {},
            offsets={EVENTS: 0, LABELS: 0},
            join=JoinMark(shares_keys=shares_keys),
        ).to_bytes()
        self.restart()

    def produce(self, events=(), labels=()):
        for log, records in [(self.logs[EVENTS], events), (self.logs[LABELS], labels)]:
            for seconds, key, body in records:
                value = body and json.dumps(body).encode()
                log.append(Record(len(log), key and key.encode(), value, round(seconds * 1000)))
        return self

    def restart(self, lose_store=False, renames=None, **options):
        if self.held:
            self.held.release()
        if lose_store:
            self.disk.wipe()
        self.options = dataclasses.replace(self.options, **options)
        shard = Shard.from_bytes(self.saved)
        for old, new in (renames or {}).items():
            shard.model.rename_class(old, new)
            shard.renames[old] = new
        self.model, served = shard.model, ServedModel(shard.model)
        self.monitor = Monitor(served, self.options)
        self.answers, self.rejects = [], []
        reader, clock = topic_reader(self.options, self.options), Clock(time=lambda: self.now)
        spellings = Spellings(served.model, self.options.class_texts)
        self.held = HeldShards(
            Context(self.options, clock, served, reader, Table(), self.monitor, self.disk, spellings)
        )
        self.held.take({0: shard}, {EVENTS: 0, LABELS: 0})
        self.live = self.held.shards[0]
        return self

    def checkpoint(self):
        self.live.shard.saved_at = (self.live.shard.saved_at or 0) + 1
        self.live.prepare_checkpoint()
        self.saved = self.live.shard.to_bytes()
        self.live.checkpoint_saved(self.live.shard.saved_at)
        return self

    def read(self, partition, count):
        start = self.live.backlogs[partition].end
        records = self.logs[partition][start : start + count]
        self.held.offer([Batch(partition, records, start + len(records))], None)

    def work(self, allowance=10**9, final=True):
        self.live.note_ends({partition: len(log) for partition, log in self.logs.items()}, final)
        outcome, spent = Outcome(), itertools.count(1)
        try:
            self.live.work(outcome, lambda: next(spent) < allowance)
        finally:
            self.monitor.note_waiting(*self.live.waiting())
            self.monitor.add(outcome)
            self.rejects += outcome.rejects
            for answers in outcome.answers.values():
                self.answers += zip([record.offset for record in answers.records], answers.guesses, strict=True)

    def finish(self, rng=None, restarts=True):
        """With `rng`, in pieces of any size, with checkpoints and crashes in between."""
        while True:
            for partition in [rng.choice([EVENTS, LABELS])] if rng else self.logs:
                self.read(partition, rng.randint(1, 30) if rng else 10**9)
            self.work(rng.choice([1, 5, 50, 500]) if rng else 10**9)
            applied = all(self.live.shard.offsets[partition] == len(log) for partition, log in self.logs.items())
            if applied and self.live.is_ready() and not self.live.has_work():
                return self.checkpoint()
            if rng and rng.random() < 0.3:
                self.checkpoint()
            elif rng and restarts and rng.random() < 0.1:
                self.restart(lose_store=rng.random() < 0.3)

    def counted(self):
        return {name: count for name, count in self.monitor.report()["late_labels"].items() if count}
