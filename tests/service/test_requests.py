"""What /events and /labels do."""

import datetime

import pytest

import streamnb
from streamnb.consumers.errors import ConsumerError, UsageError
from streamnb.consumers.service import intake
from streamnb.consumers.web.learning import Post, Refused
from tests.service.server import START, tickets
from tests.streams import KINDS, assert_same, probes, stream


def refused(status, text, send, body):
    with pytest.raises(Refused, match=text) as caught:
        send(body)
    assert caught.value.status == status


def test_a_label_joins_is_corrected_and_is_withdrawn(serve):
    server = serve()
    assert server.events({"id": 7, "v": 1})["event_id"] == 7
    steps = [("a", "joined", {"a": 1}), ("a", "repeated", {"a": 1}), ("b", "corrected", {"b": 1})]
    for label, outcome, counts in [*steps, (None, "withdrawn", {})]:
        assert (server.label("7", label), server.counts) == (outcome, counts)
    assert server.label(8, "c") == "waiting"
    server.events({"id": 8.0, "v": 2})
    assert server.counts == {"c": 1}
    assert server.status()["late_labels"]["joined"] == 2


@pytest.mark.parametrize("id_field", [None, "id", "ticket.id"])
def test_an_event_with_no_id_gets_one_that_outlasts_a_crash(serve, id_field):
    server = serve(id_field=id_field, label="ticket.team")
    first, second = server.events([{"v": 1, "ticket": {"id": ""}}, {"v": 1, "ticket": {"team": "a"}}])
    assert first["event_id"] != second["event_id"]
    server.start()
    assert [server.label(reply["event_id"], "b") for reply in (first, second)] == ["joined", "corrected"]
    assert server.counts == {"b": 2}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_every_model_is_exported_as_it_is_served_and_comes_back_so(serve, kind):
    server = serve(kind())
    samples = [({key: str(v) if type(v) is tuple else v for key, v in x.items()}, y) for x, y in stream(kind, 60)]
    for i, (x, _) in enumerate(samples):
        server.events(x | {"id": i})
        if i >= 5:
            server.label(i - 5, samples[i - 5][1])
        server.wait(6 * (i == 30))
    server.labels([{"event_id": i, "label": "p"} for i in range(50, 60)])
    live = streamnb.from_bytes(server.service.served.model.to_bytes())
    assert sum(live.class_counts.values()) == 60
    server.kill()
    assert_same(server.exported(), live, probes(kind))
    server.start()
    assert_same(server.service.served.model, live, probes(kind))


def test_the_same_event_gets_its_first_answer_whatever_has_changed(serve):
    server = serve(threshold=0.5, reasons=2)
    server.events(tickets(30))
    event = {"id": 1, "text": "refund", "new": {"a": 1, "b": True}}
    first = server.events(event)
    assert first["act"] and first["reasons"] and first["unknown_fields"] == ["new.a", "new.b"]
    server.label(1, "bug")
    for change in (lambda: None, server.start, lambda: server.wait(60), lambda: server.start(top=1)):
        change()
        assert server.events({"new": {"b": True, "a": 1.0}, "text": "refund", "id": "1"}) == first
        assert sum(server.counts.values()) == 31
    for other in ({"text": "other"}, {"label": "bug"}, {"new": {"a": 1, "b": 1}}):
        refused(409, "belongs to another event", server.events, event | other)


def test_a_list_may_repeat_itself_and_earlier_events(serve):
    server = serve()
    old, new = ({"id": name, "v": 1, "label": name} for name in ("old", "new"))
    first = server.events(old)
    replies = server.events([new, old, new, {"v": 2}])
    assert replies[1] == first and replies[0] == replies[2] != first
    server.start()
    assert server.counts == {"old": 1, "new": 1}
    assert server.events([new, old]) == replies[:2]
    assert server.in_review() == [replies[3]["event_id"]]


def nested(depth):
    return {"v": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("bad", "status", "text"),
    [
        (7, 422, "must be an object"),
        ({"id": [1]}, 422, "the id must be"),
        ({"label": {}}, 422, "the label must be"),
        ({"label": "1"}, 422, "same text as the class 1"),
        ({"label": "third"}, 422, "one class too many"),
        (nested(200), 422, "deep"),
        ({"v": "text"}, 422, "field"),
        ({"v": 10**200}, 422, "field"),
        ({"id": "held", "v": 2}, 409, "another event"),
        ({"id": "good", "v": 2}, 409, "another event"),
    ],
)
def test_a_list_with_one_bad_event_is_refused_whole(serve, bad, status, text):
    server = serve(streamnb.GaussianNB(max_classes=2), budget=0.5)
    server.events({"id": "held", "v": 0, "label": "a"})
    session = server.service._running.session
    rule = server.service.monitor.decider.rule.state()
    refused(status, f"^event 1: .*{text}", server.events, [{"id": "good", "v": 1, "label": 1}, bad])
    if text in ("deep", "field"):
        refused(status, f"^(?!event ).*{text}", server.events, bad)
    assert server.service._running.session is session, "it should not have had to go back"
    assert server.service.monitor.decider.rule.state() == rule
    assert (server.counts, server.exported().class_counts) == ({"a": 1}, {"a": 1})
    assert (server.status()["events"], server.label("good", "a")) == (1, "waiting")


