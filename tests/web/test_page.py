"""The page in a real browser."""

import json
import re
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from streamnb import CalibratedNB, History
from streamnb._hosting import as_one_model
from streamnb.consumers.events.reserved_fields import ReservedFields
from tests.web.site import MARKUP, Site, marked_up
from tools.broker import free_port
from tools.processes import Process


def ask(page, event):
    page.fill("#event", event)
    page.click("#try button")
    return page.locator("#answer")


def test_users_text_stays_text_and_a_selection_stays(page):
    site = marked_up()
    with site.served() as http:
        page.goto(str(http.base_url))
        for part in ("#confusion", "#classes", "#features", "#portrait", "#rejects code", "#warnings"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        expect(ask(page, '{"text": "w0 common"}')).to_contain_text(f"{MARKUP} against ok")
        expect(ask(page, '{"Text": "w0"}')).to_contain_text("No evidence from Text: the model has no such field")
        expect(ask(page, "{oops")).to_contain_text("not JSON")
        assert page.locator("img").count() == 0
        page.locator("#rejects code").select_text()
        site.feed([7] * 3)
        expect(page.locator("#rejects code")).to_have_count(4)
        assert page.evaluate("getSelection().toString()") == json.dumps(MARKUP)


def test_many_classes_fit_a_phone_and_can_be_sorted_and_chosen(page):
    names = ["constructor", *(f"a_class_with_a_long_name_{i:02}" for i in range(1, 30))]
    # The rarest class has the words of the first, so it is the one that is missed.
    events = [{"text": f"word{i % 29} shared", "label": names[i % 29]} for i in range(580)]
    site = Site().feed([*events, *[{"text": "word0 shared", "label": names[29]}] * 5])
    page.set_viewport_size({"width": 360, "height": 700})
    with site.served() as http:
        page.goto(str(http.base_url))
        expect(page.locator("#confused-class")).to_have_value(names[29])
        expect(page.locator("#confusion tbody tr").first).to_have_text("constructor5100.0%")
        expect(page.locator("#classes tbody tr")).to_have_count(30)
        page.locator("#classes th a").nth(3).click()
        expect(page.locator("#classes tbody tr").first).to_contain_text(names[29])
        page.select_option("#class", names[7])
        expect(page.locator("#portrait tbody tr").first).to_contain_text("word7")
        expect(page.locator("#confused-class")).to_have_value(names[7])
        expect(page.locator("#confusion")).to_contain_text("1 mistake in its 20 events")
        expect(page.locator("#accuracy .legend")).to_contain_text("majority class 3.4%")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_missed_rare_class_and_an_outage_are_in_view(page):
    def events(count, fraud_looks):
        return (
            {"v": fraud_looks if i % 20 == 0 else "a", "label": "ok" if i % 20 else "fraud"} for i in range(count)
        )

    site = Site().feed(events(6000, "b")).feed(events(2040, "a"))
    site.monitor.note_broker(0, "no answer")
    with site.served() as http:
        page.goto(str(http.base_url))
        expect(page.locator("#figures div").first).to_contain_text("Recall of “fraud”0.0%its last 100 events")
        expect(page.locator("#warnings")).to_contain_text("recall of 'fraud' has fallen")
        expect(page.locator("#state")).to_contain_text("Broker unreachable since")
        expect(page.locator("#counts")).to_contain_text("Events a second0last 5 sLagunknown")
        page.route("**/status*", lambda route: route.fulfill(status=401))
        expect(page.locator("#state")).to_contain_text("not authorised")


def test_the_rules_figures_lead_and_thresholds_are_listed(page):
    site = Site(positive="high", budget=0.1)
    site.feed({"v": i * 37 % 1000, "label": "high" if i * 37 % 1000 >= 800 else "low"} for i in range(3000))
    with site.served() as http:
        page.goto(str(http.base_url))
        recent = http.get("/status").json()["recent"]
        assert recent["acted"]["recall"] < 0.6 < recent["focus"]["recall"]
        figures = page.locator("#figures div")
        expect(figures.nth(0)).to_contain_text(f"Rule's recall of “high”{recent['acted']['recall']:.1%}")
        expect(figures.nth(1)).to_contain_text(f"Rule's precision{recent['acted']['precision']:.1%}")
        page.select_option("#thresholds-span", "recent")
        point = min(recent["tradeoff"]["points"], key=lambda point: abs(point["share"] - recent["acted"]["share"]))
        shares = [f"{point[name]:.1%}" for name in ("share", "precision", "recall")]
        expect(page.locator("#thresholds b")).to_have_text([str(point["threshold"]), *shares])


def test_each_event_of_a_list_is_answered_in_rows_that_add_up(page):
    texts = {"lost": "i lost my card", "fee": "a fee on my card"}
    site = Site(CalibratedNB()).feed({"text": texts[y], "label": y} for y in ["lost", "fee", "fee"] * 30)
    with site.served() as http:
        page.goto(str(http.base_url))
        answer = ask(page, '[{"text": "lost fee cards"}, {}, {"text": "a fee"}]')
        expect(answer.locator("h3")).to_have_text([f"Event {i} of 3" for i in (1, 2, 3)])
        expect(answer).to_contain_text("No field gave evidence, so this says nothing about the event")
        rows = [text.split("\t") for text in answer.locator("tbody").first.locator("tr").all_inner_texts()]
        odds = {name: float(size) * (1 if favoured == "lost" else -1) for name, favoured, size in rows}
        words = [name for name in odds if name.startswith("·")]
        assert set(words) == {"· lost", "· fee", "· (parts of new words)"}
        assert sum(map(odds.get, words)) == pytest.approx(odds["text"], abs=0.03)
        assert odds["starting point"] + odds["text"] == pytest.approx(odds["in all"], abs=0.02)


def test_a_phone_shows_six_names_and_a_reject_whole(page):
    names = ["billing", "refunds", "fraud", "access", "others", "travel"]
    site = Site().feed([*({"v": i % 6, "label": names[i % 6]} for i in range(600)), {"label": [None, True]}])
    page.set_viewport_size({"width": 360, "height": 700})
    with site.served() as http:
        page.goto(str(http.base_url))
        expect(page.locator(".matrix tbody td:first-child")).to_have_text(
            [re.compile(n) for n in sorted(names[1:]) + names[:1]]
        )
        clipped = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth).length"
        assert page.eval_on_selector_all("#confusion, .matrix :is(th, td)", clipped) == 0
        for part in ("not [null, true]", '{"label": [null, true]}'):
            assert page.locator("#rejects td", has_text=part).bounding_box()["width"] > 280


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_colour_of_text_can_be_read(page, scheme):
    def luminance(name):
        paint = "name => (document.body.style.color = `var(--${name})`, getComputedStyle(document.body).color)"
        channels = [int(part) / 255 for part in re.findall(r"\d+", page.evaluate(paint, name))]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.05 + 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    page.emulate_media(color_scheme=scheme)
    with Site().served() as http:
        page.goto(str(http.base_url))
        for text in ("ink", "faint", "first", "second", "good", "bad"):
            for ground in ("page", "card"):
                darker, lighter = sorted(map(luminance, (text, ground)))
                assert lighter / darker >= 4.5, (text, ground)  # WCAG's least contrast


