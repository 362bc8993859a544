import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import unavailable


@pytest.fixture(scope="module")
def browser():
    chromium = (
        os.environ.get("STREAMNB_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if not chromium:
        unavailable("the page tests need Chromium on the PATH or in STREAMNB_TEST_CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:")) or errors.append(r.url))
    yield page
    page.close()
    assert not errors
