"""One seeded schedule: a deployment, its traffic, and the faults that strike it."""

import collections
import datetime
import errno
import json
import os
import random
import shutil
from unittest import mock

import streamnb
from streamnb.consumers.errors import ConsumerError, Interruption
from streamnb.consumers.state.state_dir import StateDir
from tests.engine.disk import Disk
from tests.simulation import traffic
from tests.simulation.client import Client
from tests.simulation.cluster import SESSION_SECONDS, Cluster, ManualClock
from tests.simulation.process import Killed, Process
from tests.state.saved_models import whole_model
from tests.streams import assert_same

DISK_FULL = os.strerror(errno.ENOSPC)
DISK_STEPS = ("fsync", "write_tables", "wrote_tables")
# The steps at which the order of things matters most. Each schedule picks on one of them.
TENDER_STEPS = ("send", "wait", "send_now", "sent_now", "commit", "read_from", "poll", "close", *DISK_STEPS)


class World:
    def __init__(self, seed, folder, *, workers, late, real_disk=False):
        rng = self.rng = random.Random(f"{seed} {workers} {late}")
        self.folder, self.workers, self.late = folder, workers, late
        self.cluster = Cluster(ManualClock())
        self.struck = collections.Counter()
        self.steps = 0
        self.renames, self.skipped = {}, range(0)
        partitions = rng.randint(1, 3)
        for name in ("events", "labels", "predictions", "rejects"):
            self.cluster.create(name, partitions)
        self.records = traffic.draw(rng, rng.randint(8, 24), partitions, late)
        self.unsent = collections.deque(self.records)
        self._shift = 0 if workers else rng.randint(0, 1)
        self.model, self.options = self._deployment()
        self._tick = rng.choice([0, 0.003, 0.02])
        self._disks = [None if real_disk or not late else Disk() for _ in range(3)]
        self._processes = {}
        self.running = []
        self._damaged = set()
        self._committed = {}
        self._tender, self._rate = rng.choice(TENDER_STEPS), rng.choice([0.003, 0.01, 0.03])
        self._faults = [fault for fault in self._possible_faults() if rng.random() < 0.7] or [self.kill]
        self.on_step = self._maybe_strike

    def _deployment(self):
        rng = self.rng
        options = {"topic": "events", "output_topic": "predictions", "dead_letter_topic": "rejects"}
        options |= {"checkpoint_interval": rng.choice([0.01, 0.3, 2]), "max_reject_share": 1}
        options |= {"group": "group"} | ({"state_topic": "state"} if self.workers else {"state_dir": self.folder})
        settings = [{}, {}, {"half_life": datetime.timedelta(seconds=100)}]
        if self.late:
            options |= {"label_topic": "labels", "label_wait": traffic.WAIT, "id_field": "n"}
            options |= {"default_label": rng.choice([None, "r"]), "learn_when": rng.choice(["label", "wait-ends"])}
            if options["learn_when"] == "label":
                settings.pop()  # a withdrawn label has still moved a fading model's clock on
            elif not self.workers:
                settings.append({"features": {"x": "histogram"}})  # it cannot unlearn
        return streamnb.NaiveBayes(**rng.choice(settings)), options

    def _possible_faults(self):
        faults = [self.kill, self.time_out, self.fail_sends, self.fill_disk, self.produce]
        faults += [self.freeze, self.freeze, self.overtake, self.compact] if self.workers else []
        return faults + ([self.damage_waiting_records] if self.late else [])

    def run(self):
        """Faults until the traffic is over and for a little longer, then calm."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        with mock.patch("os.fsync", lambda descriptor: self.running[-1].step("fsync")):
            turns_after = self.rng.randint(0, 12)
            while self.unsent or (turns_after := turns_after - 1) > 0:
                self.act()
            self._settle()
        return self

    def act(self):
        rng, chance = self.rng, self.rng.random()
        machine = rng.randrange(3 if self.workers else 1)
        if chance < 0.25:
            self.produce()
        elif machine not in self._processes:
            if not self._processes or chance < 0.6:
                self._start(machine, until_end=rng.random() < 0.1)
        elif chance < 0.27:
            self.struck["stop"] += 1
            self._processes[machine].daemon.stop()
        for machine in list(self._processes):
            if rng.random() < 0.8:
                self._turn(machine)

    def _settle(self):
        """Until all is read, and nothing has been written for a while. Half then stop, and half are killed."""
        clock, steps = self.cluster.clock, set()
        self.on_step = lambda process, name: steps.add(name)
        for process in self._processes.values():
            if process.options.until_end or (self.renames and not process.options.rename_class):
                process.daemon.stop()
        busy_at, busy_round = clock.now, 0
        for round_number in range(500):
            if not self._processes:
                self._start(0)
            for machine in list(self._processes):
                self._turn(machine)
            if steps & {"send", "fsync"} or not self._is_all_read():
                busy_at, busy_round = clock.now, round_number
            elif round_number > busy_round + 6 and clock.now > busy_at + 2.5 + self.options["checkpoint_interval"]:
                break
            steps.clear()
        else:
            raise AssertionError("the daemon never comes to rest")
        if self.rng.random() < 0.5:
            for machine, process in list(self._processes.items()):
                process.daemon.stop()
                self._turn(machine)
        self.kill_all()

    def kill_all(self):
        for process in self._processes.values():
            process.kill()
            process.release_files()
        self._processes, self._committed = {}, {}

    def _is_all_read(self):
        ready = [process for process in self._processes.values() if process.daemon.monitor.health.ready]
        sources = [source for process in ready for source in process.client.sources]
        read = {partition: offset for source in sources for partition, offset in source.positions.items()}
        topics = ["events", "labels"] if self.late else ["events"]
        logs = {(name, n): log for name in topics for n, log in enumerate(self.cluster.topics[name].logs)}
        return all(read.get(partition) == log.end for partition, log in logs.items())

    def _start(self, machine, **options):
        self._processes[machine] = Process(
            self.cluster,
            self.rng,
            self.model.clone(),
            self.options | options,
            self._disks[machine],
            lambda process, name: self.on_step(process, name),
            self._tick,
        )

    def _turn(self, machine):
        process = self._processes.get(machine)
        if process is None or process in self.running:
            return
        self.running.append(process)
        try:
            ended = process.turn()
        except ConsumerError as error:
            if not any(cause in str(error) for cause in ("simulated", DISK_FULL, "unacknowledged output")):
                raise
            ended = True
        finally:
            self.running.pop()
        if not self.workers:
            self._check_that_no_checkpoint_is_lost()
        if ended:
            del self._processes[machine]
            if process.killed:
                process.release_files()
                self._lose_something(machine)

    def _check_that_no_checkpoint_is_lost(self):
        """Offsets are committed once they are saved, so only damage may take them back."""
        before, self._committed = self._committed, dict(self.cluster.groups[self.options["group"]].committed)
        went_back = [partition for partition, offset in before.items() if self._committed[partition] < offset]
        assert self._damaged or not went_back, f"a checkpoint was lost: {went_back[0]} went back"

    def _maybe_strike(self, process, name):
        self.steps += 1
        if self.rng.random() < (0.15 if name == self._tender else self._rate):
            self.rng.choice(self._faults)(process, name)

    def kill(self, process, name):
        self.struck[f"kill at {name}"] += 1
        process.kill()
        raise Killed

    def time_out(self, process, name):
        if name not in (*DISK_STEPS, "close"):
            self.struck["time out"] += 1
            raise Interruption(f"simulated: {name} timed out")

    def fail_sends(self, process, name):
        for sink in process.client.sinks if process.client else []:
            self.struck["failed send"] += sink.fail()

    def fill_disk(self, process, name):
        if name in ("fsync", "write_tables"):
            self.struck["full disk"] += 1
            raise OSError(errno.ENOSPC, DISK_FULL) if name == "fsync" else ConsumerError(DISK_FULL)

    def freeze(self, process, name):
        """For longer than the group waits. The others go on, and it wakes in the middle of its call."""
        if len(self.running) > 1 or not self.workers:
            return
        self.struck["freeze"] += 1
        for _ in range(3):
            self.cluster.clock.sleep(SESSION_SECONDS / 2.5)
            self.act()
        for _ in range(self.rng.randint(0, 8)):
            self.act()

    def overtake(self, process, name):
        self._turn(self.rng.randrange(3))

    def compact(self, process, name):
        if (topic := self.options.get("state_topic")) in self.cluster.topics:
            log = self.cluster.log((topic, 0))
            before = len(log.records)
            log.compact(self.rng.choice([log.end, self.rng.randint(0, log.end)]), self.rng.random() < 0.5)
            self.struck["compaction"] += len(log.records) < before

    def produce(self, process=None, name=None):
        for _ in range(min(self.rng.randint(1, 6), len(self.unsent))):
            self.unsent.popleft().append_to(self.cluster, self._shift)
        if self.rng.random() < 0.2:  # a transaction's marker takes an offset
            self.rng.choice(self.cluster.topics["events"].logs).end += 1

    def damage_waiting_records(self, process, name):
        if process.disk:
            self.struck["damaged store"] += 1
            process.disk.damaged = process.disk.was_harmed = True

    def _lose_something(self, machine):
        """What may go with a process."""
        chance, disk = self.rng.random(), self._disks[machine]
        if chance < 0.15 and not self.workers:
            files = StateDir(self.options["state_dir"]).files()
            if len(files) > 1 and self._damaged.isdisjoint(files):
                self.struck["damaged checkpoint"] += 1
                files[-1].write_bytes(files[-1].read_bytes()[:-9])
                self._damaged.add(files[-1])
        elif chance < 0.3 and disk:
            self.struck["lost store"] += 1
            self._disks[machine] = Disk()
            self._disks[machine].was_harmed = True
        elif chance < 0.5 and disk:
            self.struck["lost power"] += 1
            disk.lose_power()
            saved = None if self.workers or disk.was_harmed else StateDir(self.options["state_dir"]).load()
            is_whole = saved is None or saved.join.version is None or disk.waiting_in(saved) is not None
            assert is_whole, "waiting events were lost"
        elif chance < 0.7 and self.late and not disk:
            self._damage_a_file()

    def _damage_a_file(self):
        files = [
            file for file in sorted(self.folder.glob("waiting-*/waiting.sqlite*")) if "damaged" not in file.name
        ]
        if files:
            self.struck["damaged file"] += 1
            file = self.rng.choice(files)
            data = file.read_bytes()
            at = self.rng.randint(0, len(data))
            self.rng.choice(
                [
                    file.unlink,
                    lambda: file.write_bytes(data[:at] + self.rng.choice([b"", b"junk" + data[at + 4 :]])),
                ]
            )()

    def exported(self):
        if self.workers:
            return whole_model(Client(self.cluster, self.rng), self.options["state_topic"])
        shard = StateDir(self.options["state_dir"]).load()
        return shard and shard.model

    def counts_of(self, model):
        return model

    def check(self):
        expected, found = self.model.clone(), self.exported()
        assert found is not None, "nothing was saved"
        for x, y, seconds in traffic.samples(self.records, self.options.get("default_label"), self.skipped):
            expected.learn_one(x, self.renames.get(y, y), t=seconds if expected.half_life else None)
        probes = [{"c": "a"}] if expected.features else traffic.PROBES  # a histogram depends on the order
        try:
            assert_same(self.counts_of(found), self.counts_of(expected), probes, 1e-6)
        except AssertionError:
            counts = f"{dict(found.class_counts)} for {dict(expected.class_counts)}"
            raise AssertionError(f"the model is not that of an offline pass: {counts}") from None
        answered = {json.loads(record[2])["id"] for _, record in self.cluster.records("predictions")}
        answered |= {dict(record[4])["streamnb.source"].decode() for _, record in self.cluster.records("rejects")}
        events = {f"{partition}/{record[0]}" for partition, record in self.cluster.records("events")}
        assert answered == events, f"not every event is answered: {sorted(answered ^ events)}"


def run_schedules(kind, seeds, folder, **deployment):
    """Returns how often each fault struck."""
    struck = collections.Counter()
    for seed in seeds:
        try:
            world = kind(seed, folder, **deployment).run()
            world.check()
        except Exception as error:
            error.add_note(f"with the seed {seed} and {deployment}")
            raise
        struck += world.struck
    return struck
