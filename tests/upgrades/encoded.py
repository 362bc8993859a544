"""A state of `serve --learn --embed` whose waiting events hold vectors. Change none of it."""

import numpy as np

import streamnb
from streamnb._hosting import as_one_model
from tests.upgrades.customers import samples

OPTIONS = {"time_field": "at"}
_EVENTS = [x | {"id": i} for i, (x, _) in enumerate(samples(0, 12))]
_LABELS = [{"event_id": i, "label": y} for i, (_, y) in enumerate(samples(0, 12))]


def model():
    return as_one_model(streamnb.Embed(["text"]) | streamnb.CalibratedNB(features={"v": "ignore"}))


def begin(server):
    """Only the journal has the last events. None is learnt, since a covariance would fill megabytes."""
    server.wait(400)
    server.events(_EVENTS[:9])
    server.wait(6)
    server.events(_EVENTS[9:])


def go_on(server):
    """Nothing here is encoded, since another CPU would round a new vector differently."""
    found = {"again": server.events(_EVENTS), "labels": server.labels(_LABELS)}
    exported = as_one_model(server.exported())
    probes = [{"text:vector": axis} for axis in np.eye(3, 384)]
    return found | {"scores": [sorted(exported.joint_log_likelihood(x).items()) for x in probes]}
