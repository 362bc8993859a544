"""Writes what a release leaves behind into saved/VERSION. Run it once, in a checkout of that release:

python -m tests.upgrades.record HOST:PORT
"""

import contextlib
import dataclasses
import datetime
import json
import pickle
import random
import shutil
import sys
import tempfile
from base64 import b64encode
from importlib.metadata import version
from pathlib import Path

import streamnb
from streamnb.consumers import Consumer
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.kafka import ports
from tests.broker.cluster import Job
from tests.streams import KINDS, events, probes, stream, taught
from tests.upgrades import outputs, surface
from tests.upgrades.deployments import DEPLOYMENTS, START, WAIT

INPUTS = ["events", "labels"]


def write_json(path, table):
    """One entry a line, so that a change is easy to read."""
    path.write_text("{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in table.items()) + "\n}\n")


def record_pickles(folder):
    """Each with its scores as saved, and after it has learnt on."""
    models = {kind.__name__: kind() for kind in KINDS} | {
        "own-members": streamnb.BayesEnsemble([streamnb.NaiveBayes(half_life=9), streamnb.TAN()]),
        "declared": streamnb.NaiveBayes(features={"amount": "histogram", "text": "bernoulli"}, max_tokens=12),
        "timed": streamnb.NaiveBayes(half_life=datetime.timedelta(minutes=1)),
    }
    scores = {}
    for name, model in models.items():
        kind = type(model)
        samples = [(x, y, 1.0, START + i if name == "timed" else None) for i, (x, y) in enumerate(stream(kind, 60))]
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(taught(model, samples[:40])))
        saved = [model.joint_log_likelihood(x) for x in probes(kind)[:3]]
        later = [taught(model, samples[40:]).joint_log_likelihood(x) for x in probes(kind)[:1]]
        scores[name] = {"kind": kind.__name__, "saved": saved, "later": later}
    write_json(folder / "scores.json", scores)


def traffic(late, partitions):
    """(topic, partition, key, value, seconds) in the order of time: before the upgrade, and after it."""
    rng = random.Random(0)
    records = []
    for i in range(30):
        at, place = START + 10 * i, (i % partitions, str(i))
        records.append(("events", *place, events(rng) | ({} if late else {"label": rng.choice("pqr")}), at))
        # Unlabelled, labelled, corrected, withdrawn, and labelled before the event.
        labels = [[], [(35, "p")], [(15, "p"), (75, "q")], [(5, "q"), (65, None)], [(-25, "q")]][i % 5]
        records += [("labels", *place, y and {"label": y}, at + delay) for delay, y in labels if late]
    records += [("events", p, f"last-{p}", {}, START + 10 * WAIT) for p in range(partitions)]
    records.sort(key=lambda record: record[-1])
    before = [record for record in records if record[-1] < START + 200]
    return before, records[len(before) :]


def record_deployment(job, name, folder):
    """The state halfway through the traffic, and the model that this release has at the end of it."""
    make_model, options = DEPLOYMENTS[name]
    workers = "state_topic" in options
    partitions = 1 if name == "directory-ensemble" else 2  # an ensemble depends on the order of its events
    before, after = traffic("label_topic" in options, partitions)
    options = options | {"bootstrap_servers": job.servers, "topic": "events", "client": "confluent"}
    state_dir = None if workers else job.folder / name

    def consume(records):
        for topic in INPUTS:
            own = [record[1:] for record in records if record[0] == topic]
            job.send(
                [(value, {"partition": p, "key": k, "timestamp": at * 1000}) for p, k, value, at in own], topic
            )
        model = make_model()
        Consumer(model, **options, state_dir=state_dir, until_end=True).run()
        return model

    job.create(*INPUTS, partitions=partitions, config={"retention.ms": "-1"})
    with contextlib.closing(ports.connect("confluent", job.servers, {})) as client:
        table = {"ids": {topic: client.topic(topic).id for topic in INPUTS}, "partitions": partitions}
    consume(before)
    if workers:
        folder.mkdir()
        table["state"] = [
            [m.key().decode(), m.value() and b64encode(m.value()).decode()] for m in job.read("state")
        ]
    else:
        shutil.copytree(state_dir, folder, ignore=shutil.ignore_patterns("lock"))
    model = consume(after)
    scores = [model.joint_log_likelihood(x) for x in probes(type(model))[:3]]
    table |= {"before": before, "after": after, "class_counts": dict(model.class_counts), "scores": scores}
    write_json(folder / "topics.json", table)
    for deleted in job.admin.delete_topics(INPUTS + ["state"] * workers).values():
        deleted.result()


def main(servers):
    folder = Path(__file__).parent / "saved" / version("streamnb")
    (folder / "pickles").mkdir(parents=True)
    record_pickles(folder / "pickles")
    write_json(folder / "python.json", surface.python_names())
    write_json(folder / "command-line.json", surface.command_line())
    write_json(
        folder / "keywords.json", dataclasses.asdict(Options(bootstrap_servers="b", topic="t", state_dir="d"))
    )
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(servers, "confluent", Path(scratch))
        write_json(folder / "outputs.json", outputs.file_outputs(Path(scratch)) | outputs.daemon_outputs(job))
        for name in DEPLOYMENTS:
            record_deployment(job, name, folder / name)


if __name__ == "__main__":
    main(sys.argv[1])
