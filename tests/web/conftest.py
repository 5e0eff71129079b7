"""Browser tests run in headless Chromium, or in Firefox with ASKLESS_BROWSER=firefox."""

import os
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, chromium, enter, firefox, served

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if os.environ.get("ASKLESS_BROWSER") == "firefox":
        launch = firefox
    elif CHROMIUM is None and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH (on Debian: apt install chromium)")
    else:
        launch = chromium
    with launch() as browser:
        yield browser


@pytest.fixture
def new_window(browser):
    """Opens a browser profile of its own. A script error in it fails the test."""
    faults = []
    with ExitStack() as stack:

        def open_window(**options):
            opened = stack.enter_context(browser.new_context(**options))
            opened.on("weberror", lambda error: faults.append(error.error))
            return opened

        yield open_window
    assert not faults


@pytest.fixture
def visit(new_window):
    """Serves a job, and opens it in a window for each name."""
    with ExitStack() as stack:

        def open_pages(job, names=("desk1",), viewport=None, **options):
            url = stack.enter_context(served(stack.enter_context(job), **options))
            size = viewport or {"width": 1000, "height": 700}
            pages = [new_window(viewport=size).new_page() for _ in names]
            for page, name in zip(pages, names, strict=True):
                enter(page, url, name)
            return pages

        yield open_pages
