"""The page in real headless Chromium."""

import shutil
import signal
import subprocess

import httpx2
import pytest
from helpers import FACTS, live, wait_until
from playwright.sync_api import expect, sync_playwright

SCRIPT = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'> boiler manual"
expect.set_options(timeout=20_000)


@pytest.fixture
def url(brain):
    with subprocess.Popen(
        ["cashew", "dashboard", "--port", "0", "--title", "<b>Mine</b>"], stdout=subprocess.PIPE, text=True
    ) as process:
        yield process.stdout.readline().split()[1]
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture
def page(url):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()
        errors = []
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on(
            "request",
            lambda request: request.url.startswith(("http://127.0.0.1:", "data:")) or errors.append(request.url),
        )
        yield opened
    assert not errors


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def test_search_open_edit_forget_and_restore(brain, page, url):
    page.goto(url)
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    assert page.title() == "<b>Mine</b>" and "token" not in page.url
    brain.extract("\n".join(FACTS))
    brain.remember(SCRIPT)
    page.keyboard.press("/")
    page.keyboard.type("when is the boiler serviced\n")
    expect(page.locator(".gate")).to_contain_text("0.83")
    expect(page.locator("#panel")).to_contain_text(SCRIPT)
    page.get_by_role("button", name=FACTS[3]).press("Enter")
    press(page, "Forget")
    wait_until(lambda: FACTS[3] not in live(brain))
    press(page, "Restore")
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    press(page, "Edit")
    page.get_by_label("The new text").fill("The boiler is serviced each May.")
    press(page, "Save")
    expect(page.get_by_role("heading", name="Corrections")).to_be_visible()
    assert brain.recall("boiler serviced")[0].permanent and page.evaluate("window.hacked") is None


def test_private_memories_are_hidden_until_asked_for(brain, page, url):
    brain.remember(FACTS[3])
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{url}&q=boiler")
    press(page, FACTS[3])
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    press(page, "Mark private")
    expect(page.get_by_text("Nothing relevant")).to_be_visible()
    page.get_by_label("Show private").check()
    expect(page.get_by_role("button", name=FACTS[3])).to_be_visible()


def test_the_map_review_and_activity(brain, page, url):
    brain.extract("\n".join([*FACTS, "The deadline is March 14.", "The deadline is March 28."]))
    brain.sleep()
    page.goto(url)
    page.get_by_label("Colour by").select_option("tier")
    expect(page.locator("#legend")).to_have_text("long-term")
    press(page, brain.topics()[0].label)
    expect(page.locator("#panel .text")).to_have_count(brain.topics()[0].size)
    press(page, "Review")
    press(page, "The newer is true")
    expect(page.get_by_text("No memories seem to contradict")).to_be_visible()
    press(page, "Undo this sleep")
    expect(page.get_by_text("has not slept yet")).to_be_visible()
    press(page, "Activity")
    expect(page.get_by_role("img", name="Growth to 11 memories")).to_be_visible()


def test_the_guards_hold(brain, page, url, llm, cashew):
    memory, (base, token) = brain.remember(FACTS[3]), url.split("/?token=")
    with httpx2.Client(base_url=base, trust_env=False, headers={"Authorization": f"Bearer {token}"}) as client:
        assert client.get("/api/graph").status_code == 200 and client.get("/api/graph?topic=x").status_code == 400
        for headers in (
            {"Authorization": ""},
            {"Authorization": "Bearer wrong"},
            {"Host": "rebound.example"},
            {"Origin": "http://other.example"},
        ):
            assert {client.get(path, headers=headers).status_code for path in ("/", "/api/graph")} == {403}
    page.goto(url)
    page.goto(llm.url)  # a page of another origin, in the browser that holds the cookie
    attempts = """async ([base, id]) => {
        const post = {method: "POST", mode: "no-cors", credentials: "include", body: '{"action": "forget"}'};
        await fetch(`${base}/api/memory/${id}`, post).catch(() => {});
        return fetch(`${base}/api/graph`, {credentials: "include"}).then((r) => r.text(), () => "blocked");
    }"""
    assert page.evaluate(attempts, [base, memory.id]) == "blocked" and live(brain) == [FACTS[3]]
    assert "loopback only" in cashew("dashboard", "--host", "0.0.0.0", code=1).stderr
    assert "another with --port" in cashew("dashboard", "--port", base.rsplit(":", 1)[1], code=1).stderr


def test_a_neighbour_is_listed_once_and_with_its_project(brain, page, url):
    old, _ = (brain.remember(f"Acme quotes last {n} hours.", project="/work/north/api") for n in (48, 12))
    page.goto(url)
    page.get_by_role("button", name=old.content).click()
    neighbour = page.locator("#panel .row", has_text="12 hours")
    expect(neighbour).to_contain_text("tension")
    expect(neighbour).to_contain_text("north/api")
