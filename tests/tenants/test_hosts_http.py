"""Tenants under `serve --learn`: what one may see of another, and what is left of one that was erased."""

import itertools
import json
import shutil
from concurrent.futures import Future

import pytest

import streamnb
from streamnb._hosting import as_one_model
from streamnb.consumers.background import in_thread
from streamnb.consumers.engine.waiting.database import Database
from streamnb.consumers.errors import UsageError
from streamnb.consumers.service.journal import Journal
from streamnb.consumers.state import state_dir
from streamnb.consumers.web.learning import Refused
from tests.service.conftest import serve as serve
from tests.service.test_simulation import Killed
from tests.tenants.streams import TENANTS, assert_same_counts, new_model, stream, taught
from tools.processes import Process, wait_until

ANN = "tenantann"
TRACES = [b"tenantann", b"secretclassann", b"secretwordann", b"shopann", b"fieldann", b"cardann"]


def with_history():
    return as_one_model(streamnb.History(["card"], time=None) | new_model())


def send(server, samples, first=0):
    """In lists that mix the tenants. Labels come at once, later, early or never. Returns those that were learnt."""
    events, labels, early, learnt = [], [], [], []
    for number, (event, label, time) in enumerate(samples, first):
        events.append(event | {"id": number} | ({"label": label} if number % 4 == 0 else {}))
        if number % 4 in (1, 2):
            late = {"customer": event["customer"], "event_id": number, "label": label}
            (early if number % 8 == 1 else labels).append(late)
        learnt += [(event, label, time)] * (number % 4 < 3)
    server.labels(early)
    for start in range(0, len(events), 10):
        server.events(events[start : start + 10])
    server.labels(labels)
    return learnt


def without_ann(samples):
    return [sample for sample in samples if sample[0]["customer"] != ANN]


def holding(folder, traces=TRACES):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return {file.name: found for file in files if (found := [t for t in traces if t in file.read_bytes()])}


def review(server, tenant):
    return json.loads(server.service.review(1000, None, tenant))


def test_an_event_is_named_by_its_tenant_and_its_id(serve):
    server = serve(new_model())
    first = server.events([{"customer": name, "id": 1, "text": f"from {name}"} for name in ("ann", 7)])
    assert server.events({"customer": "7", "id": 1, "text": "from 7"}) == first[1]
    given = [{"customer": name, "event_id": 1, "label": "gifts"} for name in (7.0, "7", "bob")]
    assert [reply["outcome"] for reply in server.labels(given)] == ["joined", "repeated", "waiting"]
    assert [item["tenant"] for item in server.review()] == ["ann"]
    assert server.labels(given[0] | {"label": "food"})["outcome"] == "corrected"
    assert dict(server.exported().tenants) == {"7": {"food": 1}}
    assert server.events({"id": 1, "text": "from 7"})["prediction"] == "food" and len(server.review()) == 1
    for post, body, reason in [
        (server.labels, {"event_id": 1, "label": "food"}, "needs its event's tenant"),
        (server.events, {"id": 2, "label": "food"}, "no tenant at 'customer' cannot be learnt"),
        (server.events, {"id": 2, "customer": [1]}, "a tenant is named by"),
        (server.events, {"id": 2, "customer": "7", "streamnb.forget": True}, "DELETE /tenants/NAME"),
        (server.events, {"id": 1, "customer": "ann", "text": "other"}, "belongs to another event"),
    ]:
        with pytest.raises(Refused, match=reason):
            post(body)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_nothing_private_reaches_another_tenant(serve, seed):
    server = serve(with_history() if seed % 2 else new_model(), reasons=5, threshold=0.01)
    samples = [(event | {"card": 1}, label, time) for event, label, time in stream(seed, 100)]
    send(server, samples)
    server.start(reasons=5, threshold=0.01)
    with server.served() as http:
        for name in TENANTS:
            tenant, others = f"tenant{name}", [other for other in TENANTS if other != name]
            probe = {"customer": tenant, "card": 1, "text": "grocer taxi lease", "amount": 3, "id": "probe"}
            seen = [http.post(path, json=probe) for path in ("/events", "/predict?explain=true")]
            seen += [http.get(f"/{path}?tenant={tenant}&limit=1000&class=food") for path in ("review", "status")]
            assert all(reply.is_success and f"secretclass{name}" in reply.text for reply in seen)
            text = "".join(reply.text for reply in seen)
            kinds = "tenant", "secretclass", "secretword", "shop"
            assert [kind + other for kind in kinds for other in others if kind + other in text] == []
            # Another's private word is worth as much as one that nobody has used.
            words = f"secretword{others[0]}", f"secretword{'x' * len(others[0])}"
            answers = [http.post("/predict", json=probe | {"text": word}).json() for word in words]
            assert answers[0]["probabilities"] == answers[1]["probabilities"]
        assert "secret" not in http.get("/status").text + http.get("/metrics").text


