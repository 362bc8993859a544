"""`serve --learn` with a history answers as a backtest does, through kills, corrections and a restore."""

import pytest

from tests.service.server import START
from tests.simulation.test_history import backtest, payments, with_history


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
