"""The waiting records on disk."""

import contextlib
import random

import pytest

from streamnb.consumers.pipeline.late.spill_dir import SpillDir
from streamnb.consumers.pipeline.late.tables import DamagedStore
from tests.pipeline.driver import EVENTS, Driver

SIZE = 3000


@pytest.fixture
def driver(tmp_path):
    events = [(i / 1000, f"k{i}", {"v": i, "text": f"w{i * i}"}) for i in range(SIZE)]
    with contextlib.closing(SpillDir(tmp_path)) as spill:
        made = Driver(events, spill=spill, default_label="ok", max_waiting_bytes=1).finish()
        yield made
        made.holdings.release()


def label_some_and_end(driver):
    labels = [(5, f"k{i}", {"label": "fraud"}) for i in range(0, SIZE, 10)]
    return dict(driver.produce(labels=[*labels, (99, "last", None)]).finish().model.class_counts)


def test_nothing_is_evicted_and_a_restart_reads_nothing_again(driver):
    assert driver.restart().holdings.positions()[EVENTS] == SIZE
    assert driver.live.waiting() == (SIZE, 0)
    assert label_some_and_end(driver) == {"fraud": 300, "ok": 2700}
    assert driver.monitor.report()["late_labels"]["evicted"] == 0


def test_what_has_expired_leaves_the_store():
    driver = Driver(
        [(i, f"k{i}", {"v": i}) for i in range(SIZE)], [(i, f"k{i}", {"label": 1}) for i in range(SIZE)]
    )
    driver.finish(random.Random(0), restarts=False).work()
    sizes = {table: len(rows) for table, rows in driver.spill.shards[0].rows.items()}
    assert (sizes["rows"], sizes["journal"]) == (11, 1) and sizes["names"] < SIZE / 2
    assert [offset for _, offset in driver.live.shard.join.reread] == [SIZE - 11, SIZE - 21]


def test_an_older_checkpoint_is_not_given_a_store_that_has_moved_on(driver):
    older = driver.saved
    label_some_and_end(driver)
    driver.work()
    driver.saved = older
    assert driver.restart().holdings.positions()[EVENTS] == 0
    assert dict(driver.finish().model.class_counts) == {"fraud": 300, "ok": 2700}


def flip(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :] if data else data


@pytest.mark.parametrize("pattern", ["*", "*.sst", "MANIFEST*", "CURRENT", "*.json"])
@pytest.mark.parametrize("damage", [flip, lambda data: data[: len(data) // 2], None])
def test_a_damaged_store_is_rebuilt(driver, tmp_path, pattern, damage):
    driver.holdings.release()
    files = list(tmp_path.glob(f"*/shard-0/{pattern}"))
    assert files
    for file in files:
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    try:
        found = label_some_and_end(driver.restart())
    except DamagedStore:
        found = label_some_and_end(driver.restart())
    assert found == {"fraud": 300, "ok": 2700}


def test_processes_that_share_a_folder_keep_apart(tmp_path):
    first, second = SpillDir(tmp_path), SpillDir(tmp_path)
    for spill, value in [(first, b"1"), (second, b"2")]:
        with contextlib.closing(spill.open(0, 0)) as tables:
            tables.write({"rows": [(b"key", value)]}, {})
    first.close()
    with contextlib.closing(SpillDir(tmp_path).open(0, 0)) as tables:
        assert tables.get("rows", b"key") == b"1"
