"""The page in real headless Chromium: ways in which it could mislead, or lose the user's place or work."""

import json
import signal
from datetime import UTC, datetime

import pytest
from dashboard_fixtures import PHONE, card, press, settled, tab
from helpers import FACTS, export, hook, live, write
from playwright.sync_api import expect
from sessions import Log

from cashew.records import LIVE
from cashew.views import injection_log

HERE = {"CASHEW_NO_DAEMON": "1"}
BOILER = "When is the boiler serviced?"
CY = "document.getElementById('graph')._cyreg.cy"


@pytest.mark.slow
def test_the_hits_above_the_line_are_those_that_the_hook_injects(brain, configure, request, tmp_path):
    configure({"hook": {"max_memories": 2}})
    (tmp_path / "mill").mkdir()
    for place in ("garage", "cellar", "annex"):
        brain.remember(f"The boiler in the {place} is serviced each September by Ingrid.")
    brain.remember("The boiler is serviced by my cousin.", tags=["vault:private"])
    mill = brain.remember("The boiler is serviced on 3 May.", project=str(tmp_path / "mill"))
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(export([BOILER]))), llm=False)
    page, url = map(request.getfixturevalue, ("page", "url"))
    page.goto(f"{url}&q={BOILER}")
    page.get_by_label("Show private").check()
    expect(page.get_by_text("kept from models by a tag")).to_be_visible()
    expect(page.get_by_role("button", name=mill.content)).to_contain_text("of another project")
    above = page.locator(".injected .text")
    here = above.all_text_contents()
    page.get_by_label("As a prompt in").select_option(mill.project)
    expect(page.locator(".injected")).to_contain_text(mill.content)
    assert not injection_log.injections(brain.store, LIVE, 20) and not any(
        memory.access_count for memory in brain.memories()
    )
    for shown, folder in ((here, tmp_path), (above.all_text_contents(), mill.project)):
        said = hook("prompt", prompt=BOILER, cwd=str(folder), env=HERE)
        assert len(shown) >= 2 and sorted(shown) == [text for text in live(brain) if text in said]


def test_activity_marks_a_forgotten_hit_shows_briefs_and_hides_private_words(brain, page, url):
    boiler = brain.remember(FACTS[3])
    brain.remember("Never deploy on Fridays.", rule=True)
    brain.remember("I see the oncologist on Mondays. The clinic is in Leeds.", tags=["vault:private"])
    hook("session-start", source="startup", env=HERE)
    assert hook("prompt", prompt=BOILER, env=HERE)
    assert hook("prompt", prompt=f"{BOILER} I see the oncologist on Mondays. Is the boiler due?", env=HERE)
    page.goto(f"{url}&view=activity")
    entries = page.locator(".injection")
    expect(entries).to_contain_text([BOILER, "A session began"])
    expect(entries.last).to_contain_text("Never deploy on Fridays.")
    assert "oncologist" not in page.content()
    press(page, boiler.content)
    press(page, "Forget")
    expect(entries.first.locator(".mark")).to_have_text("forgotten")
    expect(entries.first).to_contain_text(BOILER)
    page.get_by_label("Show private").check()
    expect(entries.first).to_contain_text("oncologist")


def test_a_double_click_is_one_action_which_can_be_undone(brain, page, url):
    brain.extract("\n".join([*FACTS, "The deadline is March 14.", "The deadline is March 28."]))
    for hours in (48, 12):
        brain.remember(f"Acme quotes last {hours} hours.")
    brain.sleep()
    brain.sleep()
    conflicts = brain.conflicts()
    page.goto(f"{url}&view=review")
    for side in ("older", "newer"):
        own = page.locator(".conflict > div", has=page.get_by_role("button", name=f"The {side} is true")).first
        expect(own.locator(".text")).to_have_text(conflicts[0][side == "newer"].content)

    def slow_double_click(name):
        """The second click comes once the page has been drawn again, and its buttons are on."""
        page.get_by_role("button", name=name).first.hover()
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            expect(page.get_by_role("button", name="Undo", exact=True)).to_be_enabled()

    slow_double_click("The older is true")
    assert len(conflicts) == 2 and brain.conflicts() == conflicts[1:]
    press(page, "Undo", exact=True)
    expect(page.locator(".conflict")).to_have_count(2)
    assert brain.conflicts() == conflicts
    page.get_by_role("button", name="Undo this sleep").dblclick()
    expect(card(page, "The last sleep")).to_contain_text("Cycle 1")
    expect(card(page, "The last sleep")).not_to_contain_text("not core")
    press(page, "Undo", exact=True)
    expect(card(page, "The last sleep")).to_contain_text("Cycle 2")


