"""What `cashew team publish` writes: the file as it is, less what the user has taken back, with what is new."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from cashew import paths, privacy, repository
from cashew.clients.claude_code import memory_folder
from cashew.config import Settings
from cashew.layers import RECONCILED, RULE
from cashew.projects import checkouts
from cashew.records import PRIVATE, Memory, View
from cashew.redact import scrub
from cashew.store import Store
from cashew.team import team_file
from cashew.team.checkout import checkout_of
from cashew.team.team_file import Entry, in_order, tidy
from cashew.team.team_stance import PUBLISHED, Stance
from cashew.text import traits
from cashew.text.display import one_line
from cashew.text.words import wording
from cashew.write.identity import statement_anchor
from cashew.write.writer import Writer

LONGEST_HEADING = 100  # a longer part is the cut opening of another memory, which may be made private later
_HOME_PATH = re.compile(r"(?<![\w.~-])(?:/home/|/Users/|/root/|/mnt/[a-z]/Users/|[A-Za-z]:[\\/]+Users[\\/]+)[\w.]")


@dataclass
class Publication:
    file: str
    added: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    kept: list[Entry] = field(default_factory=list, repr=False)
    rewritten: dict[str, Entry] = field(default_factory=dict)  # new entries whose paths were shortened, by memory
    left_out: list[str] = field(default_factory=list)  # memories that name somebody's home folder
    outdated: dict[str, str] = field(default_factory=dict)  # likewise for what the checkout lacks, and why


def _shortened(text: str, folders: Sequence[tuple[str, str]]) -> str:
    for folder, short in folders:
        text = re.sub(rf"(?<![\w.~-]){re.escape(folder)}(?![\w-]|\.\w)", short, text)
    return text


def _heading(store: Store, memory: Memory) -> str:
    heading = statement_anchor(memory.content, store.memories.field(memory.id, "heading"), None) or ""
    return " › ".join(part for part in one_line(heading).split(" › ") if len(part) < LONGEST_HEADING)


def _is_personal(file: str, top: str) -> bool:
    """A file that git ignores, or one of the agent's own notes that is not about the project."""
    if memory_folder.holding(Path(file)):
        text = Path(file).read_text("utf-8", "replace")[:2000] if os.path.isfile(file) else ""
        return not re.search(r"^[ \t]*type: *\W?(?:project|reference)", text, re.M)
    return os.path.basename(file).lower() == "claude.local.md" or (
        file.startswith(top + "/") and repository.is_ignored(top, file)
    )


def _shareable(store: Store, settings: Settings, view: View, top: str) -> list[Memory]:
    """The user's own statements about the project, and none about the user. Rules first."""
    shown = privacy.for_hook(view.within(RECONCILED), settings).without([PRIVATE])
    own = [
        memory
        for page in store.memories.pages(shown)
        for memory in page
        if memory.project == view.project and not (memory.from_team or memory.generated or memory.done)
    ]
    is_personal = cache(lambda file: _is_personal(file, top))
    own = [
        memory
        for memory in own
        if not (memory.layer != RULE and memory.traits & traits.PREFERENCE and memory.type in ("fact", "belief"))
        if not all(is_personal(mention.source) for mention in store.sources.mentions(memory.id))
    ]
    return sorted(own, key=lambda memory: (memory.layer != RULE, memory.content))


def plan(writer: Writer, folder: str, exclude_tags: Iterable[str] = ()) -> Publication:
    """What would change in the team's file. The project's folders become `.` in it, and the home folder `~`."""
    store, settings, home = writer.store, writer.settings, paths.user_home(writer.env)
    top, checkout, project = checkout_of(writer, folder)
    places = [
        top,
        checkout.folder,
        *(other.folder for other in store.projects.folders() if other.project == project),
    ]
    view, file = View(project=project, exclude_tags=tuple(exclude_tags)), Path(top, team_file.NAME)
    stance, before = Stance(store, settings, view.project or ""), team_file.read(file)
    folders = dict.fromkeys(places, ".") | dict.fromkeys({os.path.normpath(home), os.path.realpath(home)}, "~")
    longest_first = sorted(((f, short) for f, short in folders.items() if f != "/"), key=lambda f: -len(f[0]))
    after = [entry for entry in before if not stance.rejects(entry)]
    present = {(entry.heading, wording(entry.text)): entry for entry in after}
    result = Publication(str(file))
    checkouts.record(store)
    for memory in checkouts.marked(store, _shareable(store, settings, view, top), top):
        whole = tidy(scrub(_heading(store, memory))), tidy(scrub(memory.content))
        heading, text = (_shortened(part, longest_first) for part in whole)
        entry, key = Entry(memory.layer, heading, text), (heading, wording(text))
        if _HOME_PATH.search(f"{heading}\n{text}"):
            result.left_out.append(memory.id)
        elif memory.outdated and key not in present:
            result.outdated[memory.id] = memory.outdated[0]
        elif text and (key not in present or entry.layer == RULE != present[key].layer):
            if key in present:
                after.remove(present[key])
            after.append(entry)
            present[key] = entry
            if (heading, text) != whole:
                result.rewritten[memory.id] = entry
    result.added, result.removed = in_order({*after} - {*before}), in_order({*before} - {*after})
    result.kept = in_order({*before} & {*after})
    return result


def write(store: Store, publication: Publication) -> None:
    with store.writing():
        for memory_id, entry in publication.rewritten.items():
            store.sources.remember(PUBLISHED, wording(entry.text), memory_id)
    team_file.write(Path(publication.file), [*publication.kept, *publication.added])
