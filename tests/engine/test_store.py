"""The waiting records on disk."""

import contextlib
import datetime
import decimal
import os
import random
import sqlite3
import stat
import uuid

import numpy as np
import pytest

from streamnb.consumers import ConsumerError
from streamnb.consumers.engine.waiting.database import DamagedStore, Database
from streamnb.consumers.engine.waiting.entries import HeldLabel, name_of_key, pack, unpack
from streamnb.consumers.engine.waiting.log import NEVER, Log
from streamnb.consumers.engine.waiting.name_index import NameIndex
from streamnb.consumers.engine.waiting.store import Store
from streamnb.consumers.state.waiting import WaitingFolder
from tests.engine.driver import EVENTS, Driver

SIZE = 3000


@pytest.fixture
def driver(tmp_path):
    events = [(i / 1000, f"k{i}", {"v": i, "text": f"w{i * i}"}) for i in range(SIZE)]
    with contextlib.closing(WaitingFolder(tmp_path, None, "", 1)) as folder:
        yield Driver(events, disk=folder, default_label="ok", max_waiting_bytes=1).finish()


def label_some_and_end(driver):
    labels = [(5, f"k{i}", {"label": "fraud"}) for i in range(0, SIZE, 10)]
    return dict(driver.produce(labels=[*labels, (99, "last", None)]).finish().model.class_counts)


def test_a_restart_reads_nothing_again(driver):
    assert driver.restart().held.positions()[EVENTS] == SIZE
    assert driver.live.waiting() == (SIZE, 0)
    assert label_some_and_end(driver) == {"fraud": 300, "ok": 2700}


@pytest.mark.parametrize(("kept", "rereads"), [(True, False), (False, True)])
def test_an_older_checkpoint_has_its_records_for_as_long_as_it_is_kept(driver, kept, rereads):
    older, saved = driver.saved, driver.live.checkpoint_saved
    if kept:
        driver.live.checkpoint_saved = lambda since: saved(1)
    label_some_and_end(driver)
    driver.checkpoint().saved = older
    assert (driver.restart().held.positions()[EVENTS] == 0) == rereads
    assert dict(driver.finish().model.class_counts) == {"fraud": 300, "ok": 2700}


def test_what_has_expired_leaves_the_store():
    size = 30_000
    events = [(i, f"k{i}", {"v": i}) for i in range(size)]
    driver = Driver(events, [(i, f"k{i}", {"label": 1}) for i in range(size)], max_waiting_bytes=1).finish()
    driver.work()
    for table in ("blocks_events_0", "blocks_labels_0", "segments", "versions"):
        assert driver.disk.database.run(f"SELECT count(*) FROM {table}")[0][0] <= (256 if "blocks" in table else 2)
    assert [offset for _, offset in driver.live.shard.join.reread] == [size - 11, size - 21]


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: flip(data, 0),
        lambda data: flip(data, data.index(b"w2250000")),
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(8192) + data[12288:],
    ],
    ids=["header", "event", "cut", "pages"],
)
def test_a_damaged_store_is_set_aside_and_rebuilt(driver, tmp_path, damage):
    driver.held.release()
    file = tmp_path / "waiting-0" / "waiting.sqlite"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(DamagedStore):
        label_some_and_end(driver.restart())
    assert label_some_and_end(driver.restart()) == {"fraud": 300, "ok": 2700}
    assert len(list(file.parent.glob("damaged-*.sqlite"))) == 1


def test_an_error_that_is_no_damage_leaves_the_store_as_it_is(driver, monkeypatch):
    def fail(*arguments, **keywords):
        raise sqlite3.OperationalError("something never seen before")

    with monkeypatch.context() as patch, pytest.raises(ConsumerError, match="never seen before"):
        patch.setattr(sqlite3, "connect", fail)
        driver.restart()
    assert driver.restart().held.positions()[EVENTS] == SIZE


def test_workers_that_share_a_folder_keep_apart_in_private(tmp_path):
    tmp_path.chmod(0o777)
    first, second = (WaitingFolder(None, tmp_path, "group", 0) for _ in "12")
    assert first.database.path != second.database.path
    first.close()
    assert WaitingFolder(None, tmp_path, "group", 0).database.path == first.database.path
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in tmp_path.iterdir()] == [0o700]


@pytest.mark.parametrize(
    "value",
    [
        {"a": [1, 2.0, True, None, "é", {"b": b"\0"}]},
        {"big": 10**30, "small": -(2**63) - 1, "half an emoji": "\ud83d", 7: (1, (2,)), (1, 2): frozenset("a")},
        {"sum": decimal.Decimal("1.10"), "id": uuid.UUID(int=5), "words": {"a"}},
        {
            "at": datetime.datetime(2025, 1, 2, 3),
            "on": datetime.date(2025, 1, 2),
            "for": datetime.timedelta(1, 2, 3),
        },
    ],
)
def test_features_come_back_with_their_types(value):
    assert repr(unpack(pack(value))) == repr(value)


def test_arrays_come_back_as_lists():
    assert unpack(pack({"v": np.arange(2.0), "n": np.int8(3)})) == {"v": [0.0, 1.0], "n": 3}


@pytest.mark.parametrize("seed", range(3))
def test_the_index_agrees_with_a_dict(seed):
    rng, index, known = random.Random(seed), NameIndex(0), {}
    # Near both ends of the table too, where a run of slots wraps round.
    codes = [
        rng.choice([rng.randrange(1, 2**32), 2**32 - rng.randrange(1, 50), rng.randrange(1, 50)])
        for _ in range(400)
    ]
    for _ in range(5000):
        code = rng.choice(codes)
        if rng.random() < 0.4:
            index.remove(code)
            known.pop(code, None)
        else:
            known[code] = rng.randrange(2**32)
            index.put(code, known[code])
    assert [index.get(code) for code in codes] == [known.get(code, -1) for code in codes]


@pytest.mark.parametrize("seed", range(3))
def test_a_log_gives_its_entries_in_the_order_of_time_and_goes_back_to_any_seal(seed):
    rng, database = random.Random(seed), Database(None, 1 << 20)
    log, added, seals = Log(database, "log", 0, -NEVER, -NEVER, 0), [], []
    for offset in range(20_000):
        added.append((offset + rng.randint(-3000, 3000), offset))
        log.append(
            HeldLabel(added[-1][0], 0, offset, [name_of_key(b"%d" % (offset % 9000))], [], 0, 1, False, True), True
        )
        if rng.random() < 0.01:
            seals.append((log.seal(), len(added)))
    end, size = rng.choice(seals[len(seals) // 2 :])
    log, taken = Log(database, "log", end, 0, 0, 0), []
    while log.first_waiting() < NEVER:
        taken.append(((entry := log.take_first()).timestamp, entry.offset))
    assert taken == sorted(pair for pair in added[:size] if pair[0] >= 0)
    assert log.entry(log.latest(name_of_key(b"5"))).offset == max(range(5, size, 9000))


def test_many_shards_take_no_more_open_files_than_one(tmp_path):
    folder = WaitingFolder(None, tmp_path, "group", 0)

    def open_files_with(shards):
        for shard in shards:
            Store(folder.database, shard, None, 0).save((0, 0), 0.0, False)
        return len(os.listdir("/dev/fd"))

    assert open_files_with([0]) >= open_files_with(range(1, 300))
