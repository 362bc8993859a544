"""The page of a model with tenants, in a real browser."""

import contextlib

from playwright.sync_api import expect

from tests.service.server import Server
from tests.tenants.streams import new_model, stream
from tests.web.site import MARKUP
from tests.web.test_review import shows


def test_the_page_shows_and_labels_one_tenant(page, tmp_path):
    server = Server(tmp_path, new_model())
    server.events([event | {"label": label} for event, label, _ in stream(0, 80)])
    server.events([{"customer": name, "id": 1, "text": f"taxi for {name}"} for name in ("tenantann", "tenantbob")])
    server.events({"customer": MARKUP, "label": MARKUP})
    with contextlib.closing(server.service), server.served() as http:
        page.goto(str(http.base_url))
        expect(page.locator("#model")).to_contain_text("5 tenants, 3 shared classes")
        expect(page.locator("#classes")).to_contain_text("(private class)")
        page.fill("#tenant", "tenantbob")
        page.keyboard.press("Enter")
        expect(page.locator("#tenant-classes")).to_contain_text("secretclassbob")
        shows(page, "taxi for tenantbob")
        assert not [name for name in ("tenantann", "secretclassann", "shopann") if name in page.content()]
        page.keyboard.type("/gifts\n")
        shows(page, "No event is waiting")
        tenants = server.service.served.model.tenants
        assert tenants["tenantbob"]["gifts"] == 1 and "gifts" not in tenants["tenantann"]
        page.fill("#tenant", MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator("#tenant-classes")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
