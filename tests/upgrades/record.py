"""Writes what a release leaves behind into saved/VERSION. Run it once, in a checkout of that release:

python -m tests.upgrades.record HOST:PORT

The broker must have no topics named `events`, `labels` or `state`. The default encoder of `Embed` is needed.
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
from streamnb._hosting import as_pipeline
from streamnb.consumers import Consumer
from streamnb.consumers.daemon.options import Options
from streamnb.consumers.kafka import ports
from streamnb.sklearn import Classifier
from tests.broker.cluster import Job
from tests.service.server import Server
from tests.streams import KINDS, events, probes, stream, taught
from tests.upgrades import customers, encoded, outputs, surface
from tests.upgrades.customers import START
from tests.upgrades.deployments import BACKED_UP, DEPLOYMENTS, IN_ONE_PARTITION, OF_CUSTOMERS, WAIT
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


def record_models(folder):
    """Each with what shows of it as saved, and after it has gone on."""
    folder.mkdir()
    models = {name: customers.begin_model(make()) for name, make in customers.MODEL_FILES.items()}
    tenants = models["tenants"]._core.tenants.values()
    assert any(tenant.folded for tenant in tenants) and any(tenant.logged for tenant in tenants)
    for name, model in models.items():
        model.save(folder / f"{name}.snb")
    write_json(folder / "seen.json", {name: customers.go_on_with_model(model) for name, model in models.items()})


def record_service(scratch, folder, model, options, begin, go_on):
    """The state of `serve --learn` as a crash leaves it, and what the server that was not stopped goes on to do."""
    for each in (scratch, folder):
        each.mkdir()
    server = Server(scratch, model, **options)
    with contextlib.closing(server.service):
        begin(server)
        # By another process: closing a file here would drop SQLite's locks on it.
        subprocess.run(["cp", "-r", server.state, scratch / "copy"], check=True)
        pack(scratch / "copy", ["*.shard", "*/*.sqlite", "*/*.sqlite-wal"], folder / "state.zip")
        shutil.copy(server.backup(), folder / "served.backup")
        write_json(folder / "seen.json", go_on(server))


def of_customers(records, erases):
    """That traffic with the customers' events. One of them is erased before the upgrade, and one after it."""
    found = []
    for topic, partition, key, value, at in records:
        if key.isdigit():
            [(event, _)] = customers.samples(int(key), int(key) + 1)
            value = event if topic == "events" else (value or {"label": None}) | {"customer": event["customer"]}
        found.append((topic, partition, key, value or {"at": at}, at))
    if erases:
        middle = len(found) * 3 // 4
        name, at = "dee" if found[0][-1] < START + 200 else "bob", found[middle][-1]
        found.insert(middle, ("events", 0, "forget", {"customer": name, "streamnb.forget": True}, at))
    return found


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
    if name in OF_CUSTOMERS:
        before, after = (of_customers(part, "allow_forget" in options) for part in (before, after))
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
    if name in OF_CUSTOMERS:
        seen = customers.seen(as_pipeline(model))
        # A worker's restart changes a tenant's terms that depend on order, and so its probabilities.
        table["seen"] = seen if state_dir else {"tenants": seen["tenants"]}
    table["lifetime"] = {key: report["lifetime"][key] for key in ("events", "acted") if key in report["lifetime"]}
    write_json(folder / "topics.json", table)


def copy_state(state_dir, folder):
    """The last checkpoint, and the store of waiting records."""
    shutil.copy(max(state_dir.glob("*.shard")), folder)
    pack(state_dir, ["waiting-*/*.sqlite", "waiting-*/*.sqlite-wal"], folder / "waiting.zip")


def pack(state_dir, patterns, target):
    if files := [file for pattern in patterns for file in sorted(state_dir.glob(pattern))]:
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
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
    record_models(folder / "models")
    for name, make in customers.SERVICES.items():
        steps = customers.begin_service, customers.go_on_with_service
        record_service(job.folder / name, folder / name, make(), customers.SERVICE_OPTIONS, *steps)
    steps = encoded.begin, encoded.go_on
    record_service(job.folder / "encoder", folder / "serve-encoder", encoded.model(), encoded.OPTIONS, *steps)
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
