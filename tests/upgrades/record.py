"""Writes what a release leaves behind into saved/VERSION. Run it once, in a checkout of that release:

python -m tests.upgrades.record HOST:PORT

The broker must have no topics named `events`, `labels` or `state`.
"""

import contextlib
import dataclasses
import datetime
import json
import pickle
import random
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from base64 import b64encode
from pathlib import Path

import streamnb
from streamnb.consumers import Consumer
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.kafka import ports
from streamnb.sklearn import Classifier
from tests.broker.cluster import Job
from tests.streams import KINDS, events, probes, stream, taught
from tests.upgrades import outputs, surface
from tests.upgrades.deployments import BACKED_UP, DEPLOYMENTS, IN_ONE_PARTITION, START, WAIT
from tests.upgrades.topics import INPUTS, send, topics_of


def write_json(path, table):
    """One entry a line, so that a change is easy to read."""
    path.write_text("{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in table.items()) + "\n}\n")


def record_pickles(folder):
    """Each with its scores as saved, and after it has learnt on."""
    models = {kind.__name__: kind() for kind in KINDS} | {
        "own-members": streamnb.BayesEnsemble([streamnb.NaiveBayes(half_life=9), streamnb.TAN()]),
        "merging-members": streamnb.BayesEnsemble([streamnb.NaiveBayes(), streamnb.NaiveBayes(alpha=0.1)]),
        "fading-calibrated": streamnb.CalibratedNB(half_life=25, features={"amount": "lognormal"}),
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


def record_estimator(file):
    """A fitted estimator, and its probabilities."""
    fitted = Classifier().fit(*map(list, zip(*stream(streamnb.NaiveBayes, 40), strict=True)))
    file.write_bytes(pickle.dumps((fitted, fitted.predict_proba(probes(streamnb.NaiveBayes)).tolist())))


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
    partitions = 1 if name in IN_ONE_PARTITION else 2
    before, after = traffic("label_topic" in options, partitions)
    state_dir = None if "state_topic" in options else job.folder / name
    options = options | {"bootstrap_servers": job.servers, "topic": "events", "client": "confluent"}
    options |= {"state_dir": state_dir, "keep": "0s"} if state_dir else {}

    def consume(records):
        send(job, records)
        model = make_model()
        return model, Consumer(model, **options, until_end=True).run()

    folder.mkdir()
    with topics_of(job, partitions):
        with contextlib.closing(ports.connect("confluent", job.servers, {})) as client:
            table = {"ids": {topic: client.topic(topic).id for topic in INPUTS}, "partitions": partitions}
        consume(before)
        if state_dir:
            copy_state(state_dir, folder)
        else:
            table["state"] = [
                [m.key().decode(), m.value() and b64encode(m.value()).decode()] for m in job.read("state")
            ]
        if name in BACKED_UP:
            store = ["--state-dir", state_dir] if state_dir else ["--state-topic", "state"]
            export = ["export", "--bootstrap-servers", job.servers, *store, "--checkpoint", folder / "backup"]
            subprocess.run([sys.executable, "-m", "streamnb.consumers", *export], check=True, capture_output=True)
        model, report = consume(after)
    table |= {"before": before, "after": after, "class_counts": dict(model.class_counts)}
    table["scores"] = [model.joint_log_likelihood(x) for x in probes(type(model))[:3]]
    table["lifetime"] = {key: report["lifetime"][key] for key in ("events", "acted") if key in report["lifetime"]}
    write_json(folder / "topics.json", table)


def copy_state(state_dir, folder):
    """The last checkpoint, and the store of waiting records without its diary."""
    shutil.copy(max(state_dir.glob("*.shard")), folder)
    if files := [file for file in sorted(state_dir.glob("waiting-*/*/*")) if not file.name.startswith("LO")]:
        with zipfile.ZipFile(folder / "waiting.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.relative_to(state_dir))


def record(job, folder):
    (folder / "pickles").mkdir(parents=True)
    record_pickles(folder / "pickles")
    record_estimator(folder / "estimator.pickle")
    write_json(folder / "python.json", surface.python_names())
    write_json(folder / "command-line.json", surface.command_line())
    write_json(
        folder / "keywords.json", dataclasses.asdict(Options(bootstrap_servers="b", topic="t", state_dir="d"))
    )
    write_json(folder / "outputs.json", outputs.file_outputs(job.folder) | outputs.daemon_outputs(job))
    for name in DEPLOYMENTS:
        record_deployment(job, name, folder / name)


def main(servers):
    here = Path(__file__).parent
    version = tomllib.loads((here.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    if (saved := here / "saved" / version).exists():
        sys.exit(f"{saved} exists, and what a release saved is never written again")
    with tempfile.TemporaryDirectory() as scratch:
        record(Job(servers, "confluent", Path(scratch)), Path(scratch, version))
        shutil.move(Path(scratch, version), saved)


if __name__ == "__main__":
    main(sys.argv[1])