def test_the_routes_for_one_tenant(serve):
    server = serve(new_model())
    name = "a/b é?"
    server.events([{"customer": name, "id": i, "text": "bakery", "label": [None, "food"][i]} for i in (0, 1)])
    with server.served() as http:
        assert http.get("/status", params={"tenant": name}).json()["tenant"]["classes"] == {"food": 1}
        assert "cover all tenants" in http.get("/status", params={"tenant": name}).json()["tenant"]["scope"]
        assert "bakery" in http.get("/status").text and "streamnb_model_tenants 1" in http.get("/metrics").text
        assert [http.get(f"/{path}?tenant=").status_code for path in ("status", "review")] == [400, 400]
        path = "/tenants/a%2Fb%20%C3%A9%3F"
        refused = [{"Origin": "http://other.example"}, {"Content-Type": "text/plain"}]
        assert [http.delete(path, headers=headers).status_code for headers in refused] == [403, 415]
        assert http.delete(path).json() == {"tenant": name, "samples": 1, "waiting_events": 1}
        assert http.delete(path).json() == {"tenant": name, "samples": 0, "waiting_events": 0}
        assert "bakery" not in http.get("/status").text + http.get("/review").text
        assert http.get("/status").json()["waiting_events"] == 0
    # It may come back, and use its ids again.
    server.events({"customer": name, "id": 1, "text": "rail", "label": "travel"})
    server.start()
    assert dict(server.exported().tenants) == {name: {"travel": 1}}


def test_the_tenant_field_may_be_nested(serve):
    server = serve(new_model(tenant="org.id"))
    server.events({"org": {"id": 5, "plan": "free"}, "id": 1})
    assert server.review()[0]["tenant"] == "5"
    server.labels({"org": {"id": 5}, "event_id": 1, "label": "gifts"})
    server.labels({"org.id": 5, "event_id": 1, "label": "food"})
    assert dict(server.exported().tenants) == {"5": {"food": 1}}


def test_a_model_with_no_tenants_refuses_their_routes_and_cannot_gain_them(serve):
    server = serve(streamnb.CalibratedNB())
    with server.served() as http:
        replies = http.delete("/tenants/a"), http.get("/status?tenant=a"), http.get("/review?tenant=a")
    assert [reply.status_code for reply in replies] == [400] * 3
    server.model = new_model()
    with pytest.raises(UsageError, match="it has no tenants"):
        server.start()


@pytest.mark.parametrize("model", [new_model, with_history])
def test_older_checkpoints_hold_an_erased_tenant_until_keep_has_passed(serve, tmp_path, model, any_size):
    options = {"keep": 100, "spill_dir": tmp_path / "spill", "target_precision": 0.5, "reasons": 2}
    server = serve(model(), **options)
    for part in range(3):
        samples = [(x | {"card": x["customer"].replace("tenant", "card")}, y, t) for x, y, t in stream(part, 60)]
        send(server, samples, 60 * part)
        server.wait(10)
    older = {file.name for file in server.state.glob("*.shard")}
    server.service.forget(ANN)
    backup = server.backup().read_bytes()
    assert not [trace for trace in TRACES if trace in backup]
    server.wait(10)
    assert holding(tmp_path) and set(holding(tmp_path)) <= older
    server.start(**options)
    server.wait(101)
    assert holding(tmp_path) == {} and len(holding(tmp_path, [b"secretclassbob"])) > 3


def crash_at(step, monkeypatch):
    """Before or after one of the statements or files that the server writes."""
    steps = itertools.count()

    def mortal(write, is_step=lambda *arguments: True):
        def written(*arguments, **named):
            if is_step(*arguments) and next(steps) == step:
                raise Killed
            return write(*arguments, **named)

        return written

    def is_lasting(_, statement, *values):
        return statement.startswith(("COMMIT", "VACUUM", "BEGIN", "PRAGMA wal_checkpoint", "PRAGMA busy_timeout ="))

    monkeypatch.setattr(Database, "run", mortal(Database.run, is_lasting))
    monkeypatch.setattr(Journal, "_run", mortal(Journal._run, is_lasting))
    for name in ("write_atomically", "_without_erased", "to_keep"):
        monkeypatch.setattr(state_dir, name, mortal(getattr(state_dir, name)))


@pytest.mark.parametrize("loses_store", [False, True])
def test_a_crash_at_any_step_of_an_erasure_leaves_all_or_nothing(serve, tmp_path, loses_store):
    server = serve(new_model(), keep=0)
    learnt = send(server, stream(0, 30))
    server.wait(10)
    learnt += send(server, stream(1, 20), 30)  # these are only in the journal
    waiting = {item["event_id"]: item["tenant"] for item in review(server, None)}
    shutil.copytree(server.state, tmp_path / "before")
    expected, erased = taught(without_ann(learnt)), []
    for step in itertools.count():
        server.move_to(f"running{step}")
        shutil.copytree(tmp_path / "before", server.state)
        server.start(keep=0)
        with pytest.MonkeyPatch.context() as monkeypatch:
            crash_at(step, monkeypatch)
            try:
                server.service.forget(ANN)
                server.wait(10)
                break
            except Killed:
                # A copy, since closing a database would tidy it as no crash does.
                shutil.copytree(server.state, tmp_path / f"crashed{step}")
        server.move_to(f"crashed{step}")
        if loses_store:
            shutil.rmtree(server.state / "waiting-0")
        server.start(keep=0)
        erased.append(ANN not in server.service.served.model.tenants)
        left = {name for name, tenant in waiting.items() if tenant != ANN or not erased[-1]}
        assert set(server.in_review(1000)) == left and server.status()["waiting_events"] == len(left)
        assert server.counts == (expected if erased[-1] else taught(learnt)).class_counts
        assert not erased[-1] or holding(server.state) == {}, step
    assert (
        holding(server.state) == {} and erased == sorted(erased) and erased.count(True) > 10 > erased.count(False)
    )
    assert_same_counts(server.exported(), expected)