@pytest.mark.parametrize(
    "bad",
    [7, {"event_id": 1}, {"label": "a"}, *({"event_id": i, "label": "a"} for i in (None, "", [1], "x" * 1025))],
)
def test_a_list_with_one_bad_label_is_refused_whole(serve, bad):
    server = serve(classes="a,b")
    server.events({"id": 1, "v": 0})
    for item in (bad, {"event_id": 1, "label": "c"}):
        refused(422, "^label 1: ", server.labels, [{"event_id": 1, "label": "a"}, item])
    assert (server.counts, server.in_review()) == ({}, [1])


def test_what_the_model_refuses_only_as_it_learns_is_taken_back(serve, monkeypatch):
    """Events and labels in the same group, before and after it, count all the same."""
    server = serve(streamnb.NaiveBayes(max_classes=3))
    server.events([{"id": 1, "v": 1}, {"id": 2, "v": 2}, {"id": 3, "v": 3}])
    server.wait(6)
    monkeypatch.setattr(intake, "check_classes", lambda *arguments: None)
    spoilt = b'[{"event_id": 2, "label": "x"}, {"event_id": 3, "label": "y"}, {"event_id": 1, "label": "z"}]'
    posts = [Post(True, b'{"event_id": 1, "label": "a"}'), Post(True, spoilt), Post(False, b'{"label": "b"}')]
    before, error, after = server.service.take(posts)
    assert (type(before), type(after), error.status, error.detail[:8]) == (bytes, bytes, 422, "label 2:")
    assert server.counts == server.exported().class_counts == {"a": 1, "b": 1}
    assert sorted(server.in_review()) == [2, 3]


def test_a_label_whose_event_the_model_cannot_learn_is_refused(serve):
    """It finds out only after a few that these fields are word counts."""
    server = serve()
    events = [{"id": i, **{f"word{i}_{j}": 1 for j in range(5)}} for i in range(400)]
    server.events(events)
    refused(422, r"^label \d+: ", server.labels, [{"event_id": i, "label": i % 2} for i in range(400)])
    assert server.counts == {} and server.label(0, 1) == "joined"


def test_a_class_is_spelt_as_most_of_its_acknowledged_labels_are(serve):
    server = serve()
    refused(422, "event 3", server.events, [*[{"label": "BILLING"}] * 3, 7])
    for _ in range(3):
        server.events({"id": 1, "label": "Billing "})
    server.wait(6)
    assert server.counts == {"Billing": 1}
    server.events([{"label": "billing"}] * 2)
    assert server.counts == server.exported().class_counts == {"billing": 3}


def test_a_restart_with_other_options_keeps_what_was_acknowledged(serve):
    server = serve()
    server.events([{"id": label, "label": label} for label in "abc"])
    server.start(classes="a,b")
    assert (server.counts, server.label("c", "a")) == ({"a": 1, "b": 1, "c": 1}, "corrected")


def test_an_id_that_is_used_again_does_not_get_the_old_label(serve):
    server = serve(label_wait="1m")
    server.events({"id": 1})
    server.wait(40)
    server.label(1, "a")
    server.wait(40)
    refused(409, "is taken", server.events, {"id": 1, "v": 2})
    server.wait(21)
    server.events({"id": 1, "v": 2})
    assert (server.counts, server.in_review()) == ({"a": 1}, [1])


def test_limits(serve):
    server = serve()
    assert server.events([]) == server.labels([]) == []
    assert len(server.events([{}] * 1000)) == 1000
    refused(413, "the limit is 1000", server.events, [{}] * 1001)
    assert server.service.take([Post(True, b"{oops")])[0].status == 400


@pytest.mark.parametrize(
    ("options", "learnt"), [({"default_label": "ok"}, "ok"), ({"silence_confirms": True}, "bad")]
)
def test_waits_end_during_silence(serve, options, learnt):
    with pytest.raises(UsageError, match="say how long that is with --label-wait"):
        serve(**options)
    server = serve(label_wait="1m", **options)
    server.events({"id": 1, "v": 1, "label": "bad"})
    server.wait(61)
    server.events({"id": 2, "v": 2})
    server.wait(59)
    assert server.counts == {"bad": 1}
    server.start()
    server.wait(2)
    assert server.counts == {"bad": 1} | {learnt: 1 + (learnt == "bad")}
    assert server.label(2, "bad") == "waiting" and server.in_review() == []


