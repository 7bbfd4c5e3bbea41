"""The English in which people announce a change, and the words that say a thing has one value at a time."""

from cashew.text.words import stem

# By role. A phrase is written with underscores.
_PHRASES = {
    # The statement is offered as the present state of things, which may only add to the past one.
    "now": "now nowadays these_days from_now_on from_here_on going_forward henceforth",
    # It takes back something that was said.
    "corrects": """instead after_all correction actually scratch_that make_that on_second_thought changed_my_mind
        changed_our_minds change_of_plan change_of_plans i_meant""",
    # One value has given way to another.
    "changes": """moved changed updated revised corrected shifted reverted rolled_back switched went_back gone_back
        became become migrated ported converted rewritten rewrote rebuilt relocated transferred renamed rebranded
        upgraded downgraded postponed rescheduled delayed slipped deferred pushed_back brought_forward
        lowered increased reduced decreased bumped extended shortened doubled halved tightened relaxed trimmed
        scaled went_up gone_up down_to up_from down_from grew grown rose risen fell fallen""",
    # The same, where the old value comes next.
    "replaces": "replaced replaces swapped superseded supersedes succeeded succeeds traded",
    "former": "instead_of rather_than in_place_of",
    "hands": "took_over taken_over takes_over taking_over handed reassigned passed_to",
    "ends": """no_longer anymore any_more any_longer no_more stop stopped quit gave_up given_up ditched abandoned
        scrapped discontinued retired decommissioned phased_out cancelled canceled called_off removed revoked
        withdrawn dropped lifted stepped_down used_to""",
    # Both values hold.
    "adds": "also too as_well in_addition additional additionally another added alongside extra still",
    # It has not happened, or not for good.
    "hedges": """if maybe perhaps might could whether unless considering consider considered proposed propose
        suggested suggest thinking wish want_to wants_to hope_to today_only for_today just_today this_once
        temporarily""",
}
ROLES = {tuple(phrase.split("_")): role for role, phrases in _PHRASES.items() for phrase in phrases.split()}
LONGEST = max(map(len, ROLES))
OPENING = frozenset(phrase[0] for phrase in ROLES)
CHANGING = frozenset(("changes", "replaces", "hands"))
REPLACING = CHANGING | {"corrects", "former"}
ANNOUNCING = REPLACING | {"now", "ends"}

# These are changes only before "to", as in "pushed the launch to May".
CHANGES_TO = frozenset(
    "pushed pulled brought rolled cut raised dropped drops moving switching changing moves switches changes".split()
)
# A change that comes after one of these has been denied or only wished for.
UNDONE = frozenset(
    "not never nobody almost nearly wants wanted asked requested tried plans planning needs refused "
    "can should will".split()
)


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


# Words that carry little: one statement may use them where the other does not.
LIGHT = _stems(
    "use go goes went gone set happen take place schedule out up down back off onto make done come per each every "
    "all officially currently recently today yesterday always new next due"
)
# Common verbs, which after a plural subject have no ending to tell them by.
VERBS = frozenset(
    "use run go make take last need cost get expire start end begin happen meet live work require open close send "
    "return include support listen stay arrive come hold keep allow accept read write ship pay".split()
)
# One holder at a time.
HELD = _stems("own owner lead head charge chair manage manager maintain maintainer responsible assigned")
# A subject with one of these has one value at a time: "the default branch", "my dentist".
ATTRIBUTES = HELD | _stems(
    "default favourite favorite preferred primary main name title format colour color theme provider vendor "
    "supplier contact dentist doctor landlord boss employer port version room floor"
)
NAMED = _stems("name called")
PLACED = _stems("live based located stored kept hosted held meet sit tracked")
WRITTEN = _stems("written built implemented")
# These changes replace only a name, a place or a material.
RENAMING = ("renamed", "rebranded")
MOVING = ("moved", "relocated", "shifted")
REWRITING = ("rewritten", "rewrote", "rebuilt", "ported")
STARTING = _stems("start begin open")  # to extend a thing leaves its start alone
# Verbs with one object at a time, each with the preposition that it needs.
ONE_OBJECT = frozenset(
    [("report", "to"), ("work", "at"), ("work", "for"), ("prefer", ""), ("pin", "to")]
    + [(verb, after) for verb in HELD for after in ("by", "to")]
    + [(verb, after) for verb in PLACED | WRITTEN for after in ("in", "at", "on")]
    + [(verb, "") for verb in NAMED]
)
# Several names, days or addresses can follow these at once.
MANY = _stems(
    "allergic speak support include contain accept offer sell sold available compatible integrate export import "
    "work open closed publish translated sponsored certified tested reviewed covered access ship deliver allowed"
)
# A thing is in only one state of each line.
_STATES = (
    "enabled disabled",
    "open closed reopened resolved",
    "blocked unblocked",
    "allowed permitted forbidden banned",
    "optional required mandatory",
    "public private",
    "active inactive paused resumed",
    "approved rejected pending",
    "broken fixed failing passing",
)
STATES = {word: line for line in _STATES for word in line.split()}
# An instruction can ask for only one side of each line.
_ALTERNATIVES = (
    "british | american",
    "english | french | german | spanish | italian | portuguese | dutch | russian | chinese | japanese",
    "tabs | spaces",
    "single | double",
    "metric | imperial",
    "formal | informal casual",
    "short brief concise terse | long detailed verbose thorough",
    "snake_case | camelcase | pascalcase",
    "npm | pnpm | yarn | bun",
    "pip | uv | poetry | pipenv",
)
CHOICES = {stem(word): (line, side) for line in _ALTERNATIVES for side in line.split("|") for word in side.split()}
INSTRUCTING = _stems("keep give write prefer answer reply respond please")
PERMITTING = _stems("allow allowed permit permitted fine ok okay directly ever please")
POLARITY = frozenset("not never always avoid does do a an the".split())
FREQUENCIES = frozenset("hourly nightly daily weekly fortnightly monthly quarterly yearly annually".split())
ORDINALS = frozenset("first second third fourth fifth sixth seventh eighth ninth tenth".split())
DURATIONS = _stems("ms second sec minute min hour day week month year")
UNITS = DURATIONS | _stems("kb mb gb tb percent euro dollar pound utc")