def test_asking_again_gives_fresh_results(brain, page, url):
    brain.remember(FACTS[3])
    page.goto(f"{url}&q=boiler")
    expect(page.locator("#panel .row")).to_have_count(1)
    brain.remember("The boiler stands in the cellar.")
    page.get_by_label("Search").press("Enter")
    expect(page.locator("#panel .row")).to_have_count(2)
    tab(page, "Memories")
    brain.remember(FACTS[0])
    tab(page, "Memories")
    expect(page.locator(".list .row")).to_have_count(3)


def test_on_a_phone_a_memory_is_in_view_the_place_is_kept_and_labels_can_be_read(brain, page, url):
    brain.extract("\n".join(f"Crate {n} holds spare part X{n * 7}." for n in range(40)))
    page.set_viewport_size(PHONE)
    for view, go_back in (("memories", page.go_back), ("map", lambda: press(page, "← Back"))):
        page.goto(f"{url}&view={view}")
        row = page.locator(".row").nth(30)
        row.scroll_into_view_if_needed()
        text, top = row.locator(".text").text_content(), row.bounding_box()["y"]
        row.click()
        expect(page.locator(".content")).to_have_text(text)
        expect(page.locator(".content")).to_be_in_viewport()
        go_back()
        expect(row).to_be_focused()
        assert row.bounding_box()["y"] == top and page.evaluate("document.documentElement.scrollWidth") <= 375
    sizes = f"{CY}.nodes().map((node) => node.style('label') && parseFloat(node.renderedStyle('font-size')))"
    assert min(page.evaluate(sizes)) >= 11
    brain.sleep()
    tab(page, "Map")
    expect(page.get_by_role("heading", name="Topics")).to_be_visible()
    assert min(page.evaluate(sizes)) >= 11


def test_growth_is_a_step_on_a_scale(brain, page, url, tmp_path):
    chats = json.dumps(export(FACTS[:9], start="2022-03-01T10:00:00"))
    brain.ingest(write(tmp_path / "conversations.json", chats), llm=False)
    brain.remember(FACTS[9])
    page.goto(f"{url}&view=activity")
    expect(page.locator(".scale span")).to_have_text(["10", "5", "0"])
    expect(page.locator(".dates span")).to_have_text(["2022-03-01", f"{datetime.now(UTC):%Y-%m-%d}"])
    heights = """(path) => [0.01, 0.25, 0.75, 0.99].map((share) => {
        const step = path.getTotalLength() / 999;
        const points = Array.from({ length: 999 }, (_, n) => path.getPointAtLength(step * n));
        return 100 - points.find(({ x }) => x >= 100 * share).y;
    })"""
    assert page.locator("path.stored").evaluate(heights) == [0, 0, 0, 100]
    assert page.locator("path.said").evaluate(heights) == [0, 90, 90, 100]


def test_an_edit_outlasts_the_theme_and_the_open_memory_is_marked(brain, page, url, tmp_path):
    chat = export(["Which ferry should we take to the island?", "The blue one, at dawn."])
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(chat)), llm=False)
    boiler = brain.remember(FACTS[3])
    page.goto(f"{url}&q=which ferry to the island")
    expect(page.get_by_role("button", name="The blue one")).to_contain_text("said just before or after a match")
    tab(page, "Map")
    press(page, boiler.content)
    press(page, "Edit")
    page.get_by_label("The new text").fill("Half a sent")
    press(page, "Switch between light and dark")
    page.get_by_label("Show private").check()
    settled(page)
    expect(page.get_by_label("The new text")).to_have_value("Half a sent")
    assert page.evaluate(f"{CY}.nodes('.open').map((node) => node.id())") == [boiler.id]


def test_a_wait_for_the_lock_is_shown_and_private_text_goes_without_the_server(brain, page, url, server):
    brain.remember(FACTS[3], tags=["vault:private"])
    page.goto(f"{url}&view=map")
    page.get_by_label("Show private").check()
    press(page, FACTS[3])
    with brain.store.writing():
        press(page, "Pin")
        expect(page.get_by_text("Waiting to write")).to_be_visible()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    expect(page.get_by_text("Waiting to write")).to_be_hidden()
    server.send_signal(signal.SIGINT)
    server.wait()
    page.get_by_label("Show private").uncheck()
    assert "boiler" not in page.content() and not page.locator("canvas").count()
    expect(page.locator("#page")).to_contain_text("The dashboard has stopped")


