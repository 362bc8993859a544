"""The server keeps to /openapi.json, under seeded requests that schemathesis draws from it."""

import subprocess
import sys

import pytest

import streamnb
from streamnb.consumers.web.access import TOKEN_VARIABLE, Access
from streamnb.consumers.web.app import build_app
from streamnb.consumers.web.openapi import description
from streamnb.consumers.web.predictor import Predictor
from tests.service.server import tickets

# Whether the model can use an event or a label is more than a schema can say.
CONFIG = """
[checks.positive_data_acceptance]
expected-statuses = [200, 409, 422]
"""


@pytest.mark.parametrize("tenant", [None, pytest.param("customer", marks=pytest.mark.slow)])
def test_the_server_keeps_to_its_description(serve, tmp_path, monkeypatch, tenant):
    monkeypatch.setenv(TOKEN_VARIABLE, "secret")
    server = serve(streamnb.CalibratedNB(tenant=tenant), threshold=0.5, reasons=2)
    events = [*tickets(30), *({"id": i, "text": "refund"} for i in range(30))]
    server.events([event | {"customer": "0"} for event in events])
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    options = "--seed 1 --max-examples 10 --checks all --phases coverage,fuzzing --generation-database none"
    with server.served() as http:
        command = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{http.base_url}/openapi.json",
            *options.split(),
        ]
        done = subprocess.run(
            [*command, "--header", "Authorization: Bearer secret"], cwd=tmp_path, capture_output=True, text=True
        )
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
    assert server.status()["events"] > 60


@pytest.mark.parametrize("learns", [False, True])
def test_every_route_is_described(serve, learns):
    service = serve(streamnb.CalibratedNB(tenant="customer")).service
    predictor = Predictor(service.served, None, service.monitor.decider)
    app = build_app(service.monitor, predictor, Access(None, False), service if learns else None)
    served = {(route.path_format, method.lower()) for route in app.routes for method in route.methods - {"HEAD"}}
    described = {
        (path, method)
        for path, methods in description(learns, False, service.served.model.tenant)["paths"].items()
        for method in methods
    }
    assert described == {route for route in served if not route[0].endswith((".js", ".css"))}
