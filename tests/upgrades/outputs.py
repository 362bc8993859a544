"""The routes and the keys of every output, from a real run on a broker."""

import concurrent.futures
import json
import re
import subprocess
import sys

import httpx

from tests.upgrades.surface import key_paths
from tools.ports import free_port
from tools.processes import Process, wait_until

EVENTS = [{"n": i, "amount": i % 7, "note": "free lunch now", "label": "pq"[i % 2]} for i in range(20)]
DECISIONS = {"positive": "p", "threshold": 0.1, "reasons": 2}
PAGES = ["/", "/page.js", "/page.css", "/healthz", "/readyz", "/status", "/metrics"]


def _printed(*arguments):
    command = [sys.executable, "-m", "streamnb.consumers", *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def file_outputs(folder):
    rows, row, model = folder / "rows.jsonl", folder / "row.jsonl", folder / "model.snb"
    rows.write_text("\n".join(map(json.dumps, EVENTS)))
    row.write_text(json.dumps(EVENTS[0]))
    printed = {
        "learn": _printed("learn", rows, "--model=naive", "--json", "--save", model),
        "predict": _printed("predict", model, row, "--explain", "--id-field", "n"),
        "inspect": _printed("inspect", model, "--json"),
        "compare": _printed("compare", rows, "--json", "--positive", "p", "--threshold", 0.1),
        "predict, deciding": _printed("predict", model, row, *(f"--{k}={v}" for k, v in DECISIONS.items())),
    }
    return {name: sorted(key_paths(value)) for name, value in printed.items()}


def daemon_outputs(job):
    job.send([*EVENTS, b"not json"])
    found = _run_outputs(job, dead_letter_topic=job.dead)
    found["dead letter headers"] = {name for message in job.read(job.dead) for name, _ in message.headers()}
    state_dir = job.folder / "deciding"
    found |= {
        f"{name}, deciding": items for name, items in _run_outputs(job, state_dir=state_dir, **DECISIONS).items()
    }
    found["checkpoints"] = set(_printed("checkpoints", "--state-dir", state_dir, "--json")[-1])
    with Process(job.folder, "serve", "--state-dir", state_dir, http=True, echo=False) as replica:
        replica.until(lambda status: status["ready"] and status["history"])
        found |= {f"{name}, of a replica": items for name, items in _web_outputs(replica.client).items()}
    return {name: sorted(items) for name, items in found.items()}


def _run_outputs(job, **options):
    address = f"127.0.0.1:{free_port()}"
    consumer = job.consumer(id_field="n", http=address, **options)
    with concurrent.futures.ThreadPoolExecutor() as threads:
        run = threads.submit(consumer.run)
        try:
            wait_until(lambda: any(point["events"] > len(EVENTS) for point in consumer.status()["history"]))
            with httpx.Client(base_url=f"http://{address}", trust_env=False) as web:
                found = _web_outputs(web)
        finally:
            consumer.stop()
    found["report"] = key_paths(run.result())
    return found | {"prediction record": key_paths([json.loads(m.value()) for m in job.read(job.output)])}


def _web_outputs(web):
    pages = {path: web.get(path) for path in PAGES}
    pages["/predict"] = web.post("/predict?explain=true", json=EVENTS[0])
    return {
        "routes": {f"{p.request.method} {path} {p.status_code} {_media(p)}" for path, p in pages.items()},
        "metrics": set(re.findall(r"^streamnb_\S+", pages["/metrics"].text, re.MULTILINE)),
        **{path: key_paths(page.json()) for path, page in pages.items() if _media(page) == "application/json"},
    }


def _media(response):
    return response.headers["content-type"].partition(";")[0]
