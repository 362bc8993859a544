"""The HTTP routes on a real socket."""

import contextlib
import json
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamnb._hosting import kinds
from streamnb.consumers.web import connections
from tests.web.site import MARKUP, Site, marked_up
from tools.processes import wait_until


@pytest.fixture
def site():
    return marked_up()


@pytest.fixture
def http(site):
    with site.served() as client:
        yield client


def test_predict_one_many_and_explained(http, site):
    expected = site.model.predict_proba_one({"text": "w1 new"})
    one = http.post("/predict", json={"text": "w1 new", "id": 7, "label": "new"}).json()
    assert one == {"prediction": "ok", "probabilities": expected, "event_id": 7}
    many = http.post("/predict?explain=true", json=[{"text": "w1 common"}, {"text": "w0"}]).json()
    assert [answer["prediction"] for answer in many] == ["ok", MARKUP]
    assert list(many[0]["explanation"]["tokens"]["text"]) == ["w1", "common"]
    assert site.model.classes_ == [MARKUP, "ok"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{oops", 400, "not JSON"),
        (b"[" * 50_000, 400, "too deeply"),
        (b"7", 422, "must be an object"),
        (b'[{}, {"v": 1e200}]', 422, "event 1: field 'v'"),
        (json.dumps([{}] * 1001).encode(), 413, "limit is 1000"),
        (b" " * (2**20 + 1), 413, "too large"),
        ([b" " * 2**19] * 3, 413, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bodies_get_their_cause(http, body, status, cause):
    response = http.post("/predict", content=iter(body) if isinstance(body, list) else body)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_probes_status_and_metrics(http, site):
    assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    site.monitor.health.note_ready(True)
    assert http.get("/readyz").status_code == 200
    text = http.get("/metrics").text
    samples = {
        (s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples
    }
    assert samples["streamnb_events_total",] == 1001
    assert samples["streamnb_rejected_total", "not_an_object"] == 1
    assert samples["streamnb_recent_accuracy",] == http.get("/status").json()["recent"]["accuracy"] == 998 / 999
    assert MARKUP not in text


def test_with_a_token_only_the_probes_are_open(site, monkeypatch):
    monkeypatch.setenv("STREAMNB_HTTP_TOKEN", "sesame")
    with site.served() as http:
        assert http.get("/healthz").status_code == 200
        for method, path in [("POST", "/predict"), *(("GET", p) for p in ("/", "/page.js", "/status", "/metrics"))]:
            attempts = [
                {},
                {"auth": ("", "wrong")},
                {"auth": ("", "sesame")},
                {"headers": {"Authorization": "Bearer sesame"}},
            ]
            assert [http.request(method, path, json={}, **a).status_code for a in attempts] == [401, 401, 200, 200]


@pytest.mark.parametrize("without_token", [False, True])
def test_with_no_token_another_site_is_refused(site, without_token):
    with site.served(without_token) as http:
        port = http.base_url.port
        own = [{"Host": f"{name}:{port}"} for name in ("LOCALHOST", "[::1]", "127.0.0.1")] + [{"Host": "[::1]"}]
        own += [{"Origin": f"http://127.0.0.1:{port}"}, {"Host": "localhost", "Origin": "https://localhost"}]
        hosts = [{"Host": name} for name in ("a.example", f"localhost.a.example:{port}", "127.0.0.1.a.example")]
        hosts += [{"Host": f"a.example:{port}", "Origin": f"http://a.example:{port}"}]
        origins = [{"Origin": origin} for origin in ("http://a.example", "null", "", "http://127.0.0.1:1")]
        for cases, status in [(own, 200), (hosts, 200 if without_token else 403), (origins, 403)]:
            for headers in cases:
                for method, path in [("POST", "/predict"), *(("GET", p) for p in ("/", "/status", "/metrics"))]:
                    assert http.request(method, path, json={}, headers=headers).status_code == status, headers
                assert [http.get(p, headers=headers).status_code for p in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize("kind", ["naive", "calibrated", "ensemble", "tan"])
def test_predict_lists_the_fields_that_the_model_never_met(kind):
    def event(i):
        return {"amount": i % 7, "user": {"plan": "AB"[i % 2]}, "tags": ["x"], "at": "2025-01-02T03:04:05Z"}

    site = Site(kinds()[kind](features={"secret": "ignore"})).feed(event(i) | {"label": i % 2} for i in range(50))
    known = event(1) | {"user": {"plan": "new"}, "secret": 1, "id": 7, "label": 1, "note": None}
    with site.served() as http:
        answers = http.post("/predict", json=[known, {"Amount": 3, "user": {"plan": "A", "plam": "B"}}]).json()
    assert [answer.get("unknown_fields") for answer in answers] == [None, ["Amount", "user.plam"]]


def test_a_count_models_unknown_fields_are_the_keys_that_it_never_met():
    with Site(kinds()["multinomial"]()).feed([{"cat": 2, "label": "a"}]).served() as http:
        assert http.post("/predict", json={"cat": 1, "Cat": 1}).json()["unknown_fields"] == ["Cat"]


def test_predict_decides_without_moving_the_rule():
    site = Site(positive="high", budget=0.1, top=1, reasons=1)
    site.feed({"v": i * 37 % 100, "label": "high" if i * 37 % 100 > 70 else "low"} for i in range(1000))
    before = site.monitor.decider.sections()
    with site.served() as http:
        low, high = http.post("/predict", json=[{"v": 60}, {"v": 97}]).json()
        metrics = http.get("/metrics").text
    assert (low["act"], high["act"], list(high["probabilities"])) == (False, True, ["high"])
    assert "reasons" not in low and high["reasons"][0] | {"weight": 0} == {"field": "v", "value": 97, "weight": 0}
    assert site.monitor.decider.sections() == before
    for name in ("auc", "acted_share", "focus_recall", "macro_f1"):
        assert f"streamnb_recent_{name} 0." in metrics or f"streamnb_recent_{name} 1.0" in metrics


def test_too_much_to_explain_is_refused_before_any_work():
    site, wide = Site(), {f"f{i}": i for i in range(100)}
    site.feed(dict.fromkeys(wide, i % 7) | {"label": i % 150} for i in range(300))
    with site.served() as http:
        refusal = http.post("/predict?explain=true", json=[wide] * 34)
        assert (refusal.status_code, "limit is 500,000" in refusal.json()["error"]) == (413, True)
        assert http.post("/predict", json=[wide] * 34).status_code == 200
        assert http.post("/predict?explain=true", json=wide).status_code == 200


@pytest.mark.parametrize("kind", kinds())
def test_the_example_gives_evidence_with_every_model(kind):
    def event(i):
        if kind in ("naive", "calibrated", "ensemble", "tan", "ban", "gbn"):
            return {
                "new": i % 2 == 0,
                "user": {"plan": "AB"[i % 2]},
                "note": f"some w{i % 2} here",
                "n": i % 2 + i % 3,
            }
        return {"new": i % 2 == 0, "size": i % 2} if kind == "categorical" else {"ab"[i % 2]: 1 + i % 3, "c": 1}

    site = Site(kinds()[kind]())
    site.feed(event(i) | {"label": i % 2} for i in range(200))
    with site.served() as http:
        status = http.get("/status?class=1").json()
        why = http.post("/predict?explain=true", json=status["example"]).json()["explanation"]
    assert status["example"] and why["evidence"] and not why["unused"]
    assert status["portrait"]["tokens"] or status["portrait"]["numbers"]


def test_idle_connections_are_capped_and_timed_out(site, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 10)
    monkeypatch.setattr(connections, "CLIENT_SECONDS", 4)

    def is_open(connection):
        try:
            return bool(connection.recv(1, socket.MSG_DONTWAIT))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    with site.served() as http, contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", http.base_url.port))) for _ in range(60)]
        idle[-1].sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        idle[-2].sendall(b"GET /hea")
        assert "idle ones are closed" in "".join(http.get("/status").json()["warnings"])
        assert 0 < sum(map(is_open, idle)) < 10
        wait_until(lambda: not any(map(is_open, idle)), 20)
