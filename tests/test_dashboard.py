"""The page in real headless Chromium: its views, and its guards."""

import json

import httpx2
from dashboard_fixtures import card, press, settled, tab
from helpers import FACTS, export, live, wait_until, write
from playwright.sync_api import expect
from sessions import Log, editing, failing, passing

SCRIPT = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'> boiler manual"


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
    page.goto(f"{url}&view=map")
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


def test_home_opens_on_the_lessons_and_has_the_rules_commitments_sessions_and_what_waits(
    brain, page, url, tmp_path
):
    (shop := tmp_path / "shop").mkdir()
    for days in (9, 2, 1):
        steps = failing("make deploy --fast", "Error: unknown option --fast"), passing("make deploy --quick")
        Log(shop, days_ago=days).turn(f"Rework checkout page number {days}", *steps, "It is reworked.").into(brain)
    [lesson] = brain.lessons()
    brain.remember("Never deploy on Fridays.", rule=True)
    brain.remember("Sign every ferry release.", rule=True, project="/work/ferry")
    promise = brain.remember("I will send Ingrid the customs forms.", type="commitment")
    brain.extract("Acme quotes last 48 hours.\nAcme quotes last 12 hours.")
    page.goto(url)
    expect(card(page, "Rules").locator(".row")).to_have_count(2)
    expect(card(page, "Recent sessions").locator(".row")).to_have_count(3)
    expect(card(page, "Waiting for you")).to_contain_text("1 possible conflict")
    expect(card(page, "Lessons")).to_contain_text("would have fired in 3 sessions, 3 failed")
    expect(page.get_by_role("img", name="0, 0, 2")).to_be_visible()
    page.get_by_text("Evidence").click()
    expect(card(page, "Lessons").locator("details .row")).to_have_count(3)
    press(page, "Accept as a rule")
    expect(card(page, "Rules")).to_contain_text(lesson.content)
    page.reload()
    press(page, "Undo", exact=True)
    expect(card(page, "Lessons")).to_contain_text(lesson.content)
    press(page, "Done", exact=True)
    expect(card(page, "Open commitments")).to_contain_text("None are open")
    assert brain.get(promise.id).done
    press(page, "Reword")
    page.get_by_label("The new text").fill("Deploy with --quick.")
    press(page, "Save")
    expect(card(page, "Lessons")).to_contain_text("Deploy with --quick.")
    press(page, "Dismiss")
    expect(card(page, "Lessons")).to_contain_text("None yet")
    page.get_by_label("Project").select_option(str(shop))
    expect(card(page, "Rules").locator(".text")).to_have_text(["Never deploy on Fridays."])


def test_sessions_by_project_and_agent_each_with_its_card_exchanges_and_facts(brain, page, url, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    log = Log(shop, days_ago=1).turn("Add a refund button to the cart", editing(shop / "cart.py"), "It is added.")
    log.turn("We decided to keep refunds in the ledger table.", "Refunds now go to the ledger table.")
    for n in range(25):
        log.turn(f"Polish refund screen number {n}", f"Screen {n} has been polished nicely.")
    log.into(brain)
    chats = export(*([f"Tell me about the ferry route number {n}."] for n in range(21)))
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(chats)), llm=False)
    page.goto(f"{url}&view=sessions")
    rows = page.locator(".session")
    expect(rows).to_have_count(20)
    press(page, "Older")
    expect(rows).to_have_count(2)
    page.get_by_label("Agent").select_option("claude-code")
    expect(rows).to_have_count(1)
    page.get_by_label("Project").select_option(str(shop))
    settled(page)
    rows.click()
    expect(card(page, "Add a refund button")).to_contain_text("cart.py")
    expect(card(page, "Add a refund button")).to_contain_text(f"claude --resume {log.id}")
    expect(card(page, "Learned from it")).to_contain_text("We decided to keep refunds in the ledger table.")
    expect(page.locator(".exchange")).to_have_count(20)
    page.get_by_text("1 step").click()
    expect(page.locator(".exchange").first).to_contain_text("Changed cart.py")
    before = live(brain)
    press(page, "Forget this session")
    expect(card(page, "Sessions")).to_contain_text("No session fits")
    press(page, "Undo", exact=True)
    expect(rows).to_have_count(1)
    assert live(brain) == before
    page.goto(f"{url}&view=memories&layer=episode")
    press(page, "Screen 24 has been")
    press(page, "Show it in its session")
    expect(page.locator(".exchange .open")).to_be_in_viewport()
    expect(page.locator(".pager")).to_contain_text("21–27 of 27")


def test_the_list_reaches_everything_and_changes_many_with_one_undo(brain, page, url, tmp_path):
    notes = "\n\n".join(f"Crate {n} holds spare part X{n * 7}." for n in range(90))
    brain.ingest(write(tmp_path / "junk" / "crates.md", notes), llm=False, tags=["junk"])
    brain.pin(brain.remember(FACTS[0], project="/work/ferry").id)
    brain.remember("Never deploy on Fridays.", rule=True, tags=["vault:private"])
    page.goto(f"{url}&view=map")
    press(page, "Older")
    expect(page.locator("#panel .pager")).to_contain_text("81–91 of 91")
    tab(page, "Memories")
    rows, pager = page.locator(".list .row"), page.locator("#page .pager")
    expect(pager).to_contain_text("1–50 of 91")
    page.get_by_label("Project").select_option("/work/ferry")
    expect(rows.locator(".mark")).to_have_text(["pinned"])
    page.get_by_label("Project").select_option("")
    page.get_by_label("Show private").check()
    page.get_by_label("Layer", exact=True).select_option("rule")
    expect(rows.locator(".mark")).to_have_text(["private"])
    page.get_by_label("Layer", exact=True).select_option("")
    page.get_by_label("Tag").select_option("junk")
    expect(pager).to_contain_text("of 90")
    page.get_by_label("Select this page").check()
    press(page, "Select all 90")
    expect(page.get_by_text("90 selected")).to_be_visible()
    press(page, "Forget", exact=True)
    expect(page.get_by_text("No memory fits")).to_be_visible()
    page.get_by_label("State").select_option("forgotten")
    page.get_by_label("Select row 1", exact=True).click()
    page.get_by_label("Select row 30", exact=True).click(modifiers=["Shift"])
    press(page, "Restore")
    expect(pager).to_contain_text("of 60")
    assert len(live(brain)) == 32
    page.get_by_label("State").select_option("")
    expect(rows).to_have_count(30)
    page.get_by_label("Select this page").check()
    page.get_by_label("To", exact=True).select_option("/work/ferry")
    press(page, "Move")
    expect(rows.filter(has_text="work/ferry")).to_have_count(30)
    page.get_by_label("Select this page").check()
    press(page, "Mark private")
    expect(rows.locator(".mark.private")).to_have_count(30)
    press(page, "Undo", exact=True)
    expect(rows.locator(".mark.private")).to_have_count(0)
    tab(page, "Activity")
    press(page, "crates.md")
    press(page, "Take back this import")
    press(page, "Take it back")
    expect(page.get_by_text("Retired 30 memories")).to_be_visible()
    expect(rows).to_have_count(2)
