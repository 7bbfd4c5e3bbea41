"""Seeded, invented memories on many subjects, for brains of any size."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

# For each subject, a line of things and a line of troubles.
_LINES = """
billing service|invoice export|payment gateway|tax report|refund queue|price list
rounding errors|a missed audit|late payers|currency changes|duplicate charges
build pipeline|test suite|release branch|container image|lint job|staging cluster
flaky tests|a full disk|an expired certificate|slow builds|a bad merge
search index|query planner|replica|cache layer|schema migration|backup job
lock contention|stale reads|memory pressure|a missing index|replication lag
onboarding flow|mobile app|settings page|design system|checkout form|help centre
confused users|poor contrast|a drop in sign-ups|translation gaps|support tickets
vegetable bed|apple tree|compost heap|greenhouse|herb garden|rain barrel
late frost|aphids|heavy clay|a dry summer|hungry pigeons
sourdough starter|lentil stew|birthday cake|pizza dough|chicken stock|plum jam
too much salt|a cold kitchen|a nut allergy|a broken oven|unexpected guests
running plan|knee rehab|swimming lesson|sleep routine|yoga class|cycling trip
sore calves|bad weather|a busy week|the physio's advice|low energy
kitchen renovation|roof repair|boiler service|loft insulation|bathroom tiling|garden fence
a leak|a high quote|delivery delays|planning rules|damp walls
train journey|hotel booking|museum visit|ferry crossing|hiking route|visa application
a strike|school holidays|rising fares|a lost passport|storm warnings
thesis chapter|grant proposal|reading group|lab notebook|conference talk|field survey
reviewer comments|missing data|a funding cut|a new preprint|ethics approval
piano piece|choir concert|photo album|short story|chess opening|pottery class
a tricky passage|lack of practice|stage fright|a borrowed book|a rival's tip
hiring round|team budget|quarterly plan|vendor contract|office move|training day
a hiring freeze|legal review|shifting priorities|two resignations|customer feedback
""".strip().split("\n")
_SUBJECTS = dict(zip(_LINES[::2], _LINES[1::2], strict=True))
_FORMS = (
    "{who} reworked the {name} {thing} after {trouble} cost us {n} days.",
    "We decided to postpone the {name} {thing} because of {trouble}.",
    "The {thing} for {name} took {n} hours, mostly on account of {trouble}, and {other} wants a write-up.",
    "{who} thinks that {trouble} will keep hurting the {thing} until {other} finds time for {name}.",
    "I promised {who} a review of the {name} {thing} by the {n}th week.",
    "Ticket {code} covers {trouble} in the {thing}, and {who} has picked it up.",
    "It turns out that {trouble} was behind last month's trouble with the {name} {thing}. "
    "{who} found it by comparing notes with {other}, and we will check the {second} for the same thing.",
    "Has anyone asked {who} whether the {name} {thing} depends on the {second}?",
    "{who} and {other} compared the {thing} with the {second} and liked the first better, despite {trouble}.",
    "Note for {name}: allow {n} extra minutes for the {thing} whenever there is a risk of {trouble}.",
)
_SYLLABLES = "al be cor da el fi gan ha is jo ka lu mar ne ol pi ra sol ta ul ve win ya zo".split()


def _name(choose: random.Random, kinds: int) -> str:
    """One of so many invented names, the first few far more often than the rest."""
    number = int(kinds ** choose.random()) + len(_SYLLABLES)
    return "".join(_SYLLABLES[number // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(3)).title()


def statement(choose: random.Random, subject: str) -> str:
    thing, second = choose.sample(subject.split("|"), 2)
    return choose.choice(_FORMS).format(
        thing=thing,
        second=second,
        trouble=choose.choice(_SUBJECTS[subject].split("|")),
        n=choose.randint(4, 40),
        who=_name(choose, 400),
        other=_name(choose, 400),
        name=_name(choose, 12_000) + choose.choice(("ton", "wick", "dale", "ford")),
        code=f"{choose.choice(('OPS', 'WEB', 'HOME'))}-{choose.randint(100, 99_999)}",
    )


def statements(count: int, seed: int = 0) -> list[str]:
    choose = random.Random(seed)
    return [statement(choose, choose.choice(list(_SUBJECTS))) for _ in range(count)]


def questions(count: int, seed: int = 1) -> list[str]:
    choose = random.Random(seed)
    forms = (
        "What went wrong with the {}?",
        "Why did we postpone the {}?",
        "Who is looking at the {} these days?",
        "Plan the next step for the {}",
    )
    return [
        choose.choice(forms).format(choose.choice(choose.choice(list(_SUBJECTS)).split("|"))) for _ in range(count)
    ]


def conversations(messages: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """In the shape of a claude.ai export, spread over three years."""
    choose = random.Random(seed)
    for first in range(0, messages, 25):
        subject = choose.choice(list(_SUBJECTS))
        start = datetime(2023, 6, 1, tzinfo=UTC) + timedelta(days=1100 * first / messages)
        yield {
            "uuid": f"{seed}-{first}",
            "chat_messages": [
                {
                    "uuid": f"{seed}-{first}-{n}",
                    "sender": "assistant" if n % 3 == 1 else "human",
                    "text": statement(choose, subject),
                    "created_at": (start + timedelta(seconds=30 * n)).isoformat(),
                }
                for n in range(min(25, messages - first))
            ],
        }
