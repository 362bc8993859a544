"""The routes over real connections, and the command as a process."""

import concurrent.futures
import contextlib
import itertools
import signal
import socket
import threading

import httpx
import pytest

import streamnb
from streamnb.consumers.service.journal import Journal
from streamnb.consumers.web import learning
from streamnb.consumers.web.access import TOKEN_VARIABLE
from streamnb.consumers.web.connections import MAX_HEAD_BYTES
from tests.service.server import tickets
from tests.streams import assert_same, probes, stream, taught
from tests.web.site import Site
from tools.processes import Process, wait_until

WRITES = {"/events": {"id": 1, "label": "a"}, "/labels": {"event_id": 1, "label": "a"}}


@pytest.mark.parametrize("token", [None, "secret"])
def test_the_guards_cover_the_routes_that_write(serve, monkeypatch, token):
    monkeypatch.setenv(TOKEN_VARIABLE, token or "")
    server, login = serve(), {"Authorization": f"Bearer {token}"} if token else {}
    with server.served() as http:
        own = str(http.base_url).rstrip("/")
        refusals = [
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "same-site"}, 403),
            ({"Content-Type": "text/plain"}, 415),
            ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
            ({"Authorization": "Bearer wrong"}, 401) if token else ({"Host": "other.example"}, 403),
        ]
        for (path, body), (headers, status) in itertools.product(WRITES.items(), refusals):
            assert http.post(path, json=body, headers=login | headers).status_code == status, headers
        for path in ("/review", "/openapi.json"):
            assert http.get(path, headers=refusals[-1][0]).status_code == refusals[-1][1]
        assert http.post("/events", json={"text": "x" * 2**20}, headers=login).status_code == 413
        assert (server.counts, server.status()["waiting_labels"]) == ({}, 0)
        headers = login | {"Origin": own, "Content-Type": "Application/JSON; charset=utf-8"}
        assert [http.post(path, json=body, headers=headers).status_code for path, body in WRITES.items()] == [
            200
        ] * 2


def test_headers_without_end_are_refused(serve):
    with serve().served() as http, socket.create_connection(("127.0.0.1", http.base_url.port), 10) as client:
        client.sendall(b"POST /events HTTP/1.1\r\nHost: localhost\r\nPadding: ".ljust(MAX_HEAD_BYTES + 1, b"x"))
        assert client.recv(100).startswith(b"HTTP/1.1 400")
        assert http.post("/events", json={"text": "x " * MAX_HEAD_BYTES}).status_code == 200


def test_a_server_that_only_reads_has_no_route_that_writes():
    with Site().served() as http:
        assert [http.post(path, json=body).status_code for path, body in WRITES.items()] == [404, 404]
        assert {*WRITES, "/review"}.isdisjoint(http.get("/openapi.json").json()["paths"])


def test_figures_and_predictions_follow_at_once(serve):
    with serve().served() as http:
        http.post("/events", json=[*tickets(9), {"id": 1, "text": "refund"}, {"id": 2}])
        http.post("/labels", json={"event_id": 1, "label": "billing"})
        assert http.post("/predict", json={"text": "crash", "label": "x"}).json()["prediction"] == "bug"
        assert 'streamnb_late_labels_total{outcome="joined"} 1.0' in http.get("/metrics").text
        status = http.get("/status").json()
        assert (status["events"], status["learned"], status["waiting_events"]) == (11, 10, 1)


def test_requests_share_a_sync_and_overload_is_refused_at_once(serve, monkeypatch):
    server, commits, commit = serve(), [], Journal.commit
    monkeypatch.setattr(Journal, "commit", lambda journal: commits.append(commit(journal)))
    monkeypatch.setattr(learning, "MAX_WAITING", 5)
    monkeypatch.setattr(learning, "_MAX_WAIT_SECONDS", 60)
    with server.served() as http, concurrent.futures.ThreadPoolExecutor(20) as pool:
        with server.service.lock:  # as a slow disk would
            sent = [pool.submit(http.post, "/events", json={"id": i, "label": "a"}) for i in range(20)]
            wait_until(lambda: sum(request.done() for request in sent) >= 10)
            assert http.get("/healthz").status_code == 200
        replies = [request.result() for request in sent]
    assert all(reply.status_code == 200 or reply.headers["Retry-After"] == "1" for reply in replies)
    taken = sum(reply.status_code == 200 for reply in replies)
    assert server.counts == {"a": taken} and len(commits) < taken <= 10


def test_kill_9_under_load_loses_nothing_that_was_acknowledged(tmp_path, cli):
    samples, acknowledged = list(enumerate(stream(streamnb.NaiveBayes, 120))), []

    def send(server, share):
        with contextlib.suppress(httpx.TransportError):
            for i, (x, y) in share:
                server.client.post("/events", json=x | {"id": i}).raise_for_status()
                server.client.post("/labels", json={"event_id": i, "label": y}).raise_for_status()
                acknowledged.append(i)

    def run(server, kill_after):
        server.until(lambda status: status["ready"])
        clients = [threading.Thread(target=send, args=(server, samples[i::4])) for i in range(4)]
        for client in clients:
            client.start()
        wait_until(lambda: len(acknowledged) >= kill_after, pause=0.001)
        server.kill()
        for client in clients:
            client.join()
        cli("export", "--state-dir", "state", "--save", "m")
        return streamnb.load(tmp_path / "m")

    command = "serve", "--learn", "--state-dir", "state", "--checkpoint-interval", "100ms", "--keep", "0s"
    with Process(tmp_path, *command, "--model", "naive", "--id-field", "id", http=True) as server:
        assert sum(run(server, 50).class_counts.values()) - len(acknowledged) in range(5)
    with Process(tmp_path, *command, http=True) as server:
        exported = run(server, len(acknowledged) + 120)  # each client sends everything again
    assert_same(exported, taught(streamnb.NaiveBayes(), dict(samples).values()), probes(streamnb.NaiveBayes))


def test_a_replica_follows_and_a_stop_is_clean(tmp_path):
    with (
        Process(
            tmp_path, "serve", "--learn", "--state-dir", "s", "--checkpoint-interval", "100ms", http=True
        ) as server,
        Process(tmp_path, "serve", "--state-dir", "s", http=True, env={"STREAMNB_LABEL_WAIT": "1d"}) as replica,
    ):
        server.until(lambda status: status["ready"])
        server.client.post("/events", json=tickets(9)).raise_for_status()
        replica.until(lambda status: status["model"]["classes"] == 3)
        assert replica.client.post("/events", json={}).status_code == 404
        server.send_signal(signal.SIGTERM)
        server.ends_with(0)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("--learn", "--learn needs --state-dir"),
        ("--learn m.snb", "give it as --load"),
        ("--learn --state-topic t", "--state-topic is for Kafka"),
        ("--learn --state-dir s --default-label ok", "--label-wait"),
        ("--state-dir s --label-wait 1d", "--label-wait needs --learn"),
        ("--state-dir s --model naive", "--model needs --learn"),
    ],
)
def test_options_that_do_not_fit_are_refused(cli, arguments, text):
    assert text in cli("serve", "--http", "0", *arguments.split(), status=2).stderr
