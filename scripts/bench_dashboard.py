"""Time each view of the dashboard in headless Chromium, from navigation to content, on a copy of a brain.

Usage: python scripts/bench_dashboard.py BRAIN [--no-sleep] [--repeats N]

The copy sleeps once, so that it has topics, gets some private memories, and has prompts logged. Each view is first
opened in a dashboard that has just started, with a browser cache that is empty. It exits 1 if one takes a second.
"""

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from harness import CASHEW, use_home
from playwright.sync_api import Browser, Page, sync_playwright

from cashew import Brain
from cashew.dashboard.api import PUBLIC
from cashew.english import gist
from cashew.records import LIVE, PRIVATE, utc_now
from cashew.store import Store, backups
from cashew.store.activity import Delivery

LIMIT_SECONDS = 1.0
SELECTED = 50
# Resolves to the milliseconds from the start of the navigation to the frame after the view was drawn.
DRAWN = """() => new Promise((resolve) => {
    const look = () => requestAnimationFrame(document.querySelector("main[aria-busy=false]")
        ? () => resolve(performance.now()) : look);
    look();
})"""


def prepare(original: Path, folder: Path, *, sleep: bool) -> tuple[Path, dict[str, dict[str, object]]]:
    """The copy, and the address of each view."""
    store = Store.open(original, create=False)
    copy = backups.create(store.db, folder, utc_now(), "")
    store.close()
    with Brain.open(copy) as brain:
        if sleep:
            brain.sleep(llm=False)
        total = brain.store.catalogue.page(LIVE, limit=0).total
        some = brain.memories(limit=40, offset=total // 2)
        for memory in some[:10]:
            brain.retag(memory.id, add=[PRIVATE])
        for memory in some[10:]:
            brain.mark_used(
                [], delivered=Delivery("", "prompt", gist.opening(memory.content, 160), {memory.id: 0.9})
            )
        shown = brain.store.catalogue.page(brain.scoped(PUBLIC), limit=1).memories[0]
        choices, sessions, topics = (
            brain.store.catalogue.choices(PUBLIC),
            brain.sessions(PUBLIC, limit=1),
            brain.topics(PUBLIC),
        )
        print(f"{total:,} memories, {copy.stat().st_size / 1e6:,.0f} MB\n")
    views: dict[str, dict[str, object]] = {
        "Home": {},
        "Sessions": {"view": "sessions"},
        "Memories": {"view": "memories"},
        "Memories, last page": {"view": "memories", "offset": max(total - 200, 0)},
        "Memories of a source": {"view": "memories", "source": choices["sources"][0]["root"]},
        "Forgotten memories": {"view": "memories", "state": "forgotten"},
        "A memory": {"view": "memories", "id": shown.id},
        "Map": {"view": "map"},
        "Search": {"q": gist.opening(some[-1].content, 60)},
        "Review": {"view": "review"},
        "Activity": {"view": "activity"},
    }
    if sessions:
        views["A session"] = {"view": "sessions", "session": sessions[0].id}
    if topics:
        views["A topic"] = {"view": "map", "topic": topics[0].id}
    if topics and topics[0].subtopics:
        views["A subtopic"] = views["A topic"] | {"subtopic": topics[0].subtopics[0].id}
    return copy, views


@contextmanager
def dashboard(brain: Path, browser: Browser) -> Iterator[tuple[Page, str, int]]:
    """A page, the dashboard's address and its process id."""
    command = [CASHEW, "dashboard", "--port", "0", "--db", str(brain)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            url = process.stdout.readline().split()[1]
            with browser.new_context() as context:
                yield context.new_page(), url, process.pid
        finally:
            process.send_signal(signal.SIGINT)


def cpu_seconds(pid: int) -> float:
    """Not a number where there is no /proc."""
    stat = Path(f"/proc/{pid}/stat")
    if not stat.exists():
        return float("nan")
    return sum(map(int, stat.read_text().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def open_view(page: Page, address: str) -> float:
    page.goto(address, wait_until="commit")
    milliseconds = page.evaluate(DRAWN)
    if page.get_by_text("This cannot be shown").count():
        raise SystemExit(page.locator("#page").inner_text())
    return float(milliseconds) / 1000


def time_a_change(page: Page, url: str) -> None:
    open_view(page, f"{url}&view=memories")
    page.get_by_label("Select this page").check()
    for name, done in (("Forget", "Forgot "), ("Undo", "Undone.")):
        button = page.get_by_role("button", name=name, exact=True)
        button.click(trial=True)
        started = time.perf_counter()
        button.click()
        page.locator("#done", has_text=done).wait_for()
        print(f"{name} {SELECTED} memories: {time.perf_counter() - started:.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("brain", type=Path)
    parser.add_argument("--no-sleep", action="store_true", help="the brain has topics already")
    parser.add_argument("--repeats", type=int, default=3, help="openings after the first")
    options = parser.parse_args()
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        use_home(Path(scratch))
        brain, views = prepare(options.brain, Path(scratch), sleep=not options.no_sleep)
        starts, firsts = [], []
        print("| View | First opening | The server's CPU for it | Later, median |\n|---|---|---|---|")
        for name, query in views.items():
            started = time.perf_counter()
            with dashboard(brain, browser) as (page, url, pid):
                starts.append(time.perf_counter() - started)
                address, before = f"{url}&{urlencode(query)}", cpu_seconds(pid)
                firsts.append(open_view(page, address))
                cpu = cpu_seconds(pid) - before
                later = statistics.median(open_view(page, address) for _ in range(max(options.repeats, 1)))
            print(f"| {name} | {firsts[-1]:.2f} s | {cpu:.2f} s | {later:.2f} s |", flush=True)
        print(f"\nFrom `cashew dashboard` to its address: {statistics.median(starts):.1f} s")
        with dashboard(brain, browser) as (page, url, _):
            time_a_change(page, url)
    return int(max(firsts) >= LIMIT_SECONDS)


if __name__ == "__main__":
    raise SystemExit(main())
