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


def begun(cluster, number, sibling=None, model=None, **options):
    client, given = Client(cluster, random.Random(0)), Options(**WORKERS | options)
    start = Start(model or streamnb.NaiveBayes(), given, given.identity)
    return start.shards({number: None}, lambda: sibling, client, {"events": client.topic("events")})[number]


def knowing(label):
    return taught(streamnb.NaiveBayes(), [({}, label)])


def test_latest_means_when_the_first_worker_started(cluster):
    first = begun(cluster, 0, start_at="latest")
    cluster.append("events", 1, None, b"{}")
    for options in ({"start_at": "latest"}, {}):
        assert begun(cluster, 1, first, **options).offsets == {Partition("events", 1): 1}
    assert backup.of_workers({0: first}).offsets == {Partition("events", 0): 2, Partition("events", 1): 1}


@pytest.mark.parametrize(
    ("start_at", "offset", "warning"),
    [("2001-01-01", 1, "retention may have removed"), ("2024-01-01", 2, None), ("2999-01-01", 2, "in the future")],
)
def test_a_time_outside_the_topic_is_warned_of(cluster, caplog, start_at, offset, warning):
    cluster.log(("events", 0)).remove_before(1)
    assert begun(cluster, 0, start_at=start_at).offsets == {Partition("events", 0): offset}
    assert warning in caplog.text if warning else not caplog.text


def test_a_time_in_the_future_is_latest_whatever_the_timestamps(cluster):
    cluster.append("events", 0, None, b"{}", seconds=1e12)
    assert begun(cluster, 0, start_at="2999-01-01").offsets == {Partition("events", 0): 3}


@pytest.mark.parametrize("start_at", [None, "earliest", "latest"])
def test_a_loaded_model_that_may_learn_its_topic_again_is_warned_of(cluster, tmp_path, caplog, start_at):
    knowing("a").save(tmp_path / "model")
    begun(cluster, 0, load=tmp_path / "model", start_at=start_at)
    assert ("learnt twice; --start-at" in caplog.text) == (start_at is None)


@pytest.mark.parametrize(
    ("first", "last", "is_late"), [(10, 15, True), (15, 30, True), (20, 30, False), (-9, 0, False)]
)
@pytest.mark.parametrize("from_backup", [False, True])
def test_skipping_what_was_already_learnt_is_warned_of(tmp_path, caplog, first, last, is_late, from_backup):
    deployment = Deployment(tmp_path / "state")
    deployment.send_labelled(payments(20))
    deployment.run()
    (tmp_path / "backup").write_bytes(deployment.saved().to_bytes())
    deployment.send_labelled(payments(20, 20))
    restore = {"state_dir": tmp_path / "mended", "load": tmp_path / "backup"} if from_backup else {}
    (tmp_path / "mended").mkdir()
    deployment.run(skip=f"{iso_time(START + first)}/{iso_time(START + last)}", **restore)
    assert ("had already read labels within --skip" in caplog.text) == is_late


def test_the_first_model_is_not_lost_in_silence(cluster):
    second = begun(cluster, 1, model=knowing("a"))
    assert second.model.classes_ == []
    with pytest.raises(ConsumerError, match="--load that shard 0 has yet to get"):
        begun(cluster, 0, second)
    with pytest.raises(ConsumerError, match="shard 0 has yet to be started"):
        backup.of_workers({1: second})
    assert begun(cluster, 0, second, knowing("a")).model.classes_ == ["a"]


def test_two_backups_are_not_mixed(cluster, tmp_path):
    for name in "ab":
        shards = {number: begun(cluster, number, model=knowing(name)) for number in (0, 1)}
        (tmp_path / name).write_bytes(backup.of_workers(shards).to_bytes())
    second = begun(cluster, 1, load=tmp_path / "a")
    with pytest.raises(ConsumerError, match="give the same"):
        begun(cluster, 0, second, load=tmp_path / "b")
    assert begun(cluster, 0, second, load=tmp_path / "a").model.classes_ == ["a"]
    cluster.create("events", 1)
    with pytest.raises(ConsumerError, match="has a shard for partition 1"):
        begun(cluster, 0, load=tmp_path / "a")


def test_a_backup_that_is_not_used_is_warned_of(cluster, tmp_path, caplog):
    saved = begun(cluster, 0)
    (tmp_path / "backup").write_bytes(backup.of_workers({0: saved}).to_bytes())
    options = Options(**WORKERS, load=tmp_path / "backup")
    Start(streamnb.NaiveBayes(), options, options.identity).shards({0: saved}, lambda: saved, None, {})
    assert "is not restored, since state exists" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_at": "yesterday"}, "earliest and latest"),
        ({"keep": "1 week"}, "--keep must be a number"),
        ({"keep": -1}, "--keep must"),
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
