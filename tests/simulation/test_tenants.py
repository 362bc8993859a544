"""Tenants on Kafka. Whatever strikes, one that was forgotten stays so, and the others lose nothing."""

import collections
import itertools

import pytest

import streamnb
from streamnb._hosting import as_one_model, size_of
from streamnb.consumers.errors import UsageError
from tests.events.tables import change
from tests.simulation import traffic
from tests.simulation.deployment import LATE, WORKERS, Deployment
from tests.simulation.test_operations import OperatedWorld
from tests.simulation.traffic import Sent
from tests.simulation.world import run_schedules
from tests.tenants.streams import assert_same_counts, new_model, stream, taught
from tests.tenants.test_hosts_http import ANN, holding

pytestmark = pytest.mark.usefixtures("no_logs")

GONE = "tenant0"
TRACES = [b"secrettenant0", b"wordtenant0"]
FORGET = {"customer": GONE, "streamnb.forget": True}


def of_a_tenant(record):
    """Three tenants use the same ids. The class r becomes each one's private class."""
    if record.value == {} or isinstance(record.value, bytes):
        return record
    tenant = f"tenant{record.key % 3}"
    value = (record.value or {"label": None, "n": 0}) | {"customer": tenant}
    value |= {"n": record.key // 3} if "n" in value else {}
    value |= {"label": f"secret{tenant}"} if value.get("label") == "r" else {}
    return record._replace(value=value | ({"text": f"word{tenant}"} if record.topic == "events" else {}))


def is_gone(record):
    return isinstance(record.value, dict) and record.value.get("customer") == GONE


class TenantWorld(OperatedWorld):
    """One tenant is forgotten in the middle, and may then come back. A worker hears only of its own partition."""

    def __init__(self, seed, folder, **deployment):
        super().__init__(seed, folder, **deployment)
        records, partitions = list(map(of_a_tenant, self.records)), len(self.cluster.topics["events"].logs)
        cut = self.rng.randrange(len(records) - partitions)
        now, keys = records[cut].seconds, range(partitions) if self.workers else [self.rng.randrange(partitions)]
        middle = [Sent(now, "events", key, FORGET) for key in keys]
        self.is_back = self.rng.random() < 0.3
        back = [Sent(now, "events", 900 + keys[0], {"customer": GONE, "x": 1.5, "label": "p"})] * self.is_back
        later = [record for record in records[cut:] if not is_gone(record)]
        self.unsent = collections.deque(records[:cut] + middle + back + later)
        pairs = zip(records, self.records, strict=True)  # the offline pass takes a tombstone for a withdrawal
        self.records = [new if old.value else old for new, old in pairs if not is_gone(new)] + back

    def _deployment(self):
        model, options = super()._deployment()
        options |= {"allow_forget": True, "threshold": 0.4, "reasons": 2} | ({} if self.workers else {"keep": 0})
        return new_model(shared_classes=["p", "q"], half_life=None if self.late else model.half_life), options

    def _skip(self):
        pass

    _rename = _grow = _skip

    def _restore(self):
        if self.late:  # or it might move to workers
            super()._restore()

    def check(self):
        found, samples = self.exported(), traffic.samples(self.records, self.options.get("default_label"))
        expected = taught(samples, self.model.clone())
        if expected.half_life:  # a forgotten tenant's events have moved the clock too
            for model in (found, expected):
                model.learn_one({"customer": "last"}, "own", t=self.cluster.records("events")[-1][1][3] / 1000)
        assert set(found.tenants) == set(expected.tenants), "the tenants are not those of an offline pass"
        assert_same_counts(found, expected)
        saved = [found.to_bytes()]
        if not self.workers:
            saved += [file.read_bytes() for file in self.options["state_dir"].rglob("*") if file.is_file()]
        traces = TRACES + [GONE.encode()] * (not self.is_back)
        assert not [trace for trace in traces for data in saved if trace in data], "a trace is left"
        for _, record in self.cluster.records("predictions"):
            others = [f"secrettenant{number}" for number in range(3) if number != int(record[1]) % 3]
            assert int(record[1]) >= 900 or not any(name in record[2].decode() for name in others)


DEPLOYMENTS = {
    "alone": {"workers": False, "late": False},
    "alone-late": {"workers": False, "late": True},
    "workers": {"workers": True, "late": False},
    "workers-late": {"workers": True, "late": True},
}


class DiskWorld(TenantWorld):
    def __init__(self, seed, folder):
        super().__init__(seed, folder, workers=False, late=True)
        self._disks = [None] * 3

    _back_up = _restore = TenantWorld._skip


@pytest.mark.parametrize("name", DEPLOYMENTS)
@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 50), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_seeded_schedules(name, seeds, folder):
    struck = run_schedules(TenantWorld, seeds, folder, **DEPLOYMENTS[name])
    assert any(fault.startswith("kill") for fault in struck)


