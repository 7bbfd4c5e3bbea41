"""Following a team's file: the user's consent, and keeping the brain in line with the file.

Consent is a random token that is both in the brain and in the checkout's git folder, which no clone or pull can
write to. So it holds for one checkout, and not for another that claims its remote or takes over its folder.
"""

import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from cashew import paths, privacy
from cashew.errors import CashewError, NotFound
from cashew.layers import RULE
from cashew.records import TEAM_KIND, Draft, Learned, Source, View
from cashew.redact import scrub
from cashew.search.embeddings import VECTORS_DUE
from cashew.store import Store
from cashew.store.database import BUSY_SECONDS
from cashew.team import team_file
from cashew.team.checkout import checkout_of
from cashew.team.team_file import Entry
from cashew.team.team_stance import Stance
from cashew.text.words import digest
from cashew.write import identity, truth
from cashew.write.documents import drop_sources
from cashew.write.writer import Entry as Ready
from cashew.write.writer import Writer

log = logging.getLogger("cashew")
TOKEN_FILE = "cashew-team"
BEGUN = "begun "  # before the stamp of a file that is partly taken in
BATCH = 128
# What is done while a prompt waits. The daemon's next chore does the rest.
QUICK_ENTRIES = 24
QUICK_CHARS = 8000
QUICK_RETIREMENTS = 200
QUICK_WAIT_SECONDS = 0.2


@dataclass(frozen=True)
class Followed:
    folder: str
    project: str
    git_dir: str
    token: str

    @property
    def file(self) -> Path:
        return Path(self.folder, team_file.NAME)

    @property
    def source(self) -> Source:
        return Source(TEAM_KIND, str(self.file), str(self.file))

    def stamp(self) -> str:
        try:
            status = os.stat(self.file)
        except OSError:
            return "missing"
        return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    def entries(self) -> list[Entry]:
        return team_file.read(self.file) if _token_in(self.git_dir) == self.token else []


def _token_in(git_dir: str) -> str:
    file = Path(git_dir, TOKEN_FILE)
    return file.read_text("ascii", "replace") if file.is_file() else ""


def followed(store: Store) -> list[Followed]:
    """Taking the file back with `cashew sources remove` ends the following too."""
    found = [Followed(folder, *json.loads(rest)) for folder, rest in store.sources.remembered(TEAM_KIND).items()]
    return [team for team in found if store.sources.find(TEAM_KIND, team.source.locator)]


def start(writer: Writer, folder: str) -> Learned:
    store, (top, checkout, project) = writer.store, checkout_of(writer, folder)
    team_file.read(Path(top, team_file.NAME))  # a file that is refused is not followed
    if not (token := _token_in(checkout.git_dir)):
        paths.write_atomically(Path(checkout.git_dir, TOKEN_FILE), token := os.urandom(16).hex())
    team = Followed(top, project, checkout.git_dir, token)
    with store.writing():
        store.sources.remember(TEAM_KIND, top, json.dumps([project, checkout.git_dir, token]))
        store.sources.ensure(team.source)
    return update(writer, team)


def stop(writer: Writer, folder: str) -> int:
    """Returns how many memories that retired."""
    store, top = writer.store, checkout_of(writer, folder)[0]
    for team in followed(store):
        if team.folder == top:
            with store.writing():
                store.sources.remember(TEAM_KIND, team.folder, None)
                return drop_sources(writer, store.sources.under(team.source.locator, TEAM_KIND))
    raise NotFound(f"{top} is not followed. `cashew sources list` shows the team files that are.")


def is_due(store: Store, team: Followed) -> bool:
    """Whether the file has changed. The daemon leaves one that it has begun to its chore."""
    known, stamp = store.sources.find(TEAM_KIND, team.source.locator), team.stamp()
    if known is None or known.version == stamp:
        return False
    return not (known.version == BEGUN + stamp and store.index.warm and store.db.meta(VECTORS_DUE))


def _prepared(writer: Writer, team: Followed, project: str, item: str, entry: Entry) -> Ready:
    """It has a fingerprint of its own, so that the file can never touch a memory of the user's."""
    draft = Draft(
        text=scrub(entry.text),
        form="rule" if entry.layer == RULE else "statement",
        context=entry.heading or None,
        heading=entry.heading or None,
        project=project,
        item=item,
    )
    ready = writer.prepare(draft, team.source)
    own = identity.fingerprints(
        writer.store, ready.draft.text, project, digest(TEAM_KIND, entry.layer, entry.heading)
    )
    ready.fingerprint = next(iter(writer.store.memories.matching(own)), own[0])
    return ready


def _is_wanted(entry: Entry, stance: Stance) -> bool:
    if privacy.marks_private(entry.text) or not any(map(str.isalnum, scrub(entry.text))):
        return False
    return not (stance.holds(entry) or stance.rejects(entry))


def _quick_share(new: list[str], entries: dict[str, Entry]) -> list[str]:
    chars, share = 0, []
    for item in new[:QUICK_ENTRIES]:
        if (chars := chars + len(entries[item].text) + len(entries[item].heading)) > QUICK_CHARS:
            break
        share.append(item)
    return share


def update(writer: Writer, team: Followed, *, quick: bool = False) -> Learned:
    """Retire what left the file and store what is new. With `quick`, only as much as a prompt can wait for."""
    store, report, now = writer.store, Learned(), writer.clock()
    stamp, project = team.stamp(), store.projects.current(team.project)
    entries = {digest(project, e.layer, e.heading, e.text)[:16]: e for e in team.entries()}
    source_id, stance = store.sources.ensure(team.source), Stance(store, writer.settings, project)
    stored = store.sources.items(source_id)
    # An item without a memory was passed over. A full run looks at it again.
    new = [item for item in entries if (item not in stored if quick else not stored.get(item))]
    gone = [item for item in stored if item not in entries]
    adding, retiring = (_quick_share(new, entries), gone[:QUICK_RETIREMENTS]) if quick else (new, gone)
    wait = QUICK_WAIT_SECONDS if quick else BUSY_SECONDS
    with store.db.bookkeeping(wait):
        report.retired = truth.unsourced(store, store.sources.drop_items(source_id, retiring, now), now)
    for start in range(0, len(adding), BATCH):
        batch = adding[start : start + BATCH]
        ready = [_prepared(writer, team, project, i, entries[i]) for i in batch if _is_wanted(entries[i], stance)]
        writer.embed(ready)
        with store.db.bookkeeping(wait):
            if team not in followed(store):  # the user stopped following meanwhile
                return report
            writer.commit(ready, report)
            for item in set(batch) - {entry.item for entry in ready if entry.memory_id} - stored.keys():
                store.sources.mention(source_id, item, None, said_at=now.timestamp())
            store.index.graph_changed()
    with store.db.bookkeeping(wait):
        is_done = (adding, retiring) == (new, gone)
        store.sources.mark_read(source_id, team.source, stamp if is_done else BEGUN + stamp, "-", now)
        if not is_done and store.vectors.enabled:
            store.db.set_meta(VECTORS_DUE, 1)
    return report


def update_due(writer: Writer, view: View, *, quick: bool = False) -> None:
    """Take in the changes to the followed files of a view's projects. A broken one changes nothing."""
    store, view = writer.store, writer.projects.scoped(view)
    for team in [] if store.db.read_only else followed(store):
        is_seen = view.project is None or store.projects.current(team.project) in (
            view.project,
            *view.also_projects,
        )
        if is_seen and is_due(store, team):
            try:
                update(writer, team, quick=quick)
            except (CashewError, OSError) as error:
                log.warning("The team's memories stay as they were: %s", error)
