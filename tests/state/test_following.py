"""A state that follows a table stops where it would no longer equal it, also across restarts."""

import pytest

from streamnb.consumers import ConsumerError
from streamnb.consumers.options import iso_time
from tests.events.tables import change
from tests.simulation.cluster import Log
from tests.simulation.deployment import WORKERS, Deployment
from tests.simulation.traffic import START


def send_snapshot(deployment, rows, second):
    for row in range(rows):
        value = change("r", after={"v": row, "label": "ok"}, snapshot="true" if row else "first")
        deployment.send("events", row, value, second)


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["directory", "topic"])
def test_a_snapshot_that_begins_again_after_a_restart_stops_it_and_a_new_state_recovers(tmp_path, store):
    deployment = Deployment(tmp_path, envelope="debezium", **store)
    send_snapshot(deployment, 6, 0)
    deployment.run()
    send_snapshot(deployment, 10, 60)
    with pytest.raises(ConsumerError, match="another snapshot.*--start-at"):
        deployment.run()
    (new := tmp_path / "new").mkdir()
    deployment.options |= {"state_dir": new, "state_topic": None, "group": None}
    deployment.run(start_at=iso_time(START + 60))
    assert deployment.saved().model.class_counts == {"ok": 10}


def test_a_new_state_refuses_a_topic_that_has_lost_its_snapshot(tmp_path):
    deployment = Deployment(tmp_path, envelope="debezium")
    send_snapshot(deployment, 6, 0)
    deployment.cluster.log(("events", 0)).remove_before(1)
    with pytest.raises(ConsumerError, match="retention has removed the topic's first changes"):
        deployment.run()


def test_workers_refuse_a_partition_that_was_added(tmp_path):
    deployment = Deployment(tmp_path, envelope="debezium", **WORKERS)
    send_snapshot(deployment, 6, 0)
    deployment.run()
    deployment.cluster.topics["events"].logs.append(Log())
    with pytest.raises(ConsumerError, match="partition 2 was added"):
        deployment.run()
