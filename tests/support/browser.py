"""Real Chromium, driven by Playwright. A test module imports both fixtures."""

import os
import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
import pytest_asyncio
from playwright.async_api import Page, async_playwright, expect

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
_PATIENCE_MS = 60_000
_HOW_TO_GET_IT = (
    "needs Chromium: install it (`apt install chromium`), or set BERTH_CHROMIUM to its path"
)

in_browser = pytest.mark.asyncio(loop_scope="session")


def chromium():
    names = [given] if (given := os.environ.get("BERTH_CHROMIUM")) else _NAMES
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    if os.environ.get("BERTH_REQUIRE_BROWSER"):
        pytest.fail(f"BERTH_REQUIRE_BROWSER is set, and this {_HOW_TO_GET_IT}", pytrace=False)
    pytest.skip(_HOW_TO_GET_IT)


@dataclass
class Tab:
    """A page, and all that it asked for and complained of."""

    page: Page
    requests: list = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    origin: tuple[str, str] | None = None
    # Chromium itself logs each request that fails. A test names the failures that it causes.
    expected: tuple[str, ...] = ()

    async def open(self, url):
        self.origin = urlsplit(url)[:2]
        await self.page.goto(url)
        return self.page

    def note(self, message):
        is_expected = message.text.startswith("Failed to load resource") and any(
            each in message.text for each in self.expected
        )
        if message.type in ("error", "warning") and not is_expected:
            self.errors.append(f"{message.text} at {message.location['url']}")

    async def elements(self):
        return await self.page.evaluate("document.querySelectorAll('*').length")

    async def close(self):
        """Leave before the server does, or its going would be an error."""
        await self.page.goto("about:blank")


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def browser():
    path = chromium()
    expect.set_options(timeout=_PATIENCE_MS)
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser,
    ):
        yield browser


@pytest_asyncio.fixture(loop_scope="session")
async def tab(browser):
    """Fails its test if the page logs an error, or sends a request to another origin."""
    async with await browser.new_context(locale="en-GB", timezone_id="UTC") as context:
        context.set_default_timeout(_PATIENCE_MS)
        tab = Tab(await context.new_page())
        context.on("request", lambda request: tab.requests.append(request))
        context.on("console", tab.note)
        context.on("weberror", lambda thrown: tab.errors.append(str(thrown.error)))
        yield tab
    assert tab.errors == []
    assert {urlsplit(each.url)[:2] for each in tab.requests} == {tab.origin}
