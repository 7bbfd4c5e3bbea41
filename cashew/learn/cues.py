"""The English in which people announce a change, and other words that tell whether one fact replaces another."""

from collections.abc import Sequence

from cashew.text.words import stem

# By role. A phrase is written with underscores.
_PHRASES = {
    # The statement is offered as the present state of things.
    "now": """now nowadays these_days from_now_on from_here_on going_forward henceforth in_future as_of as_from
        from_today from_tomorrow effective lately instead after_all correction scratch_that make_that
        on_second_thought on_second_thoughts changed_my_mind changed_our_minds changed_our_mind change_of
        until_further_notice would_rather new_home new_venue from_next
        my_mistake i_meant has_since have_since""",
    # Something is over.
    "ends": """no_longer anymore any_more any_longer no_more stopped ceased quit gave_up given_up ditched abandoned
        scrapped discontinued retired decommissioned sunset phased_out cancelled canceled called_off removed revoked
        withdrawn withdrew lifted abolished axed killed dropped ended expired lapsed resigned stepped_down
        stood_down left shelved banned put_on_hold shut_down turned_off switched_off got_rid pulled_the_plug
        gone_off went_off parted_ways broke_up broken_up split_up""",
    # What follows is the old value.
    "former": "instead_of rather_than used_to formerly previously in_place_of away_from",
    "changes": """moved changed updated revised corrected shifted reverted rolled_back switched went_back gone_back
        went_over gone_over became become becomes flipped reversed""",
    "swaps": """replaced replaces swapped migrated ported converted rewritten rewrote rebuilt superseded supersedes
        succeeded succeeds transitioned cut_over traded in_favour_of in_favor_of repointed relocated transferred
        renamed rebranded reworked redesigned remapped rerouted repainted relicensed""",
    "hands": "took_over taken_over takes_over taking_over handed reassigned passed_to inherited promoted appointed",
    "reschedules": """postponed rescheduled delayed slipped deferred pushed_back pushed_out put_back brought_forward
        pulled_forward rebooked""",
    "resizes": """raised lowered increased reduced decreased bumped upgraded downgraded extended shortened
        lengthened doubled halved tripled tightened relaxed loosened expanded trimmed slashed scaled resized down_to
        went_up_to went_down_to gone_up_to gone_down_to down_from up_from grew grown rose risen fell fallen shrunk
        shrank jumped climbed upped widened narrowed""",
    "turns": """resumed reopened has_been_fixed been_resolved finally granted restored reinstated unblocked
        been_repaired been_closed been_filled was_fixed was_resolved got_fixed
        graduated turned_on switched_on back_on is_back are_back""",
    # Both values hold.
    "adds": "also too as_well in_addition additional additionally another both added alongside joined extra plus",
    "keeps": "still unchanged as_before as_ever",
    # It has not happened.
    "hedges": """if maybe perhaps might could would whether unless considering consider considered proposed propose
        proposal suggested suggest suggests wondering wonder thinking wish want_to wants_to hope_to hopes_to""",
    "passing": "today_only for_today just_today this_once only_today temporarily one_off",
    # The rest of the clause only explains.
    "explains": "because due_to owing_to so_that thanks_to",
    # These only look like cues.
    "idiom": """right_now for_now just_now only_now by_now until_now ended_up stopped_to stopped_by raised_a
        never_changed""",
}
ROLES = {tuple(phrase.split("_")): role for role, phrases in _PHRASES.items() for phrase in phrases.split()}
ROLE_NAMES = frozenset(_PHRASES)
OPENERS = frozenset(phrase[0] for phrase in ROLES)
LONGEST = max(map(len, ROLES))
VERB_ROLES = ("changes", "swaps", "hands", "reschedules", "resizes", "turns")
ANNOUNCING = frozenset(("now", "ends", "former", *VERB_ROLES))

# A change that comes after one of these has been denied or only wished for.
UNDONE = frozenset(
    "not never nobody almost nearly wants wanted asked asks requested requests tried plans planning intend intends "
    "needs refused can".split()
)

