"""A headless browser and a served job, for the page's benchmark, tests and screenshot."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import Browser, Page, sync_playwright

from askless import Job
from askless.web import serve

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
READY = '#stage[aria-busy="false"]'


@contextmanager
def chromium() -> Iterator[Browser]:
    if CHROMIUM is None:
        raise FileNotFoundError("There is no chromium on PATH. On Debian: apt install chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser,
    ):
        yield browser


@contextmanager
def firefox() -> Iterator[Browser]:
    """The stock browser, by WebDriver BiDi. Playwright 1.58 drives ESR 153, and 1.66 does not."""
    if FIREFOX is None:
        raise FileNotFoundError("There is no firefox on PATH. On Debian: apt install firefox-esr")
    with (
        sync_playwright() as playwright,
        playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX) as browser,
    ):
        yield browser


def enter(page: Page, url: str, name: str) -> None:
    """Opens the page for the first time in its window, and gives it a name."""
    page.goto(url)
    page.get_by_role("textbox", name="Your name").fill(name)
    page.keyboard.press("Enter")
    shown(page)


@contextmanager
def served(job: Job, **options: Any) -> Iterator[str]:
    """Serves the job from another thread, and gives the page's address."""
    address: Future[str] = Future()
    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(serve, job, announce=address.set_result, **options)
        wait([serving, address], return_when="FIRST_COMPLETED")
        if serving.done():
            serving.result()
        try:
            yield address.result()
        finally:
            if not wait([serving], timeout=0).done:
                close = address.result().replace("/?", "/api/close?")
                build_opener(ProxyHandler({})).open(close, b"").close()
            serving.result()


def shown(page: Page) -> int | None:
    """The id of the question on screen, once the page is at rest."""
    page.wait_for_selector(READY)
    return page.evaluate("Number(document.querySelector('.rows')?.dataset.question) || null")
