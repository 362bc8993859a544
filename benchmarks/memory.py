"""Whether memory stays bounded under floods of ids and of waiting events, and what forgetting costs."""

import itertools
import re
import time
import tracemalloc

from river import naive_bayes

import streamnb

from . import data
from .growth import allocated, taught
from .learning import post, seconds_for, started
from .measure import learn_only, race, table


def forgetting_rows():
    streams = {
        streamnb.GaussianNB: data.load("Shuttle", None),
        streamnb.MultinomialNB: data.word_counts(50_000, 50_000),
    }
    for kind, samples in streams.items():
        plain, *forgetting = race(
            *(lambda h=h, k=kind, s=samples: learn_only(k(half_life=h), s) for h in (None, 20, 5000)), rounds=9
        )
        yield f"`{kind.__name__}`", *(f"{seconds / plain:.2f}×" for seconds in forgetting)


def token_rows(tokens=200_000):
    for name, kind in [("streamnb", streamnb.MultinomialNB), ("river", naive_bayes.MultinomialNB)]:
        samples = (({token: 1}, y) for i in range(tokens) for token in [f"token{i}"] for y in (0, 1))
        yield name, f"{allocated(lambda kind=kind, samples=samples: taught(kind(), samples))[0] / tokens:.0f}"


def flood_rows():
    samples = (({"session": f"s{i}", "plan": "abc"[i % 3]}, i % 2) for i in itertools.count())
    model = streamnb.NaiveBayes()
    tracemalloc.start()
    for millions in range(2, 7, 2):
        tracemalloc.reset_peak()
        taught(model, itertools.islice(samples, 2_000_000))
        yield f"{millions} million", *(f"{size / 1e6:.0f}" for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()


def waiting_rows(samples):
    with started() as server:
        port, lists = server.client.base_url.port, []
        for start in range(0, 1_000_000, 1000):
            first = start % (len(samples) - 1000)
            events = [x | {"id": start + i} for i, (x, _) in enumerate(samples[first : first + 1000])]
            if not start:
                server.client.post("/events", json=[x | {"label": y} for x, y in samples[:1000]])
            lists.append(post("/events", events))
            if len(lists) == 250:
                rate, lists = 250_000 / seconds_for(port, [lists]), []
                began = time.perf_counter()
                server.client.get("/review").raise_for_status()
                review = 1000 * (time.perf_counter() - began)
                resident = re.search(r"^process_resident_memory_bytes (.*)", server.get("/metrics").text, re.M)[1]
                yield f"{start + 1000:,}", f"{float(resident) / 2**20:.0f}", f"{rate:,.0f}", f"{review:.0f}"


def run(options):
    table("Cost of an update with forgetting", ["Model", "`half_life=20`", "`half_life=5000`"], forgetting_rows())
    table("Memory, two classes", ["`MultinomialNB`", "Bytes a token"], token_rows())
    table("A new id in every event", ["Events", "MB", "Peak MB"], flood_rows())
    header = ["Waiting events", "Resident MiB", "Events a second", "/review, ms"]
    table("Events that get no label, in lists of 1,000", header, waiting_rows(data.load("Shuttle", None)))