def test_a_daemon_that_is_held_up_is_not_live_and_its_lag_is_unknown(page):
    site = marked_up()
    site.monitor.health.note_ready(True)
    with site.served() as http:
        page.goto(str(http.base_url))
        expect(page.locator("#state")).to_contain_text("held up: no progress for")
        expect(page.locator("#counts")).to_contain_text("Lagunknown")
        assert "streamnb_lag NaN" in http.get("/metrics").text
        site.monitor.note_broker(5, None)
        expect(page.locator("#state")).to_have_text("live")


def test_a_daemon_that_starts_in_an_outage_shows_no_zeros(page, tmp_path):
    options = ["--bootstrap-servers", f"127.0.0.1:{free_port()}", "--topic", "t", "--state-dir", "state"]
    with Process(tmp_path, "consume", *options, http=True) as daemon:
        daemon.until(lambda status: "broker" in status["starting"])
        assert "streamnb_model_classes NaN" in daemon.get("/metrics").text
        page.goto(daemon.url)
        expect(page.locator("#state")).to_contain_text("waiting for the broker")
        assert not re.search(r"\d|othing", page.inner_text("body"))


def test_the_demo_runs_ends_freezes_and_goes(page, tmp_path):
    with Process(tmp_path, "demo", "--dataset", "phishing", "--rate", 1000, http=True) as demo:
        demo.until(lambda status: status["events"] > 0)
        page.goto(demo.url)
        expect(page.locator("#state")).to_contain_text("finished")
        expect(page.locator("#counts")).to_contain_text("Events1,250")
        expect(page.locator("#counts")).to_contain_text("Events a second0")
        # In one step, since a refresh may replace the line between finding and measuring it.
        page.wait_for_function(
            "() => [...document.querySelectorAll('#accuracy polyline')].at(-1).getBBox().width > 200"
        )
        page.click("#try button")
        expect(page.locator("#answer")).to_contain_text("log odds")
        demo.send_signal(signal.SIGSTOP)
        expect(page.locator("#state")).to_contain_text("not responding")
        demo.send_signal(signal.SIGCONT)
        demo.send_signal(signal.SIGINT)
        assert "accuracy" in demo.ends_with(0)
        expect(page.locator("#state")).to_have_text("no connection")


def test_a_report_is_one_file(page, cli):
    hostile = "</script><!--" + MARKUP
    rows = [{"v": i % 2 + i % 3, "w": "ab"[i % 2], "label": [hostile, "ok"][i % 2]} for i in range(60)]
    Path("data").write_text("".join(json.dumps(row) + "\n" for row in rows))
    cli("compare", "data", "--candidate", "--feature w=ignore", "--candidate", "--model tan", "--report", "r.html")
    page.goto(Path("r.html").resolve().as_uri())
    expect(page.locator("#classes")).to_contain_text(hostile)
    expect(page.locator("#accuracy circle")).to_have_count(3)
    expect(page.locator("#try")).to_be_hidden()
    expect(page.locator("#best")).to_contain_text("The best by log loss is --model tan")
    expect(page.locator("#comparison td:first-child b")).to_have_text("--model tan")
    expect(page.locator("#model")).to_contain_text("tan model")
    page.select_option("#class", "ok")
    expect(page.locator("#portrait")).to_contain_text("bw100.0%")
    page.click("#comparison a")
    expect(page.locator("#model")).to_contain_text("calibrated model")
    assert page.locator("img").count() == 0


def test_a_history_shows_its_entities_and_its_fields(page, monkeypatch):
    monkeypatch.setattr("tests.web.site.FIELDS", ReservedFields(time_field="at"))
    site = Site(as_one_model(History(["card"], time="at", max_entities=5) | CalibratedNB()))
    cards = [*range(10, 13), *(i % 5 for i in range(500))]
    site.feed({"at": 1_700_000_000 + i, "card": card, "label": card == 0} for i, card in enumerate(cards))
    with site.served() as http:
        page.goto(str(http.base_url))
        expect(page.locator("#model")).to_contain_text("history of 5 entities (3 idle ones forgotten")
        expect(ask(page, '{"card": 0}')).to_contain_text("card.still_true")