def test_a_selection_keeps_its_target_loses_what_is_hidden_and_works_by_keyboard(brain, page, url):
    for fact in FACTS[:5]:
        brain.remember(fact)
    brain.remember(FACTS[5], project="/work/ferry", time="2020-01-01")
    page.goto(f"{url}&view=memories")
    settled(page)
    page.keyboard.type("jx")
    page.get_by_label("To", exact=True).select_option("/work/ferry")
    page.get_by_label("Select row 2").click()
    press(page, "Move")
    expect(page.locator("#done")).to_contain_text("Moved 2")
    assert [memory.project for memory in brain.memories()].count("/work/ferry") == 3
    settled(page)
    page.keyboard.type("jxjxjx")
    press(page, FACTS[4])
    page.locator("#panel").get_by_role("button", name="Mark private").click()
    expect(page.locator(".bulk")).to_contain_text("2 selected")
    expect(page.locator(".bulk .changes").first).to_be_enabled()
    page.keyboard.type("b\n")
    expect(page.locator("#done")).to_contain_text("Forgot 2")


def test_an_edit_warns_of_a_correction_made_meanwhile(brain, page, url):
    fact = brain.remember("Standup is at 09:15.")
    page.goto(f"{url}&id={fact.id}")
    press(page, "Edit")
    brain.remember("Standup moved to 09:45.")
    page.get_by_label("The new text").fill("Standup is at 09:20.")
    press(page, "Save")
    expect(page.locator("#notice")).to_contain_text("corrected since")
    assert live(brain) == ["Standup moved to 09:45."]


def test_sessions_are_searched_rendered_linked_to_and_brought_back(brain, checkout, page, url):
    said = "**Bold** and `code`\n\n- one <img src=x onerror=alert(1)>\n- [two](javascript:alert(1))"
    Log(checkout, days_ago=1).turn("Remember that the vpn drops after 8 hours", said).into(brain)
    Log(checkout).turn("Repaint the checkout button", "It is green.").into(brain)
    page.goto(f"{url}&view=sessions")
    expect(page.get_by_label("Project")).to_contain_text("shop")
    page.get_by_label("Search sessions").fill("vpn")
    page.keyboard.press("Enter")
    expect(page.locator(".row.session")).to_have_count(1)
    page.goto(f"{url}&id={brain.recall('vpn')[0].id}")
    press(page, "show it in its session")
    expect(page.locator(".answer strong")).to_have_text("Bold")
    assert page.locator(".answer li").count() == 2 and not page.locator(".answer img, .answer a").count()
    press(page, "Forget this session")
    tab(page, "Review")
    press(page, "Bring back")
    expect(page.locator("#done")).to_contain_text("is back")
    assert len(brain.sessions()) == 2


def test_the_search_shows_just_the_messages_that_the_hook_quotes(brain, checkout, web):
    for number in range(3):
        log = Log(checkout, days_ago=1)
        for step in range(4):
            log.turn(
                f"Rework checkout page {number} in round {step}", f"Page {number} is reworked in round {step}."
            )
        log.into(brain)
    question = "what did we do yesterday?"
    found = web.get("/search", params={"q": question, "project": str(checkout)}).json()["results"]
    given, said = (
        [hit["content"] for hit in found if hit["injected"]],
        hook("prompt", prompt=question, cwd=str(checkout), env=HERE),
    )
    assert len(given) == 6 and all(text in said for text in given)


def test_an_import_is_counted_before_it_is_taken_back_and_an_emptied_page_gives_way(brain, page, url, tmp_path):
    notes = write(tmp_path / "notes" / "a.md", "\n".join(f"- {fact}" for fact in FACTS[:3])).parent
    brain.ingest(notes, llm=False)
    brain.remember(FACTS[0])
    page.goto(f"{url}&view=memories&source={notes}&offset=50")
    expect(page.locator(".list .row")).to_have_count(3)
    press(page, "Take back this import")
    expect(page.get_by_text("This retires 2 memories")).to_be_visible()
    press(page, "Take it back")
    press(page, "Undo", exact=True)
    expect(page.locator("#done")).to_contain_text("Undone")
    assert len(live(brain)) == 3
