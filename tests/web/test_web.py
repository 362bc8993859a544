"""The HTTP routes on a real socket, and the page in a real browser."""

import contextlib
import json
import os
import shutil
import signal

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

import streamnb
from streamnb._hosting import ServedModel
from streamnb.consumers.events.options import FormatOptions
from streamnb.consumers.events.reader import topic_reader
from streamnb.consumers.events.reserved_fields import ReservedFields
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.pipeline.offline import OfflineOptions, OfflineRun
from streamnb.consumers.pipeline.step import Step
from streamnb.consumers.records import Batch, Partition
from streamnb.consumers.web.serving import serving
from tests.conftest import unavailable
from tools.broker import free_port
from tools.processes import Process

FIELDS = ReservedFields(id_field="id")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def monitor():
    monitor = Monitor(ServedModel(streamnb.NaiveBayes()), FIELDS)
    run = OfflineRun(Step(monitor._served, topic_reader(FIELDS, FormatOptions())), OfflineOptions())
    monitor.restored = True
    events = [{MARKUP: i % 2 == 0, "text": f"w{i % 2} common", "label": [MARKUP, "ok"][i % 2]} for i in range(1000)]
    values = [json.dumps(value).encode() for value in [*events, MARKUP]]
    monitor.add(run.learn(Batch(Partition("t", 0), [(i, None, v, 0, None) for i, v in enumerate(values)], 1001)))
    monitor.mark()
    return monitor


@contextlib.contextmanager
def served(monitor):
    port = free_port()
    with (
        serving(monitor, monitor._served, FIELDS, str(port), False),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):
        yield http


@pytest.fixture
def http(monitor):
    with served(monitor) as client:
        yield client


def test_predict_one_many_and_explained(http, monitor):
    expected = monitor._served.model.predict_proba_one({"text": "w1 new"})
    one = http.post("/predict", json={"text": "w1 new", "id": 7, "label": "new"}).json()
    assert one == {"prediction": "ok", "probabilities": expected, "event_id": 7}
    many = http.post("/predict?explain=true", json=[{"text": "w1 common"}, {"text": "w0"}]).json()
    assert [answer["prediction"] for answer in many] == ["ok", MARKUP]
    assert list(many[0]["explanation"]["tokens"]["text"]) == ["w1", "common"]
    assert monitor._served.model.classes_ == [MARKUP, "ok"]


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


def test_probes_status_and_metrics(http, monitor):
    assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    monitor.health.ready = True
    assert http.get("/readyz").status_code == 200
    text = http.get("/metrics").text
    samples = {
        (s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples
    }
    assert samples["streamnb_events_total",] == 1001
    assert samples["streamnb_rejected_total", "not_an_object"] == 1
    assert samples["streamnb_recent_accuracy",] == http.get("/status").json()["recent"]["accuracy"] == 998 / 999
    assert MARKUP not in text


def test_with_a_token_only_the_probes_are_open(monitor, monkeypatch):
    monkeypatch.setenv("STREAMNB_HTTP_TOKEN", "sesame")
    with served(monitor) as http:
        assert http.get("/healthz").status_code == 200
        for method, path in [("POST", "/predict"), *(("GET", p) for p in ("/", "/page.js", "/status", "/metrics"))]:
            attempts = [
                {},
                {"auth": ("", "wrong")},
                {"auth": ("", "sesame")},
                {"headers": {"Authorization": "Bearer sesame"}},
            ]
            assert [http.request(method, path, json={}, **a).status_code for a in attempts] == [401, 401, 200, 200]


@pytest.fixture
def page():
    chromium = (
        os.environ.get("STREAMNB_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if not chromium:
        unavailable("the page tests need Chromium on the PATH or in STREAMNB_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()
        expect.set_options(timeout=30_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "request", lambda request: request.url.startswith("http://127.0.0.1:") or errors.append(request.url)
        )
        yield page
        assert not errors


def test_the_page_shows_users_text_as_text(http, page):
    page.goto(str(http.base_url))
    for part in ("#confusion", "#features", "#rejects", "#warnings"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    for event, shown in [('{"text": "w0 common"}', f"{MARKUP} at"), ("{oops", "not JSON")]:
        page.fill("#event", event)
        page.click("button")
        expect(page.locator("#answer")).to_contain_text(shown)
    assert page.locator("img").count() == 0


def test_the_demos_page_is_live(page, tmp_path):
    with Process(tmp_path, "demo", http=True) as demo:
        demo.until(lambda status: status["events"] > 100)
        page.goto(demo.url)
        expect(page.locator("#accuracy polyline")).to_have_count(3)
        expect(page.locator("#throughput polyline")).to_have_count(2)
        events = page.locator("#figures dd").nth(2)
        expect(events).not_to_have_text(events.inner_text())
        page.click("button")
        expect(page.locator("#answer")).to_contain_text("log odds")
        demo.send_signal(signal.SIGINT)
        assert "accuracy" in demo.ends_with(0)
        expect(page.locator("#state")).to_have_text("no connection")
