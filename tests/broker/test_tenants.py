"""Tenants through real topics. Faults are in tests/simulation/test_tenants.py."""

import json

import pytest

from tests.broker.cluster import one_client
from tests.tenants.streams import SHARED, TENANTS, assert_same_counts, stream, taught
from tests.tenants.test_hosts_http import ANN, holding, without_ann
from tools.processes import wait_until


def placed(event):
    return {"key": event["customer"], "partition": TENANTS.index(event["customer"].removeprefix("tenant"))}


@one_client
@pytest.mark.parametrize("workers", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["alone", "workers"])
def test_late_labels_and_an_erasure_survive_a_kill(job, workers):
    job.create(job.labels)
    job.options |= {"label_topic": job.labels, "label_wait": "1h", "id_field": "id", "allow_forget": True}
    job.options |= {
        "tenant_field": "customer",
        "shared_classes": ",".join(SHARED),
        "spill_dir": job.folder / "spill",
    }
    job.as_workers() if workers else job.options.update(keep="0s")
    samples = list(stream(0, 120))
    job.send([(x | {"id": i}, placed(x)) for i, (x, _, _) in enumerate(samples)])
    labels = [({"customer": x["customer"], "id": i, "label": y}, placed(x)) for i, (x, y, _) in enumerate(samples)]
    job.send(labels[:100], job.labels)
    daemon = job.spawn(http=True, model="calibrated")
    daemon.until(lambda status: status["learned"] == 100)
    wait_until(lambda: holding(job.folder / "spill"))
    job.send([({"customer": ANN, "streamnb.forget": True}, placed({"customer": ANN}))])
    daemon.until(lambda status: status["model"]["tenants"] == 3)
    daemon.kill()
    daemon.wait()
    job.send([label for label in labels[100:] if label[0]["customer"] != ANN], job.labels)
    job.run_to_end(taught([]))
    assert_same_counts(job.exported(), taught(without_ann(samples)))
    assert holding(job.folder / "spill") == holding(job.folder / "state") == {}
    for message in job.read(job.output):
        private = [name for name in json.loads(message.value())["probabilities"] if name not in SHARED]
        assert private in ([], [message.key().decode().replace("tenant", "secretclass")])
