"""Timing and printing that the benchmarks share."""

import gc
import re
import time
from concurrent.futures import ProcessPoolExecutor

# The Markdown of each table that has been printed, by its title.
TABLES = {}
# In docs/benchmarks.md a table follows a paragraph that begins with its title in bold.
_PLACE = re.compile(r"^(\*\*(.+?)\.\*\*.*\n(?:.+\n)*\n)((?:\|.*\n)+)", re.MULTILINE)


def cpu_seconds(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def race(*makers, rounds=5):
    """Each maker sets up a fresh piece of work. They take turns, and each keeps its best time.

    On a shared machine noise only ever adds time, so the least is the steadiest estimate.
    """
    times = [[cpu_seconds(make()) for make in makers] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def on_all_cores(work, cases):
    """The results of `work(*case)`, in order. Only for work that is not timed."""
    with ProcessPoolExecutor() as pool:
        return [result.result() for result in [pool.submit(work, *case) for case in cases]]


def predict_then_learn(model, samples):
    def work():
        for x, y in samples:
            model.predict_one(x)
            model.learn_one(x, y)

    return work


def learn_only(model, samples):
    def work():
        for x, y in samples:
            model.learn_one(x, y)

    return work


def table(title, header, rows):
    """Print a Markdown table, each row as soon as it is measured."""
    lines = [f"| {' | '.join(header)} |", f"|{' --- |' * len(header)}"]
    print(f"\n## {title}\n", *lines, sep="\n", flush=True)
    for row in rows:
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], flush=True)
    TABLES[title] = "\n".join(lines) + "\n"


def rewrite(page):
    """Replace the page's tables by those printed so far. Returns the titles that the page has."""
    text = page.read_text("utf-8")
    page.write_text(_PLACE.sub(lambda place: place[1] + TABLES.get(place[2], place[3]), text), "utf-8")
    return {place[2] for place in _PLACE.finditer(text)}
