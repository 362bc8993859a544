"""How the shards of a new state begin, when workers start at different times and with different options."""

import random

import pytest

import streamnb
from streamnb.consumers import Consumer, ConsumerError
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.options import iso_time
from streamnb.consumers.records import Partition
from streamnb.consumers.state import backup
from streamnb.consumers.state.start import Start
from tests.simulation.client import Client
from tests.simulation.cluster import Cluster, ManualClock
from tests.simulation.deployment import Deployment, payments
from tests.simulation.traffic import START
from tests.streams import taught

WORKERS = {"bootstrap_servers": "memory", "topic": "events", "group": "group", "state_topic": "state"}


@pytest.fixture
def cluster():
    made = Cluster(ManualClock())
    made.create("events", 2)
    for number in (0, 0, 1):
        made.append("events", number, None, b"{}")
    return made


def start_of(model=None, **options):
    given = Options(**WORKERS | options)
    return Start(model or streamnb.NaiveBayes(), given, given.identity, False, given.accept_gap)


def begun(cluster, number, sibling=None, model=None, **options):
    client, start = Client(cluster, random.Random(0)), start_of(model, **options)
    return start.shards({number: None}, lambda: sibling, client, {"events": client.topic("events")})[number]


def knowing(label):
    return taught(streamnb.NaiveBayes(), [({}, label)])


def test_latest_means_when_the_first_worker_started(cluster):
    first = begun(cluster, 0, start_at="latest")
    cluster.append("events", 1, None, b"{}")
    for options in ({"start_at": "latest"}, {}):
        assert begun(cluster, 1, first, **options).offsets == {Partition("events", 1): 1}
    assert backup.of_workers({0: first}).offsets == {Partition("events", 0): 2, Partition("events", 1): 1}


def test_a_time_outside_the_topic_is_refused(cluster):
    cluster.log(("events", 0)).remove_before(1)
    assert begun(cluster, 0, start_at="2024-01-01").offsets == {Partition("events", 0): 2}
    with pytest.raises(ConsumerError, match="--start-at is in the future"):
        begun(cluster, 0, start_at="2999-01-01")
    with pytest.raises(ConsumerError, match=r"retention may have removed .* --accept-gap"):
        begun(cluster, 0, start_at="2001-01-01")
    assert begun(cluster, 0, start_at="2001-01-01", accept_gap=True).offsets == {Partition("events", 0): 1}


@pytest.mark.parametrize("is_loaded", [True, False])
def test_a_trained_model_must_be_told_where_to_begin_in_a_topic_with_records(cluster, tmp_path, is_loaded):
    knowing("a").save(path := tmp_path / "model")
    given = {"load": path} if is_loaded else {"model": knowing("a")}
    with pytest.raises(ConsumerError, match=r"twice: .* --start-at"):
        begun(cluster, 0, **given)
    for start_at in ("earliest", "latest"):
        assert begun(cluster, 0, **given, start_at=start_at).model.classes_ == ["a"]
    cluster.create("events", 2)
    assert begun(cluster, 0, **given).model.classes_ == ["a"]


@pytest.mark.parametrize(
    ("first", "last", "is_late"), [(10, 15, True), (15, 30, True), (20, 30, False), (-9, 0, False)]
)
@pytest.mark.parametrize("from_backup", [False, True])
def test_skipping_what_was_already_learnt_is_refused(tmp_path, first, last, is_late, from_backup):
    deployment = Deployment(tmp_path / "state")
    deployment.send_labelled(payments(20))
    deployment.run()
    (tmp_path / "backup").write_bytes(deployment.saved().to_bytes())
    deployment.send_labelled(payments(20, 20))
    options = {"state_dir": tmp_path / "mended", "load": tmp_path / "backup"} if from_backup else {}
    options["skip"] = f"{iso_time(START + first)}/{iso_time(START + last)}"
    (tmp_path / "mended").mkdir()
    if is_late:
        with pytest.raises(ConsumerError, match="already read labels within --skip"):
            deployment.run(**options)
    else:
        assert [deployment.run(**options)["events"] for _ in range(2)] == [20, 0]


def test_the_first_model_is_not_lost_in_silence(cluster):
    second = begun(cluster, 1, model=knowing("a"), start_at="earliest")
    assert second.model.classes_ == []
    with pytest.raises(ConsumerError, match="--load that shard 0 has yet to get"):
        begun(cluster, 0, second)
    with pytest.raises(ConsumerError, match="shard 0 has yet to be started"):
        backup.of_workers({1: second})
    assert begun(cluster, 0, second, knowing("a")).model.classes_ == ["a"]


def test_two_backups_are_not_mixed(cluster, tmp_path):
    for name in "ab":
        shards = {number: begun(cluster, number, model=knowing(name), start_at="earliest") for number in (0, 1)}
        (tmp_path / name).write_bytes(backup.of_workers(shards).to_bytes())
    second = begun(cluster, 1, load=tmp_path / "a")
    with pytest.raises(ConsumerError, match="give the same"):
        begun(cluster, 0, second, load=tmp_path / "b")
    assert begun(cluster, 0, second, load=tmp_path / "a").model.classes_ == ["a"]
    cluster.create("events", 1)
    with pytest.raises(ConsumerError, match="has a shard for partition 1"):
        begun(cluster, 0, load=tmp_path / "a")


def test_a_backup_is_not_passed_over_for_a_state_that_began_otherwise(cluster, tmp_path):
    saved = begun(cluster, 0)
    (tmp_path / "backup").write_bytes(backup.of_workers({0: saved}).to_bytes())
    with pytest.raises(ConsumerError, match="restore the backup to an empty store"):
        start_of(load=tmp_path / "backup").shards({0: saved}, lambda: saved, None, {})
    restored = begun(cluster, 0, load=tmp_path / "backup")
    assert start_of(load=tmp_path / "backup").shards({0: restored}, lambda: restored, None, {}) == {0: restored}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_at": "yesterday"}, "earliest and latest"),
        ({"keep": "1 week"}, "--keep must be a number"),
        ({"keep": -1}, "--keep must"),
        ({"keep": "2d"}, "--keep needs --state-dir"),
        ({"load": "absent"}, "cannot read absent"),
    ],
)
def test_wrong_options_are_refused_before_connecting(options, message):
    with pytest.raises(ConsumerError, match=message):
        Consumer(streamnb.NaiveBayes(), **WORKERS | options)


@pytest.mark.parametrize(("start_at", "events"), [(None, 3), ("earliest", 3), ("latest", 0)])
def test_where_a_state_begins_and_that_only_a_new_one_does(tmp_path, start_at, events):
    deployment = Deployment(tmp_path)
    deployment.send_labelled(payments(3))
    assert deployment.run(start_at=start_at)["events"] == events
    for first, again in [(3, "earliest"), (5, "latest")]:
        deployment.send_labelled(payments(2, first))
        assert deployment.run(start_at=again)["events"] == 2
