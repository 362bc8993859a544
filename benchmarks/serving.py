"""The latency of /predict on a kept-alive connection, beside river's model behind the same web stack."""

import http.client
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from river import datasets, naive_bayes

import streamnb
from tools.ports import free_port
from tools.processes import Process, wait_until

from .measure import table

ROUNDS, REQUESTS = 10, 100


def samples():
    return list(itertools.islice(datasets.Shuttle(), 5000))


def serve_river(port):
    """Predicting on the event loop is the quickest ordinary way for a model that nothing else uses."""
    import uvicorn
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    model = naive_bayes.GaussianNB()
    for x, y in samples():
        model.learn_one(x, y)

    def answer(event):
        probabilities = model.predict_proba_one(event)
        return {"prediction": max(probabilities, key=probabilities.get), "probabilities": probabilities}

    async def predict(request):
        body = await request.json()
        return JSONResponse(list(map(answer, body)) if isinstance(body, list) else answer(body))

    uvicorn.run(Starlette(routes=[Route("/predict", predict, methods=["POST"])]), port=port, log_level="error")


def milliseconds(port, body, count):
    """Of each request; none while the server is not ready."""
    connection, times = http.client.HTTPConnection("127.0.0.1", port), []
    try:
        for _ in range(count):
            started = time.perf_counter()
            connection.request("POST", "/predict", body)
            response = connection.getresponse()
            response.read()
            if response.status != 200:
                return []
            times.append(1000 * (time.perf_counter() - started))
    except ConnectionRefusedError:
        return []
    finally:
        connection.close()
    return times


def rows(ports):
    events = [x for x, _ in samples()]
    for port in ports:
        wait_until(lambda port=port: milliseconds(port, b"{}", 1))
    for name, content in [("One event", events[0]), ("A list of 100", events[:100])]:
        body = json.dumps(content).encode()
        rounds = [[milliseconds(port, body, REQUESTS) for port in ports] for _ in range(ROUNDS)]
        ours, theirs = (list(itertools.chain(*column)) for column in zip(*rounds, strict=True))
        cells = [f"{statistics.median(t):.2f} ({statistics.quantiles(t, n=100)[-1]:.1f})" for t in (ours, theirs)]
        yield name, *cells, f"{statistics.median(theirs) / statistics.median(ours):.1f}×"


def run(options):
    model, peer_port = streamnb.CalibratedNB(), free_port()
    for x, y in samples():
        model.learn_one(x, y)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "model.snb")
        with (
            Process(folder, "serve", "model.snb", http=True, echo=False) as ours,
            subprocess.Popen([sys.executable, "-m", __name__, str(peer_port)]) as peer,
        ):
            try:
                table(
                    "/predict on Shuttle: median ms (99th percentile)",
                    ["Request", "streamnb serve", "river's GaussianNB behind Starlette", "Speed-up"],
                    rows([ours.client.base_url.port, peer_port]),
                )
            finally:
                peer.terminate()


if __name__ == "__main__":
    serve_river(int(sys.argv[1]))
