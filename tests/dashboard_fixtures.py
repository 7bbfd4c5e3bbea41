"""The real `cashew dashboard`, with headless Chromium and an HTTP client to call it."""

import shutil
import signal
import subprocess

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 375, "height": 700}
expect.set_options(timeout=20_000)


@pytest.fixture
def server(brain):
    command = ["cashew", "dashboard", "--port", "0", "--title", "<b>Mine</b>"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture
def url(server):
    return server.stdout.readline().split()[1]


@pytest.fixture
def web(url):
    base, token = url.split("/?token=")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx2.Client(base_url=f"{base}/api", headers=headers, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(server, browser):
    with browser.new_context(timezone_id="UTC") as context:
        opened, errors = context.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on(
            "request",
            lambda request: request.url.startswith(("http://127.0.0.1:", "data:")) or errors.append(request.url),
        )
        yield opened
    assert not errors


def press(page, name, exact=False):
    page.get_by_role("button", name=name, exact=exact).first.click()


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def tab(page, name):
    page.get_by_role("navigation").get_by_role("button", name=name).click()
    settled(page)


def card(page, title):
    return page.get_by_role("region", name=title)
