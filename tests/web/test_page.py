"""The page in a real browser."""

import json
import signal
from pathlib import Path

from playwright.sync_api import expect

from tests.web.site import MARKUP, Site, marked_up
from tools.processes import Process


def ask(page, event):
    page.fill("#event", event)
    page.click("button")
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
        expect(page.locator("#confusion")).to_contain_text("0 mistakes in its 20 events")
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


def test_the_demo_runs_ends_freezes_and_goes(page, tmp_path):
    with Process(tmp_path, "demo", "--dataset", "phishing", "--rate", 1000, http=True) as demo:
        demo.until(lambda status: status["events"] > 0)
        page.goto(demo.url)
        expect(page.locator("#state")).to_contain_text("finished")
        expect(page.locator("#counts")).to_contain_text("Events1,250")
        expect(page.locator("#counts")).to_contain_text("Events a second0")
        assert page.locator("#accuracy polyline").last.bounding_box()["width"] > 200
        page.click("button")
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
