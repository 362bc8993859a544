"""A model that learns in this process, with its HTTP server."""

import contextlib
import json

import httpx

import streamnb
from streamnb._hosting import ServedModel
from streamnb.consumers.backtest.backtest import Backtest
from streamnb.consumers.backtest.options import BacktestOptions
from streamnb.consumers.decisions.decider import Decider
from streamnb.consumers.decisions.options import DecisionOptions
from streamnb.consumers.events.options import FormatOptions
from streamnb.consumers.events.reader import topic_reader
from streamnb.consumers.events.reserved_fields import ReservedFields
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.records import Record
from streamnb.consumers.web.serving import serving
from tools.ports import free_port

FIELDS = ReservedFields(id_field="id")
MARKUP = "<img src=x onerror=alert(1)>"


class Site:
    def __init__(self, model=None, **decisions):
        self.model = model or streamnb.NaiveBayes()
        self._served, decider = ServedModel(self.model), Decider(DecisionOptions(**decisions))
        self.monitor = Monitor(self._served, FIELDS, decider=decider)
        self.monitor.note_restored()
        reader = topic_reader(FIELDS, FormatOptions())
        self._run = Backtest(self._served, reader, decider.if_needed(), BacktestOptions())

    def feed(self, values):
        first = self.monitor.events
        records = [Record(first + i, None, json.dumps(value).encode(), 0) for i, value in enumerate(values)]
        self.monitor.add(self._run.learn(records))
        self.monitor.note_broker(0, None)
        return self

    @contextlib.contextmanager
    def served(self, without_token=False):
        port = free_port()
        with (
            serving(self.monitor, self._served, FIELDS, str(port), without_token),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False, timeout=30) as http,
        ):
            yield http


def marked_up():
    events = [{MARKUP: i % 2 == 0, "text": f"w{i % 2} common", "label": [MARKUP, "ok"][i % 2]} for i in range(1000)]
    return Site().feed([*events, MARKUP])


def assert_only_reads(http):
    paths = http.get("/openapi.json").json()["paths"]
    assert [path for path, methods in paths.items() if set(methods) != {"get"}] == ["/predict"]
    replies = http.post("/events", json={}), http.post("/labels", json={}), http.delete("/tenants/a")
    assert [reply.status_code for reply in replies] == [404] * 3
