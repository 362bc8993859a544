"""A history through faults, corrections, backups and restores: it ends as that of a run with none."""

import json
import random

import pytest

import streamnb
from streamnb._hosting import as_one_model, as_pipeline, empty_like
from streamnb.consumers import Consumer
from streamnb.consumers.daemon.joining_shard import JoiningShard
from streamnb.consumers.errors import UsageError
from tests.engine.disk import Disk
from tests.engine.test_backtests import write
from tests.engine.test_history import chances, lines
from tests.simulation import traffic
from tests.simulation.deployment import LATE, WORKERS, Deployment
from tests.simulation.test_operations import OperatedWorld
from tests.simulation.world import run_schedules

pytestmark = pytest.mark.usefixtures("no_logs")


def with_history(kind=streamnb.CalibratedNB, fields=("card", "shop"), **settings):
    return as_one_model(streamnb.History(fields, time=None, spans=["10s", "2m"], **settings) | kind())


class HistoryWorld(OperatedWorld):
    """The traffic's categories are its entities. Records come at any pace, so only the end is certain."""

    def _deployment(self):
        model, options = with_history(streamnb.NaiveBayes, ["c"]), super()._deployment()[1]
        model.clone = lambda: empty_like(model)
        return model, options

    def _skip(self):
        pass

    _rename = _grow = _skip

    def _restore(self):
        if self.late:  # or it might move to workers
            super()._restore()

    def check(self):
        expected, found = streamnb.History(["c"], time="at", spans=["10s", "2m"]), self.exported()
        for record in self.records:
            if record.topic == "events" and isinstance(record.value, dict) and record.value:
                expected.learn_one({"c": record.value["c"], "x": record.value["x"], "at": record.seconds})
        samples = list(traffic.samples(self.records, self.options.get("default_label")))
        for x, y, seconds in samples:
            expected.learn_label(x | {"at": seconds}, y)
        assert sum(found.class_counts.values()) == pytest.approx(len(samples))
        history = as_pipeline(found)[0]
        history.time = "at"
        for entity in "abc":
            probe = {"c": entity, "x": 1.5, "at": self.records[-1].seconds}
            ours, theirs = (sums_in(each.transform_one(probe)) for each in (history, expected))
            assert ours == pytest.approx(theirs, rel=1e-3, abs=2e-6), "the history is not that of an offline pass"


def sums_in(fields):
    """Which of two labels of the same second is the last depends on when each came."""
    return {name: value for name, value in fields.items() if name.endswith(("_10s", "_2m"))}


@pytest.mark.parametrize("late", [False, True])
def test_seeded_schedules(late, folder):
    struck = run_schedules(HistoryWorld, range(60), folder, workers=False, late=late)
    assert all(struck[fault] for fault in ["kill at fsync", *["restore", "lost store", "damaged store"] * late])


def test_an_event_that_a_rebuilding_counts_again_is_caught(folder, monkeypatch):
    def count_again(live, has_time):
        history = live.engine.preparer.history
        past = history.take_entities({"c": "a"})
        past.time = traffic.START
        history.learn(past, {}, None)
        rebuild(live, has_time)

    rebuild = JoiningShard._rebuild
    monkeypatch.setattr(JoiningShard, "_rebuild", count_again)
    with pytest.raises(AssertionError, match="not that of an offline pass"):
        run_schedules(HistoryWorld, range(60), folder, workers=False, late=True)


def payments(size):
    rng = random.Random(0)
    for number in range(size):
        x = {"card": rng.randrange(5), "shop": rng.choice("pq"), "amount": round(rng.uniform(1, 99), 2)}
        yield number, x, "fraud" if rng.random() < (0.7 if x["card"] == 0 else 0.05) else "ok"


def backtest(cli, tmp_path, rows, *options):
    file = write(tmp_path / "rows.jsonl", [x | {"label": y, "at": traffic.START + n} for n, x, y in rows])
    history = "--time-field=at", "--history=card", "--history=shop", "--history-spans=10s,2m"
    cli("learn", file, *history, "--answers=answers", *options)
    return chances(lines((tmp_path / "answers").read_text()))


@pytest.mark.parametrize("default", [None, "ok"])
@pytest.mark.parametrize("late", [False, True])
def test_a_daemon_that_is_killed_again_and_again_answers_as_a_backtest(cli, tmp_path, folder, late, default):
    rows, options = list(payments(150)), LATE | {"default_label": default} if late else {}
    site, disk = Deployment(folder, partitions=3, checkpoint_interval=0.05, **options), Disk()
    for number, x, y in rows:
        site.send("events", number, x if late else x | {"label": y})
        if late:
            site.send("labels", number, {"label": y}, number + 7)
    for turns in range(2, 12):
        process = site.start(with_history(), disk)
        process._tick = 0.02
        for _ in range(turns):
            process.turn()
        process.kill()
        process.release_files()
    site.start(None, disk, until_end=True).run()  # the state remembers its history
    flags = ["--label-delay=7s", f"--label-wait={traffic.WAIT}s", *["--default-label=ok"] * bool(default)]
    expected = backtest(cli, tmp_path, rows, *flags * late)
    given = [(int(record[1]), json.loads(record[2])) for _, record in site.cluster.records("predictions")]
    assert {number for number, _ in given} == set(range(150))
    for number, answer in given:
        assert answer["probabilities"] == pytest.approx(expected[number])


def test_an_event_that_is_sent_twice_is_no_other_event(folder):
    site = Deployment(folder, **LATE)
    for seconds in (0, 1):
        site.send("events", 0, {"card": 1, "amount": 5}, seconds)
    site.send("labels", 0, {"label": "ok"}, 2)
    assert site.run(with_history())["learned"] == 2


def test_the_status_says_how_many_entities_are_held_and_gone(folder):
    site = Deployment(folder)
    site.send_labelled((n, {"card": n}, "ok") for n in range(10))
    process = site.start(with_history(max_entities=4), until_end=True)
    process.run()
    assert process.daemon.monitor.status()["model"].items() >= {("entities", 4), ("evicted_entities", 6)}


def test_workers_and_a_changed_history_are_refused(folder):
    site = Deployment(folder)
    site.send_labelled(payments(5))
    site.run(with_history())
    with pytest.raises(UsageError, match="the history is"):
        site.run(with_history(fields=["card"]))
    with pytest.raises(UsageError, match="crosses the partitions"):
        Consumer(bootstrap_servers="memory", topic="events", history=["card"], **WORKERS)
