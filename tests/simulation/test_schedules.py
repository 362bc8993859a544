"""Whatever strikes the daemon, its model is that of an offline pass, and every event is answered.

A failure names its seed, and `World(seed, folder, **deployment).run().check()` repeats it exactly.
"""

import itertools
import random

import pytest

from streamnb.consumers.daemon.held_shards import HeldShards
from streamnb.consumers.daemon.outbox import Outbox
from streamnb.consumers.state.state_dir import StateDir
from streamnb.consumers.state.state_topic import StateWriter
from tests.engine.disk import Disk
from tests.simulation.process import Process
from tests.simulation.world import World, run_schedules

pytestmark = pytest.mark.usefixtures("no_logs")

DEPLOYMENTS = {
    "alone": {"workers": False, "late": False},
    "alone-late": {"workers": False, "late": True},
    "alone-late-on-disk": {"workers": False, "late": True, "real_disk": True},
    "workers": {"workers": True, "late": False},
    "workers-late": {"workers": True, "late": True},
}
SCHEDULES = {"alone": 590, "alone-late": 250, "alone-late-on-disk": 20, "workers": 90, "workers-late": 50}
# What must really have happened, or the schedules prove less than they seem to.
STRIKES = {
    "alone": ["kill at fsync", "kill at commit", "failed send", "full disk", "damaged checkpoint", "stop"],
    "alone-late": ["kill at wrote_tables", "lost store", "lost power", "damaged store", "damaged checkpoint"],
    "alone-late-on-disk": ["damaged file"],
    "workers": ["freeze", "compaction", "failed send", "kill at send", "kill at wait", "stop"],
    "workers-late": ["freeze", "lost store", "damaged store"],
}


def run(seeds, folder, name):
    return run_schedules(World, seeds, folder, **DEPLOYMENTS[name])


def is_caught(complaint, folder, name):
    """Whether one of the schedules that CI runs makes this complaint."""
    for seed in range(SCHEDULES[name]):
        try:
            run([seed], folder, name)
        except AssertionError as error:
            if complaint in str(error):
                return True
    return False


@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_seeded_schedules(name, folder):
    struck = run(range(SCHEDULES[name]), folder, name)
    assert [fault for fault in STRIKES[name] if not struck[fault]] == []


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_ten_times_as_many(name, folder):
    run(range(SCHEDULES[name], 11 * SCHEDULES[name]), folder, name)


@pytest.mark.parametrize(
    "name", ["alone", *(pytest.param(name, marks=pytest.mark.slow) for name in ("alone-late", "workers"))]
)
def test_a_kill_at_each_step_of_one_schedule(name, folder):
    for fatal in itertools.count():
        world, steps = World(0, folder, **DEPLOYMENTS[name]), itertools.count()

        def kill_once(process, step, world=world, steps=steps, fatal=fatal):
            # A look-up changes nothing, so a kill there is a kill at the next step.
            if step not in ("topic", "topic_settings", "offsets", "committed") and next(steps) == fatal:
                world.kill(process, step)

        world.on_step = kill_once
        world.run().check()
        if next(steps) <= fatal:
            break
    assert fatal > 20


def test_a_seed_repeats_exactly(folder):
    first, second = (World(3, folder, workers=True, late=True).run() for _ in "12")
    assert (first.steps, first.struck) == (second.steps, second.struck)
    assert first.cluster.records("predictions") == second.cluster.records("predictions")


@pytest.mark.parametrize("name", ["alone", "workers"])
def test_a_planted_double_count_is_caught(name, folder, monkeypatch):
    def one_record_early(held, shards, starts):
        for shard in shards.values():
            shard.offsets = {partition: max(offset - 1, 0) for partition, offset in shard.offsets.items()}
        take(held, shards, starts)

    take = HeldShards.take
    monkeypatch.setattr(HeldShards, "take", one_record_early)
    assert is_caught("not that of an offline pass", folder, name)


@pytest.mark.parametrize(("name", "store"), [("alone", StateDir), ("workers", StateWriter)])
def test_a_planted_lost_checkpoint_is_caught(name, store, folder, monkeypatch):
    save, rng = store.save, random.Random(0)
    monkeypatch.setattr(store, "save", lambda *arguments: rng.random() < 0.1 or save(*arguments))
    assert is_caught("checkpoint was lost" if name == "alone" else "not that of an offline pass", folder, name)


def test_a_checkpoint_that_outruns_its_waiting_events_is_caught(folder, monkeypatch):
    monkeypatch.setattr(Disk, "sync", lambda disk: None)
    assert is_caught("waiting events were lost", folder, "alone-late")


def test_a_checkpoint_that_outruns_its_predictions_is_caught(folder, monkeypatch):
    monkeypatch.setattr(Outbox, "flush", lambda outbox: None)
    assert is_caught("not every event is answered", folder, "alone")


def test_a_new_owner_saves_under_its_claim_even_with_nothing_to_learn(folder):
    """Or a frozen owner that had read an older shard would, on waking, replace the newer one for good."""
    world = World(0, folder, workers=True, late=False).run()
    restart = world.cluster.log(("state", 0)).end
    successor = Process(world.cluster, world.rng, world.model.clone(), world.options)
    for _ in range(60):
        successor.turn()
    keys = [record[1].split(b"/") for _, record in world.cluster.records("state") if record[2]]
    saved = {int(key[1]) for key in keys if key[0] == b"manifest" and int(key[2]) >= restart}
    assert saved == set(range(len(world.cluster.topics["events"].logs)))