# These announce a change only with one of the words after them, as in "pushed the launch to May".
COMPLETED = {
    **dict.fromkeys("pushed pulled brought".split(), ("reschedules", {"back", "forward", "out", "to"})),
    **dict.fromkeys("cut dropped drops rises knocked".split(), ("resizes", {"to", "from"})),
    **dict.fromkeys(
        "moving switching changing migrating moves switches changes shifts".split(), ("changes", {"to", "from"})
    ),
    **dict.fromkeys("rolled dialled dialed".split(), ("changes", {"back", "down", "up"})),
    **dict.fromkeys("ramped cranked nudged crept".split(), ("resizes", {"down", "up"})),
    "turned": ("turns", {"on", "off"}),
    **dict.fromkeys("went gone".split(), ("resizes", {"from"})),
    "passed": ("hands", {"to"}),
    "shut": ("ends", {"down"}),
}


def may_announce(words: Sequence[str]) -> bool:
    """A quick look for a cue among lower-case words. It errs towards yes."""
    for at, word in enumerate(words):
        if word == "not" and at and words[at - 1][-1].isdigit():
            return True
        if word in COMPLETED or word in ("starting", "since", "update", "actually", "new", "stop", "scratch"):
            return True
        lengths = range(1, LONGEST + 1) if word in OPENERS else ()
        if any(ROLES.get(tuple(words[at : at + length])) in ANNOUNCING for length in lengths):
            return True
    return False


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


# Verbs and nouns that carry little: one statement may use them where the other does not.
LIGHT = _stems(
    "use run go goes went gone send sent set host store keep kept held hold locate location happen take place "
    "schedule plan base out up back last make call name done come per each every all officially currently "
    "actually recently today yesterday limit off address url venue threshold decided agreed chose"
)
# Common verbs, which after a plural subject have no ending to tell them by.
VERBS = frozenset(
    "use run go make take last need cost get expire start end begin happen meet live work require open close send "
    "return include support listen stay arrive come hold keep allow accept read write ship pay".split()
)
IN_CHARGE = _stems("own owner responsibility ownership manage maintain maintainer responsible handle")
# One holder at a time.
EXCLUSIVE = _stems("own lead head charge chair run look assigned host")
# A subject with one of these has one value at a time: "the default branch", "my dentist".
ATTRIBUTES = _stems(
    "default favourite favorite preferred primary current name title colour color format language theme mode level "
    "version provider vendor supplier publisher contact dentist doctor landlord boss employer"
)
# A change that does again what the old statement says was done.
REDONE = {
    **dict.fromkeys(("rewritten", "rewrote", "ported"), ("written", "built", "implemented")),
    "rebuilt": ("written", "built"),
    **dict.fromkeys(("renamed", "rebranded"), ("called", "named", "name")),
}
# Several values can hold at once.
MANY = _stems(
    "allergic allergy speak support like love enjoy know include contain accept offer sell play mentor visit need "
    "require depend learn teach read collect available integrate compatible member friend own drink eat export "
    "import certified afraid grow call ship"
)
AT_A_PLACE = _stems("live sit meet based located stay held rehearse stored kept hosted")
CIRCUMSTANCES = _stems(
    "staging production prod development dev qa uat sandbox local weekday weekend summer winter preview"
)
# The two ends of one thing, which are different facts about it.
BOUNDS = _stems("start begin open end close finish expire minimum maximum first")
STATUS = frozenset(
    "enabled disabled cancelled canceled blocked unblocked open closed done finished resolved fixed broken active "
    "inactive deprecated approved rejected allowed permitted forbidden banned optional required mandatory public "
    "private paused pending waiting down beta awaiting vacant filled signed accepted draft".split()
)
FREQUENCIES = frozenset(
    "hourly nightly daily weekly fortnightly monthly quarterly yearly annually once twice".split()
)
ORDINALS = frozenset("second third fourth fifth sixth seventh eighth ninth tenth".split())
UNITS = _stems("second sec minute min hour hr day week month year ms kb mb gb tb mib gib percent euro dollar pound")
