"""--embed gives the same answers in every host, which encodes each event once."""

import contextlib
import json
import shutil

import pytest

import streamnb
from streamnb._hosting import as_one_model, as_pipeline
from streamnb.consumers import Consumer
from streamnb.consumers.cli import consume
from streamnb.consumers.engine.waiting.entries import pack, unpack
from streamnb.consumers.errors import UsageError
from tests.cli.test_options import EMBED, OTHER_RULE, Started, as_config, as_flags, as_variables
from tests.engine.test_backtests import write
from tests.events.tables import change
from tests.meaning.conftest import MODEL
from tests.meaning.test_embed import SHORT, TICKETS
from tests.service.server import Server
from tests.simulation import traffic
from tests.simulation.deployment import LATE, WORKERS, Deployment
from tests.tenants.test_hosts_http import holding
from tools.processes import Process

ROWS = [({"text": f"{text} {n}", "card": n % 3}, label) for n, (text, label) in enumerate(TICKETS * 2)]
TEXTS = sorted(x["text"] for x, _ in ROWS)
PROBE = {"text": "shipping"}


def embedded(*steps):
    model = streamnb.Embed(["text"])
    for step in (*steps, streamnb.CalibratedNB()):
        model = model | step
    return as_one_model(model)


def with_history():
    return embedded(streamnb.History(["card"], time=None))


def all_in(batches):
    return sorted(text for batch in batches for text in batch)


@pytest.fixture
def file(tmp_path):
    return write(
        tmp_path / "rows.jsonl", [x | {"label": y, "at": traffic.START + n} for n, (x, y) in enumerate(ROWS)]
    )


@pytest.fixture
def backtest(cli, file, tmp_path):
    """Each label comes three seconds after its event."""
    late = "--time-field=at", "--label-delay=3s", f"--label-wait={traffic.WAIT}s"
    cli("learn", file, "--embed=text", "--history=card", *late, "--answers=answers")
    lines = (tmp_path / "answers").read_text().splitlines()
    return [pytest.approx(json.loads(line)["probabilities"], abs=1e-5) for line in lines]


def test_learn_and_predict_answer_as_python_does_in_one_batch(cli, file, batches):
    cli("learn", file, "--embed=text", "--time-field=at", "--save=m")
    printed = cli("predict", "m", file, "--reasons=3", "--explain").stdout
    assert [sorted(batch) for batch in batches] == [TEXTS, TEXTS]
    model = as_pipeline(embedded())
    for x, y in ROWS:
        model.learn_one(x, y)
    for (x, _), answer in zip(ROWS, map(json.loads, printed.splitlines()), strict=True):
        assert answer["probabilities"] == pytest.approx(model.predict_proba_one(x), abs=1e-5)
        assert "unknown_fields" not in answer
    assert "text:vector" in printed and len(printed) < 3000 * len(ROWS)
    assert f"embedding of text by {MODEL}" in cli("inspect", "m").stdout
    assert json.loads(cli("learn", file, "--load=m", "--json").stdout)["accuracy"] == 1
    assert len(batches[-1]) == len(ROWS)  # the file remembers --embed


def test_compare(cli, file):
    def losses(*options):
        return [report["log_loss"] for report in json.loads(cli("compare", file, "--json", *options).stdout)]

    plain, meaning = losses(f"--embed-model={MODEL}", "--candidate=--model calibrated", "--candidate=--embed text")
    calibrated, _ = losses("--embed=text", "--report=page.html")
    assert calibrated == meaning < plain


def test_refusals_come_at_the_start(cli, file, copy, batches):
    cli("learn", file, "--embed=text", "--save=m")
    cli("learn", file, "--save=plain")
    batches.clear()
    other = f"--embed-model={copy(SHORT)}"
    for arguments, cause in [
        (("learn", file, "--load=m", other), "was made with the encoder"),
        (("predict", "m", file, other), "was made with the encoder"),
        (("learn", file, "--load=m", "--embed=card"), "the embedding is 'text' by"),
        (("learn", file, "--load=plain", "--embed=text"), "the embedding is none in one"),
        (("predict", "plain", file, "--embed=text"), "has learnt without --embed"),
        (("learn", file, "--embed=txet"), "name one with --embed"),
        (("learn", file, "--embed=label"), "is or holds the label"),
        (("learn", file, "--embed=text", "--model=naive"), "reads vectors"),
        (("learn", file, other), "--embed-model needs --embed"),
        (("learn", file, "--embed=text", "--embed-model=./nowhere"), "hf download"),
        (("merge", "m", "plain", "--save=both"), "the embedding is"),
    ]:
        assert cause in cli(*arguments, status=2).stderr
    assert batches == []


