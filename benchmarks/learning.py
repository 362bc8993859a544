"""`serve --learn`: its speed beside a sidecar, and what its review queue saves in labels."""

import contextlib
import itertools
import json
import random
import re
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tools.ports import free_port
from tools.processes import Process, wait_until

from .data import load
from .measure import table

ROUNDS = 5
# The clients, the events in a request, and those in a round.
LOADS = {"One client": (1, 1, 600), "16 clients": (16, 1, 1600), "One client, lists of 100": (1, 100, 8000)}
POOL, STEP, TARGET = 10_000, 100, 0.8


@contextlib.contextmanager
def started(*options):
    with tempfile.TemporaryDirectory() as name:
        command = "serve", "--learn", "--state-dir", "state", "--id-field", "id", *options
        with Process(Path(name), *command, http=True, echo=False) as server:
            server.until(lambda status: status["ready"])
            server.client.timeout = 60
            yield server


def post(path, items):
    body = json.dumps(items if len(items) > 1 else items[0]).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def seconds_for(port, scripts):
    """Each client sends its next request once it has a reply. Bare sockets leave the server the CPU."""
    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for script in map(iter, scripts):
            client = socket.create_connection(("127.0.0.1", port))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(client, selectors.EVENT_READ, (script, bytearray()))
            client.sendall(next(script))
        while selector.get_map():
            for (client, _, _, (script, reply)), _ in selector.select():
                reply += (received := client.recv(1 << 20))
                head, found, body = reply.partition(b"\r\n\r\n")
                assert received and (not found or head.startswith(b"HTTP/1.1 200")), reply
                if found and len(body) == int(re.search(rb"content-length: (\d+)", head)[1]):
                    reply.clear()
                    if request := next(script, None):
                        client.sendall(request)
                    else:
                        selector.unregister(client)
                        client.close()
        return time.perf_counter() - began


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def speeds(ports, samples):
    numbered = enumerate(itertools.cycle(samples))

    def script(size, count):
        for _ in range(count):
            some = list(itertools.islice(numbered, size))
            yield post("/events", [x | {"id": i} for i, (x, _) in some])
            yield post("/labels", [{"event_id": i, "label": y} for i, (_, y) in some])

    for name, (clients, size, events) in LOADS.items():
        rates = []
        for _ in range(ROUNDS):
            scripts = [list(script(size, events // size // clients)) for _ in range(clients)]
            rates.append([events / seconds_for(port, scripts) for port in ports])
        ours, theirs = map(statistics.median, zip(*rates, strict=True))
        yield name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}×"


def labels_needed(samples, by_queue):
    """The pool is posted to an empty model, and labelled ten at a time. The other samples are the test."""
    pool, test = samples[:POOL], samples[POOL:]
    order = iter(random.Random(0).sample(range(POOL), POOL))
    with started("--top", "1") as server:

        def send(path, items):
            lists = (items[i : i + 1000] for i in range(0, len(items), 1000))
            return [
                reply for some in lists for reply in server.client.post(path, json=some).raise_for_status().json()
            ]

        send("/events", [x | {"id": i} for i, (x, _) in enumerate(pool)])
        for labels in range(10, POOL + 1, 10):
            listed = server.client.get("/review?limit=10").json() if by_queue else []
            ids = [item["event_id"] for item in listed] or itertools.islice(order, 10)
            send("/labels", [{"event_id": i, "label": pool[i][1]} for i in ids])
            if labels % STEP == 0:
                answers = send("/predict", [x for x, _ in test])
                if statistics.mean(a["prediction"] == y for a, (_, y) in zip(answers, test, strict=True)) >= TARGET:
                    return f"{labels:,}"
    return "never"


def speed(samples):
    port = free_port()
    with (
        started() as ours,
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-m", "benchmarks.sidecar", f"{folder}/events.sqlite", str(port)]
        ) as peer,
    ):
        try:
            wait_until(lambda: listens(port))
            table(
                "Shuttle over HTTP: events answered and labelled a second",
                ["Load", "serve --learn", "Sidecar", "Speed-up"],
                speeds([ours.client.base_url.port, port], samples),
            )
        finally:
            peer.terminate()


def run(options):
    speed(load("Shuttle", None))
    if samples := load("banking77", options.data):
        rows = ([name, labels_needed(samples, name == "/review")] for name in ("/review", "At random"))
        table(f"Labels to reach {TARGET:.0%} on banking77", ["Order", "Labels"], rows)
