"""`serve --learn` with a history answers as a backtest does, through kills, corrections and a restore."""

import shutil

import pytest

import streamnb
from tests.service.server import START
from tests.simulation.test_history import backtest, payments, with_history
from tools.processes import Process


@pytest.mark.parametrize("default", [None, "ok"])
def test_it_answers_as_a_backtest(serve, cli, tmp_path, default):
    rows, given = list(payments(90)), []
    server = serve(with_history(), label_wait="20s", default_label=default)
    for number, x, _ in rows:
        given.append(server.events(x | {"id": number}))
        if number >= 7:
            if default and number % 3 == 0:  # a label that is corrected before it is learnt leaves no trace
                server.label(number - 7, "ok" if rows[number - 7][2] == "fraud" else "fraud")
            server.label(number - 7, rows[number - 7][2])
        if number == 50:
            backup = server.backup()
            server.move_to("restored")
            server.start(load=backup)
        elif number % 20 == 5:
            server.start()
        server.wait(1)
    options = "--label-delay=7s", "--label-wait=20s", *["--default-label=ok"] * bool(default)
    for answer, expected in zip(given, backtest(cli, tmp_path, rows, *options), strict=True):
        assert answer["probabilities"] == pytest.approx(expected)
    assert "unknown_fields" not in given[-1]


def test_predict_and_an_export_use_the_history_and_follow_corrections(serve):
    server = serve(with_history(), time_field="at")
    server.events([x | {"id": number, "at": START - 99 + number, "label": y} for number, x, y in payments(60)])
    server.events({"id": "new", "at": START, "card": 99})
    probe = {"card": 99, "amount": 5.5, "at": START}
    for label, flags in (("fraud", {"card.mostly_fraud"}), ("ok", {"card.mostly_ok"}), (None, set())):
        server.label("new", label)
        exported = server.exported()
        assert {name for name in exported[0].transform_one(probe) if "mostly" in name} == flags
    with server.served() as http:
        answers = [http.post("/predict", json=probe).json() for _ in "12"]
        assert http.post("/predict", json={"card": [1]}).status_code == 422
        assert "streamnb_model_entities 8" in http.get("/metrics").text
    assert answers[0] == answers[1] and "unknown_fields" not in answers[0]
    assert answers[0]["probabilities"] == pytest.approx(exported.predict_proba_one(probe))


def test_an_event_whose_store_was_lost_is_learnt_without_its_fields(serve):
    server = serve(with_history(streamnb.NaiveBayes))
    server.events([{"id": number, "card": 1, "amount": number} for number in range(3)])
    server.wait(6)
    server.kill()
    shutil.rmtree(server.state / "waiting-0")
    server.start()
    server.labels([{"event_id": number, "label": "ab"[number % 2]} for number in range(3)])
    pipeline, probe = server.exported(), {"card": 1, "amount": 1}
    assert {"card.events_2m", "card.mostly_a"} <= set(pipeline[0].transform_one(probe))
    assert list(pipeline.explain_one(probe).evidence) == ["amount"]


def test_a_replica_answers_with_the_history(serve, tmp_path):
    server = serve(with_history(), time_field="at")
    server.events([x | {"id": number, "at": START - 99 + number, "label": y} for number, x, y in payments(60)])
    server.wait(6)
    probes = [{"card": card, "amount": 5.5, "at": START - 39} for card in (0, 1)]
    expected = [server.exported().predict_proba_one(probe) for probe in probes]
    with Process(tmp_path, "serve", "--state-dir", server.state, http=True) as replica:
        replica.until(lambda status: status["ready"])
        answers = replica.client.post("/predict", json=probes).json()
    assert [answer["probabilities"] for answer in answers] == [pytest.approx(each) for each in expected]
    assert expected[0]["fraud"] > 2 * expected[1]["fraud"]
