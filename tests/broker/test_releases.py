"""The daemon still has every route, metric and key that a release had, and goes on from its state topics."""

from base64 import b64decode

from streamnb.consumers.daemon.options import Options
from streamnb.consumers.daemon.recall import recall
from tests.broker.cluster import one_client
from tests.broker.faults import connecting_with
from tests.upgrades.deployments import DEPLOYMENTS
from tests.upgrades.outputs import daemon_outputs
from tests.upgrades.releases import assert_as_released, each_saved, lost_outputs, read_json
from tests.upgrades.topics import remove_topics, send, topics_of


@one_client
def test_routes_metrics_and_keys(job):
    assert lost_outputs(daemon_outputs(job)) == []


@one_client
@each_saved("workers*/topics.json")
def test_a_worker_goes_on_from_a_released_state_topic(local_job, folder):
    job, saved = local_job, read_json(folder / "topics.json")
    make_model, options = DEPLOYMENTS[folder.name]

    def with_the_saved_id(topic, name):
        """No broker can be given a topic's id."""
        found = topic(name)
        return found and found._replace(id=saved["ids"].get(name, found.id))

    remove_topics(job)  # the manual's examples use the same names
    job.state = "state"
    job.options |= options | {"topic": "events", "state_dir": None}
    with topics_of(job, saved["partitions"]):
        job.create("state", partitions=1, config={"cleanup.policy": "compact"})
        job.send([(v and b64decode(v), {"key": k, "partition": 0}) for k, v in saved["state"]], "state")
        send(job, saved["before"] + saved["after"])
        recalled, _ = recall(Options(**job.options, client_settings=job.client_settings), model=make_model())
        connect = connecting_with(topic=with_the_saved_id)
        report = job.daemon(make_model(), connect, until_end=True, learn_when=recalled.learn_when).run()
        assert report["events"] == sum(record[0] == "events" and record[2] != "forget" for record in saved["after"])
        assert_as_released(job.exported(), saved)