def test_the_wait_is_30_days_and_is_remembered(serve):
    server = serve()
    server.events([{"id": 1}, {"id": 2}])
    server.wait(30 * 86_400 - 1)
    assert server.label(1, "a") == "joined"
    server.wait(2)
    assert server.label(2, "a") == "waiting"
    server.start(label_wait="40d")
    server.start()
    assert server.options.seconds("label_wait") == 40 * 86_400


def test_labels_that_mostly_come_too_late_are_warned_of(serve):
    server = serve(label_wait="1m")
    server.events([{"id": i} for i in range(10)])
    server.wait(61)
    assert {reply["outcome"] for reply in server.labels([{"event_id": i, "label": "a"} for i in range(10)])} == {
        "waiting"
    }
    assert "lengthen --label-wait" in server.status()["warnings"][0]


def test_it_stops_if_they_do_and_a_default_is_learnt_in_their_place(serve):
    server = serve(label_wait="1m", default_label="ok")
    server.events([{"id": i} for i in range(20)])
    server.wait(61)
    server.labels([{"event_id": i, "label": "fraud"} for i in range(20)])
    with pytest.raises(ConsumerError, match="lengthen --label-wait"):
        server.wait(1)
    server.start(label_wait="1h")
    server.wait(1)
    assert server.counts == {"ok": 20}


@pytest.mark.parametrize("days", [60, 600])
def test_a_stray_time_in_a_request_of_its_own_fades_nothing(serve, days):
    server = serve(streamnb.NaiveBayes(half_life=datetime.timedelta(days=1)), time_field="at")
    times = [START - 700 * 86_400 + 60 * i for i in range(130)]
    for i, at in enumerate(times):
        server.events({"at": at + (i == 120) * days * 86_400, "label": "a"})
        if i == 110:
            server.wait(6)
            server.start()
    assert server.counts == pytest.approx({"a": sum(2 ** ((at - times[-1]) / 86_400) for at in times)}, abs=0.01)


def test_a_pause_that_the_clock_bears_out_is_no_stray(serve):
    server = serve(streamnb.NaiveBayes(half_life=datetime.timedelta(hours=1)), time_field="at")
    server.events([{"at": START - 130 + i, "label": "a"} for i in range(130)])
    server.wait(86_400)
    server.events({"at": START + 86_400, "label": "b"})
    assert server.counts == pytest.approx({"a": 0, "b": 1}, abs=1e-4)


def test_a_clock_that_steps_back_keeps_the_order_and_still_ends_waits(serve):
    server = serve(label_wait="1m")
    server.events([{"id": 1}, {"id": 2}])
    server.label(1, "old")
    for restarts in (False, True):
        server.wall -= 86_400
        if restarts:
            server.start()
        assert (server.label(1, f"new {restarts}"), server.counts) == ("corrected", {f"new {restarts}": 1})
    server.wait(59)
    assert server.in_review() == [2]
    server.wait(62)
    assert server.in_review() == []


def test_a_forgetting_model_goes_by_the_time_field_or_the_clock(serve):
    server = serve(streamnb.NaiveBayes(half_life=datetime.timedelta(hours=1)))
    server.events({"label": "a"})
    server.wait(3600)
    server.events({"label": "b"})
    assert server.counts == pytest.approx({"a": 0.5, "b": 1})
    server.move_to("timed")
    server.start(time_field="at")
    refused(422, "^event 1: the time must be", server.events, [{"at": 5}, {"at": "soon"}])
    server.events([{"at": START - 7200, "label": "a"}, {"at": 20231114, "label": "c"}, {"at": START, "label": "b"}])
    assert server.counts["a"] == pytest.approx(0.25) and 1e-8 < server.counts["c"] < 1e-6
    assert server.exported().class_counts == pytest.approx(server.counts)


@pytest.mark.parametrize("rule", [{"budget": 0.2}, {"target_precision": 0.8}], ids=str)
def test_a_rule_keeps_its_history_through_a_crash_and_a_backup(serve, rule):
    server = serve(**rule)
    for start in range(0, 120, 10):
        some = tickets(120)[start : start + 10]
        server.events([ticket | {"label": None} for ticket in some])
        server.labels([{"event_id": ticket["id"], "label": ticket["label"]} for ticket in some])
    state = server.service.monitor.decider.rule.state()
    assert server.status()["rule"]["threshold"] is not None
    server.kill()
    backup = server.backup()
    for name, load in [("state", None), ("restored", backup)]:
        server.move_to(name)
        server.start(load=load, **rule)
        assert server.service.monitor.decider.rule.state() == state
        assert server.status()["lifetime"]["learned"] == 120
