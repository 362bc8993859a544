"""The order of the review queue, and who gets which event."""

import collections

import streamnb
from streamnb.consumers.service import review
from tests.service.server import tickets


def scale(serve, count, **options):
    """The larger an event's id, the surer its answer."""
    server = serve(streamnb.GaussianNB(), **options)
    server.events([{"v": sign * v, "label": sign} for sign in (1, -1) for v in (0, 10, 20)])
    server.events([{"id": i, "v": i / 100} for i in sorted(range(count), key=lambda i: i * 37 % 101)])
    return server


def test_the_least_sure_come_first_with_their_events_and_answers(serve):
    server = scale(serve, 30, top=1)
    assert server.review(1) == [server.events({"id": 0, "v": 0.0}) | {"event": {"id": 0, "v": 0.0}}]
    assert server.in_review(8) == list(range(8))
    assert sorted(server.in_review(100)) == list(range(30))


def test_a_label_takes_an_event_out_until_it_is_withdrawn(serve, monkeypatch):
    monkeypatch.setattr(review, "_ROWS_AT_ONCE", 2)
    server = scale(serve, 5)
    server.label(1, 1)
    assert sorted(server.in_review(10)) == [0, 2, 3, 4]
    for change in (lambda: None, server.start, lambda: server.wait(6), server.start):
        server.label(0, 1)
        assert server.in_review(10) == [2, 3, 4]
        server.label(0, None)
        change()
        assert server.in_review(10) == [0, 2, 3, 4]


def test_one_place_in_ten_is_random(serve):
    server = scale(serve, 200)
    lists = [server.in_review(20) for _ in range(100)]
    assert all(ids[:9] + ids[10:19] == list(range(18)) and len(set(ids)) == 20 for ids in lists)
    quarters = collections.Counter(ids[place] // 50 for ids in lists for place in (9, 19))
    assert min(quarters[quarter] for quarter in range(4)) >= 10
    assert sum(server.in_review(1) != [0] for _ in range(100)) in range(6, 11)


def test_a_backlog_from_before_any_label_is_ranked_by_the_present_model(serve):
    server = serve()
    server.events([{"id": "sure", "text": "invoice charge"}, {"id": "unsure", "text": "invoice password"}])
    assert server.in_review(2) == ["sure", "unsure"]
    server.events(tickets(9))
    assert server.in_review(2) == ["unsure", "sure"]


def test_two_reviewers_get_different_events_while_there_are_any(serve):
    server = scale(serve, 2)
    turns = [("ann", 0), ("bob", 1), ("ann", 0), (None, 0), ("cy", 0)]
    assert [server.in_review(1, name) for name, _ in turns] == [[event] for _, event in turns]
    server.wait(121)
    assert server.in_review(1, "bob") == [0]


def test_the_random_places_go_to_events_that_were_acted_on_too(serve):
    server = scale(serve, 200, threshold=0.52)
    places = list(zip(*([item["act"] for item in server.review(10)] for _ in range(20)), strict=True))
    assert [any(acts) for acts in places] == [False] * 9 + [True]


def test_an_unfamiliar_event_comes_first_however_sure_its_answer(serve):
    server = serve(streamnb.CalibratedNB(), unfamiliar=0.01)
    server.events([{"v": i % 2 + i * 37 % 101 / 50, "label": i % 2} for i in range(300)])
    usual, odd = server.events([{"id": "usual", "v": 1.5}, {"id": "odd", "v": 4.5}])
    assert (usual["unfamiliar"], odd["unfamiliar"]) == (False, True)
    assert max(odd["probabilities"].values()) > max(usual["probabilities"].values())
    assert server.in_review(2) == ["odd", "usual"]
    server.label("odd", 1)
    server.label("odd", None)
    assert server.in_review(2) == ["odd", "usual"]
