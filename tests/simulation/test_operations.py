"""Backups, moves, renames, --skip and new partitions at any moment of a schedule, with its faults going on."""

import datetime
import json

import pytest

import streamnb
from streamnb.consumers.errors import ConsumerError
from streamnb.consumers.state import backup
from streamnb.consumers.state.state_dir import StateDir
from streamnb.consumers.state.state_topic import read_shards
from tests.engine.disk import Disk
from tests.models.weighing import unweighted
from tests.simulation.client import Client
from tests.simulation.cluster import Log
from tests.simulation.world import World, run_schedules


class OperatedWorld(World):
    def __init__(self, seed, folder, **deployment):
        super().__init__(seed, folder, **deployment)
        self._backup = None

    def act(self):
        if not self.running and self.rng.random() < 0.25:
            self.rng.choice([self._back_up, self._back_up, self._restore, self._rename, self._skip, self._grow])()
        super().act()

    def _back_up(self):
        if not self.workers:
            if shard := StateDir(self.options["state_dir"]).load():
                self._backup = b"".join(backup.parts_of(shard, self._disks[0] and self._disks[0].waiting_in(shard)))
        elif self.options["state_topic"] in self.cluster.topics:
            shards = read_shards(Client(self.cluster, self.rng), self.options["state_topic"])
            try:
                self._backup = shards and backup.of_workers(shards).to_bytes()
            except ConsumerError as error:
                assert "has yet to be started" in str(error)

    def _restore(self):
        """Into a new state, of either kind where that is allowed."""
        if not self._backup:
            return
        self.kill_all()
        name = f"restored-{self.struck['restore']}"
        self.struck["restore"] += 1
        self._disks = [disk and Disk() for disk in self._disks]
        for disk in filter(None, self._disks):
            disk.was_harmed = b"SNBWAITS" not in self._backup
        (self.folder / name).mkdir()
        (self.folder / f"{name}.backup").write_bytes(self._backup)
        if not self.late and self.rng.random() < 0.5:
            self.struck["move"] += 1
            self.workers = not self.workers
        store = (
            {"state_dir": None, "state_topic": name}
            if self.workers
            else {"state_dir": self.folder / name, "state_topic": None}
        )
        self.options |= store | {"group": name, "load": self.folder / f"{name}.backup"}

    def _skip(self):
        """A span that is still to come, so that it is certain what it holds."""
        if self.unsent and not self.skipped:
            self.struck["skip"] += 1
            self.kill_all()
            self.skipped = range(self.unsent[0].seconds + 1, self.unsent[0].seconds + 15)
            ends = (
                datetime.datetime.fromtimestamp(t, datetime.UTC) for t in (self.skipped.start, self.skipped.stop)
            )
            self.options["skip"] = "/".join(end.isoformat() for end in ends)

    def _grow(self):
        """Not with late labels, which would then miss their events' partitions."""
        if not self.late and not self.struck["new partition"]:
            self.struck["new partition"] += 1
            self.cluster.topics["events"].logs.append(Log())
            self.cluster.groups[self.options["group"]].rebalancing = True

    def _rename(self):
        """Each process takes it up when it next starts."""
        if not self.renames:
            self.struck["rename"] += 1
            self.renames = {self.rng.choice("qr"): "z" if self.model.features else self.rng.choice("pz")}
            self.options["rename_class"] = self.renames


class DecidingWorld(OperatedWorld):
    """A calibrated model with a rule. Its weights depend on the order of events, so its counts are compared."""

    def _deployment(self):
        model, options = super()._deployment()
        options |= self.rng.choice([{"threshold": 0.4}, {"budget": 0.5}, {"target_precision": 0.5}])
        options |= {"positive": self.rng.choice([None, "q"]), "top": 2, "reasons": 2, "classes": "p,q,r"}
        return streamnb.CalibratedNB(half_life=model.half_life), options

    def counts_of(self, model):
        return unweighted(model)

    def check(self):
        super().check()
        answers = [json.loads(record[2]) for _, record in self.cluster.records("predictions")]
        assert all(answer["act"] == ("reasons" in answer) for answer in answers)
        self.struck["act"] += sum(answer["act"] for answer in answers)


@pytest.mark.usefixtures("no_logs")
@pytest.mark.parametrize("late", [False, True], ids=["inline", "late"])
@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 400), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_seeded_operations(workers, late, seeds, folder):
    struck = run_schedules(OperatedWorld, seeds, folder, workers=workers, late=late)
    assert struck["restore"] and struck["rename"] and struck["skip"]
    assert late or (struck["move"] and struck["new partition"])


@pytest.mark.usefixtures("no_logs")
@pytest.mark.parametrize("late", [False, True], ids=["inline", "late"])
@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 100), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_seeded_operations_with_a_calibrated_model_and_a_rule(workers, late, seeds, folder):
    struck = run_schedules(DecidingWorld, seeds, folder, workers=workers, late=late)
    assert struck["restore"] and struck["rename"] and struck["act"]