def test_a_model_whose_folder_has_moved(cli, file, copy, tmp_path):
    cli("learn", file, "--embed=text", f"--embed-model={copy()}", "--save=m")
    moved = (tmp_path / "encoder").rename(tmp_path / "moved")
    assert "no such folder" in cli("predict", "m", file, status=2).stderr
    cli("inspect", "m")
    expected = json.loads(cli("predict", "m", file, f"--embed-model={moved}").stdout.splitlines()[0])
    with Process(tmp_path, "serve", "m", "--embed-model", moved, http=True) as replica:
        replica.until(lambda status: status["ready"])
        answer = replica.client.post("/predict", json=ROWS[0][0]).json()
    assert answer["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)


def test_a_waiting_event_keeps_its_vector_exactly_in_four_bytes_a_number():
    features = streamnb.Embed(["text"]).transform_one({"text": "a", "pair": (1, 2)})
    packed = pack(features)
    assert len(packed) < 4 * 384 + 80
    again = unpack(packed)
    assert (again.pop("text:vector") == features.pop("text:vector")).all() and again == features


def test_the_daemon_reuses_vectors_for_late_labels_after_a_restart(backtest, folder, batches):
    site = Deployment(folder, **LATE)
    for n, (x, _) in enumerate(ROWS):
        site.send("events", n, x)
        if n >= 3:
            site.send("labels", n - 3, {"label": ROWS[n - 3][1]}, n)
        if n == 6:
            site.run(with_history())
    site.send("labels", 1, {"label": "delivery"}, 20)
    site.run(None)
    assert [answer["probabilities"] for _, answer in sorted(site.answers().items())] == backtest
    assert dict(site.saved().model.class_counts) == {"billing": 3, "delivery": 6}
    assert all_in(batches) == TEXTS


def test_a_worker_that_rebuilds_encodes_in_batches_and_can_correct(folder, batches):
    site = Deployment(folder, **WORKERS, **LATE)
    for n, (x, y) in enumerate(ROWS):
        site.send("events", n, x)
        site.send("labels", n, {"label": y}, n + 1)
    site.send("events", 0, ROWS[0][0], 0)  # sent twice
    site.run(embedded())
    batches.clear()
    site.send("labels", 1, {"label": "delivery"}, 20)
    report = site.start(None, until_end=True).run()  # on another disk
    assert (report["rejected"], len(batches), len(all_in(batches))) == (0, 2, len(ROWS) + 1)
    model = site.saved().model
    assert dict(model.class_counts) == {"billing": 5, "delivery": 8}
    assert as_pipeline(model).predict_one(PROBE) == "delivery"


def test_a_tables_row_is_unlearnt_with_its_vector(folder):
    site, rows = Deployment(folder, envelope="debezium"), [x | {"label": y} for x, y in ROWS[:3]]
    for row in rows:
        site.send("events", 0, change("c", after=row))
    site.send("events", 0, change("u", rows[0], rows[0]))
    site.send("events", 0, change("u", rows[1], rows[1] | {"text": "Another fee"}))
    site.send("events", 0, change("d", rows[2]))
    assert site.run(embedded())["rejected"] == 0
    assert dict(site.saved().model.class_counts) == {"billing": 1, "delivery": 1}


def test_serve_learn_encodes_nothing_for_labels_replays_rebuilds_and_backups(backtest, serve, batches):
    server, given = serve(with_history(), label_wait=traffic.WAIT), []
    for n, (x, _) in enumerate(ROWS):
        given.append(server.events(x | {"id": n}))
        assert server.events(x | {"id": n}) == given[-1]
        if n >= 3:
            server.label(n - 3, ROWS[n - 3][1])
        if n == 4:
            server.start()
        elif n == 8:
            backup = server.backup()
            server.move_to("restored")
            server.start(load=backup)
        server.wait(1)
    assert [answer["probabilities"] for answer in given] == backtest
    server.kill()
    shutil.rmtree(server.state / "waiting-0")
    server.start()
    assert server.label(1, "delivery") == "corrected"
    assert {item["event_id"]: item["event"] for item in server.review()}[11] == ROWS[11][0] | {"id": 11}
    exported = server.exported()
    assert all_in(batches) == TEXTS
    with server.served() as http:
        answer = http.post("/predict", json=PROBE).json()
        assert ":vector" not in str(http.get("/status").json().get("example"))
    assert answer["probabilities"] == pytest.approx(exported.predict_proba_one(PROBE))


def test_a_consumer_takes_the_keywords_or_a_pipeline(tmp_path, copy):
    options = {"bootstrap_servers": "memory", "topic": "events", "state_dir": tmp_path}
    assert "text:vector" in Consumer(embed=["text"], embed_model=MODEL, **options).model.transform_one(PROBE)
    pipeline = streamnb.Embed(["text"]) | streamnb.CalibratedNB()
    assert Consumer(pipeline, **options).model[-1] is pipeline[-1]
    with pytest.raises(UsageError, match="reads vectors"):
        Consumer(streamnb.NaiveBayes(), embed="text", **options)


@pytest.mark.parametrize("give", [as_flags, as_variables, as_config])
def test_each_way_of_giving_the_options(cli, monkeypatch, give):
    def start(model, options):
        raise Started(as_pipeline(model))

    monkeypatch.setattr(consume, "Daemon", start)
    with pytest.raises(Started) as command:
        cli("consume", *give(OTHER_RULE | EMBED, monkeypatch))
    assert "text:vector" in command.value.args[0].transform_one(PROBE)


def test_tenants_gain_from_meaning_and_are_erased_with_their_vectors(tmp_path):
    model = as_one_model(streamnb.Embed(["text"]) | streamnb.CalibratedNB(tenant="customer", shared_classes="all"))
    server = Server(tmp_path, model, keep=0)
    with contextlib.closing(server.service):
        server.events([x | {"customer": "tenantann", "label": y} for x, y in ROWS])
        server.events([{"customer": "bob", "text": "a parcel", "label": "own"}, {"customer": "tenantann"} | PROBE])
        (item,) = server.review()
        assert item["probabilities"][item["prediction"]] > 0.5  # though it has no known word
        server.wait(6)
        vector = streamnb.Embed(["text"]).transform_one(PROBE)["text:vector"].astype("<f4").tobytes()[:64]
        assert holding(server.state, [vector])
        server.service.forget("tenantann")
        server.wait(6)
        assert holding(server.state, [vector, b"tenantann", b"shipping"]) == {} and server.counts == {"own": 1}
