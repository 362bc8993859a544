"""The review queue in a real browser."""

import contextlib

import pytest
from playwright.sync_api import expect

import streamnb
from tests.service.server import Server, tickets
from tests.web.site import MARKUP

BIG_ID = 2**60 + 1


@pytest.fixture
def server(tmp_path):
    with contextlib.closing((server := Server(tmp_path, streamnb.CalibratedNB())).service):
        yield server


def shows(page, text):
    expect(page.locator("#review-event")).to_contain_text(text)
    page.wait_for_function("() => !review.isBusy")


def test_keys_label_search_skip_and_undo(page, server):
    server.events([*tickets(30), {"text": "odd", "label": MARKUP}])
    texts = {BIG_ID: f"refund crash {MARKUP}", "second": "invoice charge crash", "third": "password locked account"}
    server.events([{"id": name, "text": text} for name, text in texts.items()])
    order = [texts[name] for name in server.in_review(3)]
    assert order == list(texts.values())
    before = server.counts
    with server.served() as http:
        page.goto(str(http.base_url))
        shows(page, order[0])
        expect(page.locator("#review-classes")).to_contain_text(MARKUP)
        expect(page.locator("#review-reasons")).to_contain_text("For bug: “crash”")
        assert page.locator("img").count() == 0
        second = page.locator("#review-classes button").nth(1).get_attribute("value")
        page.keyboard.press("2")
        shows(page, order[1])
        assert server.counts == before | {second: before[second] + 1}
        page.keyboard.press("u")
        shows(page, order[0])
        assert server.counts == before
        page.keyboard.press("s")
        shows(page, order[1])
        page.keyboard.type("/LOG\n")
        shows(page, order[2])
        page.keyboard.type("/sales 2\n")
        shows(page, order[0])
        page.keyboard.type("/bu\n")
        shows(page, "No event is waiting")
        assert server.counts == before | {"login": 11, "bug": 11, "sales 2": 1}
        server.events({"text": "a new one"})
        shows(page, "a new one")


def test_two_people_one_on_a_phone(page, browser, server):
    server.events([{"v": v, "label": v % 2} for v in range(20)])
    server.events([{"id": name, "v": 1, "note": name * 200} for name in "ab"])
    with server.served() as http, browser.new_page(viewport={"width": 360, "height": 700}, has_touch=True) as phone:
        page.goto(str(http.base_url))
        shows(page, "aaa")
        phone.goto(str(http.base_url))
        shows(phone, "bbb")
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360
        for target in ("#review-classes button[value='1']", "#review-undo"):
            box = phone.locator(target).bounding_box()
            assert box["height"] >= 44 and box["y"] + box["height"] <= 700
        phone.tap("#review-classes button[value='1']")
        shows(phone, "aaa")  # the last one goes to both
        page.click("#review-classes button[value='0']")
        shows(page, "No event is waiting")
        phone.tap("#review-classes button[value='1']")
        expect(phone.locator("#review-said")).to_contain_text("in place of the label that someone had just given")
    assert server.counts == {0: 10, 1: 12}


def test_a_double_click_labels_one_event_and_each_quick_click_after_it_counts(page, server):
    server.events([{"v": v, "label": v % 2} for v in range(20)])
    server.events([{"id": name, "v": 1, "note": name * 3} for name in "abc"])
    click = "counts => counts.forEach(detail => document.querySelector(`#review-classes button[value='1']`)"
    click += ".dispatchEvent(new MouseEvent('click', {bubbles: true, detail})))"
    with server.served() as http:
        page.goto(str(http.base_url))
        # A browser goes on counting clicks for as long as they come quickly in one place.
        for shown, counts in [("aaa", [1, 2]), ("bbb", [3]), ("ccc", [4])]:
            shows(page, shown)
            page.evaluate(click, counts)
        shows(page, "No event is waiting")
        assert server.counts == {0: 10, 1: 13}
        page.evaluate("() => { review.look = inTurn(showNext); byId('review-undo').click(); }")
        shows(page, "ccc")
        assert server.counts == {0: 10, 1: 12}


def test_a_label_that_is_not_saved_says_so_and_the_event_stays(page, server):
    server.events({"text": "the first ever"})
    with server.served() as http:
        page.goto(str(http.base_url))
        shows(page, "the first ever")
        server.kill()
        page.keyboard.type("/billing\n")
        expect(page.locator("#review-said .error")).to_be_visible()
        shows(page, "the first ever")
        server.service.start()
        page.keyboard.press("Enter")
        shows(page, "No event is waiting")
    assert server.counts == {"billing": 1}
