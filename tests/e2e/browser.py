"""Debian's headless Chromium, through Playwright."""

import contextlib
import shutil


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@contextlib.contextmanager
def opened(browser, url, **options):
    """The page must raise no error, and ask for nothing from elsewhere."""
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options)
    troubles = []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("request", lambda request: request.url.startswith(url) or troubles.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert troubles == []
