"""A state directory's older checkpoints: what stays, how they are listed, and which one `export --at` takes."""

import json
import os
import shutil
from pathlib import Path

import pytest

import streamnb
from streamnb.consumers.records import Partition
from streamnb.consumers.state.shard import Shard
from streamnb.consumers.state.state_dir import StateDir, saved_at
from tests.simulation.deployment import Deployment, payments
from tests.streams import taught

NOON = 1_772_366_400  # 2026-03-01T12:00Z
DAY = 86_400


def save(store, size, time):
    model = taught(streamnb.NaiveBayes(), [({}, "ok")] * size)
    store.save(0, Shard(model, {}, offsets={Partition("events", 0): size}, saved_at=time).to_bytes())


@pytest.fixture
def state(tmp_path):
    """Checkpoints of 1, 2 and 3 events, an hour apart."""
    (folder := tmp_path / "state").mkdir()
    for size in (1, 2, 3):
        save(StateDir(folder, DAY), size, NOON + 3600 * (size - 1) + 0.0126)
    return folder


def damage(file):
    file.write_bytes(file.read_bytes()[:-1])


@pytest.mark.parametrize(("keep", "least", "most"), [(0, 2, 2), (3600, 6, 30), (DAY, 18, 39)])
def test_history_is_bounded_through_restarts_and_copies(tmp_path, keep, least, most):
    for run in range(6):
        store = StateDir(tmp_path, keep)
        for file in store.files():
            os.utime(file)  # as a plain copy does
        for i in range(100):
            save(store, 0, NOON + (run * 100 + i) * 200)
    times = list(map(saved_at, store.files()))
    assert least <= len(times) <= most
    assert keep <= times[-1] - times[0] <= max(2 * keep, 200)


@pytest.mark.parametrize(("options", "least", "most"), [({}, 24, 48), ({"keep": "0s"}, 4, 4)])
def test_how_many_hours_back_the_daemon_keeps(tmp_path, options, least, most):
    deployment = Deployment(tmp_path, **options)
    for first in range(20):
        deployment.send_labelled(payments(1, first))
        deployment.run(checkpoint_interval="1h")
        deployment.cluster.clock.sleep(4 * 3600)
    times = list(map(saved_at, StateDir(tmp_path).files()))
    assert least <= round((times[-1] - times[0]) / 3600) <= most


def test_a_damaged_checkpoint_is_not_one_of_the_last_two(state):
    store = StateDir(state)
    damage(store.files()[-1])
    assert store.load().model.class_counts["ok"] == 2
    save(store, 4, NOON + DAY)
    assert [Shard.from_bytes(file.read_bytes()).model.class_counts["ok"] for file in store.files()] == [2, 4]


def test_the_list(state, cli):
    damage(StateDir(state).files()[0])
    first, second, _ = json.loads(cli("checkpoints", "--state-dir", state, "--json").stdout)
    assert "truncated" in first["error"]
    assert second == {
        "saved_at": "2026-03-01T13:00:00.012Z",
        "file": "checkpoint-000000000002.shard",
        "bytes": StateDir(state).files()[1].stat().st_size,
        "classes": {"ok": 2},
        "offsets": {"events/0": 2},
        "error": None,
    }
    assert "13:00:00.012Z" in cli("checkpoints", "--state-dir", state).stdout
    assert "cannot read" in cli("checkpoints", "--state-dir", "absent", status=2).stderr


@pytest.mark.parametrize(
    ("at", "size"),
    [
        ("2026-03-01T13:00:00.012Z", 2),
        ("2026-03-01T13:00:00.011", 1),
        ("2026-03-01 15:30+02:00", 2),
        ("2027-01-01", 3),
    ],
)
def test_export_takes_the_last_one_saved_by_then(state, cli, at, size):
    cli("export", "--state-dir", state, "--at", at, "--save", "model.snb", "--checkpoint", "backup")
    assert streamnb.load("model.snb").class_counts["ok"] == size
    assert json.loads(cli("inspect", "backup", "--json").stdout)["classes"] == {"ok": size}


def test_a_checkpoint_of_format_1_has_its_files_time(tmp_path):
    file = shutil.copy(Path(__file__).parent / "saved" / "v1.shard", tmp_path / "checkpoint-000000000001.shard")
    os.utime(file, (NOON, NOON))
    assert StateDir(tmp_path).load(NOON) and not StateDir(tmp_path).load(NOON - 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--save", "m", "--at", "2026-03-01T11:00Z"], "its first is of 2026-03-01T12:00:00.012Z"),
        (["--save", "m", "--at", "yesterday"], "ISO 8601"),
        ([], "give --save"),
        (["--save", "m", "--checkpoint", "./m"], "must differ"),
        (["--save", "m", "--checkpoint", "absent/backup"], "cannot write --checkpoint"),
    ],
)
def test_a_wrong_export_writes_nothing(state, cli, flags, message):
    assert message in cli("export", "--state-dir", state, *flags, status=2).stderr
    assert not Path("m").exists()
