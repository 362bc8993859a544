"""The routes and the keys of every output, from a real run on a broker."""

import contextlib
import json
import re
import socket
import subprocess
import sys
import threading

import httpx

import streamnb
from streamnb.consumers import Consumer
from tests.upgrades.surface import key_paths
from tools.processes import wait_until

EVENTS = [{"n": i, "amount": i % 7, "note": "free lunch now", "label": "pq"[i % 2]} for i in range(20)]
PAGES = ["/", "/page.js", "/page.css", "/healthz", "/readyz", "/status", "/metrics"]


def _printed(*arguments):
    command = [sys.executable, "-m", "streamnb.consumers", *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def file_outputs(folder):
    rows, row, model = folder / "rows.jsonl", folder / "row.jsonl", folder / "model.snb"
    rows.write_text("\n".join(map(json.dumps, EVENTS)))
    row.write_text(json.dumps(EVENTS[0]))
    printed = {
        "learn": _printed("learn", rows, "--json", "--save", model),
        "predict": _printed("predict", model, row, "--explain", "--id-field", "n"),
        "inspect": _printed("inspect", model, "--json"),
    }
    return {name: sorted(key_paths(value)) for name, value in printed.items()}


def daemon_outputs(job):
    job.send([*EVENTS, b"not json"])
    with contextlib.closing(socket.create_server(("127.0.0.1", 0))) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = job.options | {"dead_letter_topic": job.dead, "id_field": "n", "http": address}
    consumer, reports = Consumer(streamnb.NaiveBayes(), **options), []
    thread = threading.Thread(target=lambda: reports.append(consumer.run()))
    thread.start()
    try:
        wait_until(lambda: any(point["learned"] == len(EVENTS) for point in consumer.status()["history"]))
        with httpx.Client(base_url=f"http://{address}", trust_env=False) as web:
            pages = {path: web.get(path) for path in PAGES}
            pages["/predict"] = web.post("/predict?explain=true", json=EVENTS[0])
    finally:
        consumer.stop()
        thread.join()
    found = {
        "routes": {f"{p.request.method} {path} {p.status_code} {_media(p)}" for path, p in pages.items()},
        "metrics": set(re.findall(r"^streamnb_\S+", pages["/metrics"].text, re.MULTILINE)),
        "report": key_paths(reports),
        "prediction record": key_paths([json.loads(message.value()) for message in job.read(job.output)]),
        "dead letter headers": {name for message in job.read(job.dead) for name, _ in message.headers()},
    }
    found |= {path: key_paths(page.json()) for path, page in pages.items() if _media(page) == "application/json"}
    return {name: sorted(items) for name, items in found.items()}


def _media(response):
    return response.headers["content-type"].partition(";")[0]