def test_a_replay_over_the_checkpoint_before_does_not_bring_a_tenant_back(serve):
    server = serve(new_model())
    learnt = send(server, stream(0, 40))
    server.wait(10)
    learnt += send(server, stream(1, 40), 40)
    server.service.forget(ANN)
    expected = taught(without_ann(learnt))
    assert_same_counts(server.exported(), expected)  # which replays the journal by itself
    server.wait(10)
    waiting = server.status()["waiting_events"]
    server.kill()
    max(server.state.glob("*.shard")).write_bytes(b"damaged")
    server.start()
    assert_same_counts(server.exported(), expected)
    assert review(server, ANN) == [] and server.status()["waiting_events"] == waiting
    backup = server.backup()
    server.move_to("restored")
    server.start(load=backup)
    assert holding(server.state) == {} and len(review(server, None)) == waiting


def test_an_erasure_waits_for_a_checkpoint_under_way_and_holds_up_no_event(serve, monkeypatch):
    server, saving = serve(new_model()), Future()
    server.events({"customer": ANN, "id": 1, "label": "food"})
    monkeypatch.setattr(server.service._running.checkpointer, "saving", saving)
    erasure = in_thread("erasure", lambda: server.service.forget(ANN))
    try:
        wait_until(lambda: not server.counts)
        assert server.events({"customer": "bob", "id": 1})["prediction"] is None and not erasure.done()
    finally:
        saving.set_result(None)
    assert json.loads(erasure.result())["samples"] == 1


def test_a_dropped_class_goes_for_every_tenant_and_stays_retired(serve):
    server = serve(new_model())
    server.events([{"customer": name, "id": y, "text": y, "label": y} for name in "ab" for y in ("food", "x", "y")])
    server.start(drop_class=["food", "x"])
    server.start()
    assert dict(server.exported().tenants) == {"a": {"y": 1}, "b": {"y": 1}}
    with pytest.raises(Refused, match="retired by --drop-class"):
        server.labels({"customer": "a", "event_id": "y", "label": "x"})
    server.labels({"customer": "a", "event_id": "food", "label": "y"})
    server.start(drop_class=[""])
    server.labels({"customer": "b", "event_id": "y", "label": "x"})
    assert dict(server.exported().tenants) == {"a": {"y": 2}, "b": {"x": 1}}


def walk(*arguments):
    raise AssertionError("all tenants were walked")


def test_no_request_walks_all_tenants(serve, monkeypatch):
    server = serve(new_model(), target_precision=0.5, reasons=2)
    send(server, stream(0, 40))
    for name in ("memory", "state", "has_class"):
        monkeypatch.setattr(type(server.service.served.model._core), name, walk)
    monkeypatch.setattr(type(server.service.served.model.tenants), "__iter__", walk)
    send(server, stream(1, 40), 40)
    server.service.monitor.review()
    with server.served() as http:
        paths = "/status?class=food", f"/status?tenant={ANN}", "/metrics", "/review", f"/review?tenant={ANN}"
        assert [http.get(path).status_code for path in paths] == [200] * 5
        assert http.post("/predict?explain=true", json={"customer": ANN, "text": "taxi"}).is_success


def test_a_replica_answers_for_each_tenant_and_follows_an_erasure(serve, tmp_path):
    server = serve(new_model())
    send(server, stream(0, 60))
    server.wait(10)
    probe = {"customer": ANN, "text": "secretwordann"}
    with Process(tmp_path, "serve", "--state-dir", server.state, http=True) as replica:
        replica.until(lambda status: status["ready"])
        found = replica.client.post("/predict", json=probe).json()["probabilities"]
        assert found == pytest.approx(server.exported().predict_proba_one(probe)) and "secretclassann" in found
        assert "secretclassann" in replica.client.get(f"/status?tenant={ANN}").text
        assert replica.client.delete(f"/tenants/{ANN}").status_code == 404
        server.service.forget(ANN)
        server.wait(10)
        replica.until(lambda status: status["model"]["tenants"] == 3)
        assert "secret" not in replica.client.post("/predict", json=probe).text


def test_the_recent_precision_of_private_classes_counts_a_wrong_one(serve):
    server = serve(new_model(shared_classes=()))
    server.events([{"customer": ANN, "id": i, "text": label, "label": label} for i, label in enumerate("aabb")])
    assert server.status()["recent"]["classes"]["(private class)"]["precision"] == pytest.approx(2 / 3)