@pytest.mark.parametrize(
    "seeds", [range(6), pytest.param(range(6, 50), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_seeded_schedules_on_a_real_disk(seeds, folder):
    assert run_schedules(DiskWorld, seeds, folder)


def test_earlier_records_that_are_read_after_the_request_teach_nothing(folder):
    site = Deployment(folder, allow_forget=True)
    for key, seconds in ((1, 1), (3, 2), (5, 9)):
        site.send("events", key, {"customer": GONE, "text": "a", "label": f"at{seconds}"}, seconds)
    site.send("events", 0, FORGET, 5)
    assert site.run(new_model())["skipped"]
    assert dict(site.saved().model.tenants) == {GONE: {"at9": 1}} and set(site.answers()) == {1, 3, 5}


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
def test_forgetting_needs_the_option(folder, store):
    site = Deployment(folder, 1, **store)
    site.send("events", 0, {"customer": GONE, "text": "a", "label": "x"})
    site.send("events", 1, FORGET)
    assert site.run(new_model())["rejected"] == 1 and GONE in site.saved().model.tenants
    for key, value in enumerate([FORGET | {"streamnb.forget": "yes"}, {"streamnb.forget": True}], 2):
        site.send("events", key, value)
    assert site.run(allow_forget=True)["rejected"] == 2 and GONE in site.saved().model.tenants
    site.send("events", 4, {"customer": GONE, "streamnb": {"forget": True}})
    assert site.run(allow_forget=True)["rejected"] == 0 and not site.saved().model.tenants


def test_a_worker_forgets_only_in_the_partition_of_the_request(folder):
    site = Deployment(folder, 2, **WORKERS, allow_forget=True)
    for key in range(2):
        site.send("events", key, {"customer": GONE, "text": "a", "label": f"in{key}"})
    site.send("events", 2, FORGET, 1)
    site.run(new_model())
    assert dict(site.saved().model.tenants) == {GONE: {"in1": 1}}


def test_entities_go_with_their_tenant_although_the_request_has_no_time(folder):
    site = Deployment(folder, allow_forget=True, keep=0, time_field="at")
    samples = list(stream(0, 40))
    for key, (event, label, time) in enumerate(samples):
        site.send("events", key, event | {"label": label, "card": 1, "at": time})
    site.send("events", 40, FORGET | {"customer": ANN})
    report = site.run(as_one_model(streamnb.History(["card"], time=None) | new_model(half_life=1000)))
    assert (report["learned"], report["rejected"], holding(folder)) == (40, 0, {})
    assert size_of(site.saved().model)["entities"] == 3


def test_a_row_of_a_table_may_move_between_tenants(folder):
    site = Deployment(folder, 1, envelope="debezium", id_field="id")
    rows = [None, *({"id": 1, "customer": name, "text": "a", "label": "food"} for name in ("ann", None, "bob"))]
    for key, (before, after) in enumerate(itertools.pairwise(rows)):
        site.send("events", key, change("u" if before else "c", before, after))
    assert site.run(new_model())["rejected"] == 1
    assert dict(site.saved().model.tenants) == {"bob": {"food": 1}}


def test_a_label_that_names_no_tenant_is_rejected(folder):
    site = Deployment(folder, 1, **LATE)
    site.send("events", 0, {"customer": "ann", "text": "a"})
    for value in ({"label": "x"}, None, {"label": "y", "customer": "bob"}, {"label": "z", "customer": "ann"}):
        site.send("labels", 0, value, 1)
    assert site.run(new_model())["rejected_by_cause"] == {"bad_id": 2}
    assert dict(site.saved().model.tenants) == {"ann": {"z": 1}}


def test_one_tenants_bad_records_stop_no_other(folder):
    site = Deployment(folder, 1)
    for key in range(1500):
        site.send("events", key, {"customer": "bob" if key % 5 else "ann", "label": {} if key % 5 else "x"})
    assert site.run(new_model())["learned"] == 300


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
def test_a_class_is_dropped_from_a_state_while_its_events_wait(folder, store):
    site = Deployment(folder, **LATE, **store, learn_when="wait-ends")
    for key in range(4):
        site.send("events", key, {"v": key, "label": "ab"[key // 2]}, -100)
        site.send("events", 4 + key, {"v": key, "label": "ab"[key // 2]})
    for key in range(2):
        site.send("labels", 100 + key, {"label": None}, 10)
    site.run(streamnb.NaiveBayes())
    assert site.saved().model.class_counts == {"a": 2, "b": 2}
    site.end_all_waits()
    for key in range(2):
        site.send("events", 100 + key, {}, 10**5)
    assert site.run(drop_class="b")["rejected_by_cause"] == {"bad_label": 2}
    assert site.saved().model.class_counts == {"a": 4}


def test_a_plain_model_begins_the_shared_counts_of_workers(folder):
    site, general = Deployment(folder, **WORKERS), streamnb.CalibratedNB()
    general.learn_one({"text": "petrol station"}, "fuel")
    general.save(folder / "general.snb")
    for key in range(2):
        site.send("events", key, {"customer": key, "text": "petrol", "label": "fuel"})
    site.run(new_model(), load=folder / "general.snb", start_at="earliest")
    assert site.saved().model.class_counts == {"fuel": 3}
    site.send("events", 3, {"customer": 1, "streamnb.forget": True})
    site.run(allow_forget=True)
    assert site.saved().model.class_counts == {"fuel": 2}


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (streamnb.CalibratedNB(), {"allow_forget": True}, "--allow-forget needs --tenant-field"),
        (new_model(half_life=100), {}, "a half-life is in time"),
        (new_model(), {"id_field": "customer"}, "or the event's id"),
        (new_model(), {"allow_forget": True, "envelope": "debezium"}, "delete a tenant's rows there"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(folder, model, options, reason):
    with pytest.raises(UsageError, match=reason):
        Deployment(folder).start(model, **options).daemon.run()
