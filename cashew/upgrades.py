"""What an older release stored, brought up to date once.

`store/migrations.py` changes the tables. This does what takes git, the settings or the model, after a brain has
been upgraded or an older export has been merged in. Doing it twice changes nothing.
"""

from contextlib import nullcontext

from cashew import privacy
from cashew.records import EVERYTHING, SPOKEN_KINDS, Memory, Progress, Step
from cashew.store import Store
from cashew.store.migrations import FROM_FORMAT_4
from cashew.text.words import digest, episode_item
from cashew.write import evidence, holding, private
from cashew.write.writer import Writer


def finish(writer: Writer, progress: Progress) -> None:
    store, db = writer.store, writer.store.db
    if db.meta("adopt_vectors") and not (store.vectors.enabled and writer.embeddings.fill(progress)[1]):
        db.set_meta("adopt_vectors", 0)
    if not (oldest := db.meta("finish_upgrade")):
        return
    with db.private_copy() if db.read_only else nullcontext():
        if oldest == FROM_FORMAT_4:
            writer.projects.adopt_folders()
        with store.writing():
            _link(store)
            for page in store.memories.pages(EVERYTHING):
                for memory in (memory for memory in page if memory.content):
                    _upgrade(writer, memory, spread=oldest == FROM_FORMAT_4)
            db.set_meta("finish_upgrade", 0)
        writer.embeddings.refresh()


def _link(store: Store) -> None:
    """Formats 4 and 5 recorded no evidence, except for a proposed rule."""
    for session in store.sessions.all():
        evidence.link_session(store, session)
    for source_id in store.sources.ids(besides=(*SPOKEN_KINDS, "manual")):
        pieces = store.memories.statements_of(source_id)
        evidence.link_parents(store, pieces)
        gone = [piece for piece in pieces if not store.sources.first_mention(piece.id)]
        evidence.link_rewordings(store, gone, [piece for piece in pieces if piece.state == "live"])
    for lesson in store.memories.lessons(EVERYTHING):
        parents = [edge.parent for edge in store.edges.touching([lesson.id], "derived") if edge.child == lesson.id]
        messages = store.memories.many(parents, EVERYTHING).values()
        store.evidence.add(evidence.link(lesson.id, message, "support") for message in messages)


def _upgrade(writer: Writer, memory: Memory, *, spread: bool) -> None:
    store = writer.store
    if memory.policy.is_record:
        _rekey(store, memory)
        if memory.type in ("change", "failure", "fix") and not store.steps.of_episodes([memory.id]):
            store.steps.add((memory.id, step) for step in _steps(memory))
    if spread:  # format 4 left the words of private and forgotten memories in their copies
        if privacy.guarded(memory.tags, writer.settings) and not memory.policy.is_record:
            private.keep_private(store, [memory.id], writer.settings, writer.clock())
        if memory.state == "forgotten":
            holding.unplace(store, memory, memory.id)


def _rekey(store: Store, message: Memory) -> None:
    """Format 4 made the project's folder a part of a message's key."""
    for source_id, item, ref, _ in store.sources.places(message.id) if message.project else []:
        if item != (new := episode_item(ref, message.content)):
            names = [message.project, *store.projects.former(message.project or "")]
            if any(digest(ref, message.content, name, None)[:16] == item for name in names):
                store.sources.rekey(source_id, item, new, ref, None)


def _steps(episode: Memory) -> list[Step]:
    """Format 5 kept a session's work only in the sentences of its episodes."""
    ref, at = episode.ref or "", episode.time.timestamp()
    if episode.type == "change":
        return [Step("change", episode.content.removeprefix("Changed "), ref, 0, at)]
    told, _, after = episode.content.partition("\nIt passed after: ")
    first, _, error = told.partition("\n")
    command = first.removesuffix(" failed:").strip("`")
    if episode.type == "failure":
        return [Step("command", command, ref, 0, at, "failed", error)]
    between = after.partition("\n")[0]
    return (
        []
        if between == "running it again"
        else [Step("fix", command, ref, 0, at, "passed", error, command, between)]
    )
