"""Folders of Markdown and text, and Obsidian vaults. A note is split at its paragraphs and list items."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path

from cashew.clients.claude_code import memory_folder
from cashew.errors import BadSource
from cashew.ingest import front_matter, note_dates
from cashew.ingest.front_matter import QUOTES, Properties
from cashew.ingest.ignoring import ignoring
from cashew.ingest.note_dates import Dated
from cashew.ingest.note_links import NOT_PROSE, SUFFIXES, WIKILINK, links, relative_name, successor
from cashew.ingest.reader import Item, Reader, Seen, each_file, files
from cashew.privacy import marks_private
from cashew.records import PRIVATE, Document, Draft, Source, clean_tags
from cashew.redact import scrub
from cashew.text.decode import decode
from cashew.text.markdown import MAX_TITLE, Block, blocks, without_comments
from cashew.text.sentences import sentences, split_long
from cashew.text.words import digest, stands_alone

MAX_BYTES = 20_000_000
PIECE_CHARS = 800
LEAD_CHARS = 120
REVISION = "3"  # raise it when the same note would be read differently, so that each is read once more
_OWN_PROPERTIES = {
    *("title", "tags", "tag", "aliases", "alias", "cssclass", "cssclasses", "publish", "id"),
    *note_dates.PROPERTIES,
}
_TAG = re.compile(r"(?<![^\s,;(*])(?<!\]\()#(vault:private|[^\s!-,.:-@\[-^`{-~“”‘’]+)", re.I)


def _read(root: Path, seen: Seen, *, kind: str) -> Iterator[Item]:
    found = files(root, lambda name: name.endswith(SUFFIXES), ignoring(root, vault=kind == "obsidian"))
    return each_file(kind, root, found, seen, partial(_note, root), REVISION)


def read_memory_folders(root: Path, seen: Seen) -> Iterator[Item]:
    """The notes that Claude Code keeps beside its transcripts."""
    for folder in (*memory_folder.within(root), *memory_folder.within(root / "projects")):
        found = files(folder, lambda name: name.endswith(SUFFIXES), ignoring(folder, vault=False))
        yield from each_file(MARKDOWN.kind, root, found, seen, partial(_note, folder), REVISION)


def _note(root: Path, path: Path, source: Source, version: str) -> Iterator[Item]:
    if path.stat().st_size > MAX_BYTES:
        raise BadSource(f"it is larger than {MAX_BYTES // 1_000_000} MB; split it, or list it in .cashewignore")
    text, vault = decode(path.read_bytes()), source.kind == "obsidian"
    properties, body = front_matter.split(scrub(text))
    memory, description = memory_folder.holding(path), ""
    is_index = memory and path == memory / memory_folder.INDEX
    if memory:  # its front matter only describes the note
        root, properties = memory, memory_folder.flattened(properties)
        description = " ".join(properties.get("description", []))[:LEAD_CHARS]
        own = {name: values for name, values in properties.items() if name in _OWN_PROPERTIES}
        properties = own | {"title": properties.get("name", [])}
        body = memory_folder.without_index_lines(path, body) if is_index else body
    relative = relative_name(root, path)
    title = " ".join(properties.get("title", []))[:MAX_TITLE] or scrub(relative.name)
    aliases = [
        alias.strip()
        for key in ("aliases", "alias")
        for value in properties.get(key, [])
        for alias in value.split(",")
    ]
    if properties.get("generator") == ["cashew"]:  # our own export: the rest only describes the memory
        properties = {name: values for name, values in properties.items() if name in _OWN_PROPERTIES}
        body = re.sub(r"\n## Links(?:\n- \w+: \[\[.*\]\])+\s*\Z", "", body)
    found = list(blocks(without_comments(body) if vault else body))
    rows = [
        Block(f"{name}: {', '.join(values)}", "row", (title,))
        for name, values in properties.items()
        if values and name not in _OWN_PROPERTIES
    ]
    tags = _tags(properties, [*found, *rows], inline=vault)
    time = note_dates.of_note(path, properties)
    template = Draft(
        text="",
        form="note",
        tags=clean_tags([*tags, PRIVATE]) if marks_private(text) else tags,
        time=time or datetime.fromtimestamp(path.stat().st_mtime, UTC),
        undated=time is None,
        domain=relative.parts[0] if vault and len(relative.parts) > 1 else None,
    )
    worded = [block for block in found if _has_words(block.text, template.tags)]
    dated = [*_without_carried_headings(note_dates.of_blocks(path, worded)), *(Dated(row, None) for row in rows)]
    if is_index:  # a heading that is left over stood above links
        dated = [entry for entry in dated if entry.block.kind != "heading"]
    if not dated and not memory and (aliases or properties.get("title")):
        dated = [Dated(Block(title, "heading", ()), None)]
    drafts = [draft for entry in dated for draft in _pieces(entry, title, template)]
    if folder := next((part for part in relative.parts[-2::-1] if any(map(str.isalpha, part))), ""):
        drafts = [replace(draft, context=f"{scrub(folder)} › {draft.context}") for draft in drafts]
    if description:
        drafts = [replace(draft, context=f"{description} › {draft.context}") for draft in drafts]
    if drafts and aliases:
        drafts[0] = replace(drafts[0], context=f"{drafts[0].context} ({', '.join(aliases)})")
    paths = ("/".join(relative.parts[at:]) for at in range(len(relative.parts)))
    names = tuple(dict.fromkeys(name.casefold() for name in (*paths, *aliases)))
    source = replace(source, title=title, names=names, replaced_by=successor(root, path, properties, found))
    yield Document(source, drafts, version, digest(text))


def _has_words(text: str, tags: tuple[str, ...]) -> bool:
    """Whether a text holds more than the note's own tags."""
    rest = _TAG.sub(lambda tag: "" if set(clean_tags(tag[1].lower())) <= set(tags) else tag[0], text)
    return any(character.isalnum() for character in rest)


def _without_carried_headings(dated: list[Dated]) -> list[Dated]:
    """A heading is a memory of its own only if nothing under it carries it as context."""
    kept: list[Dated] = []
    for entry in reversed(dated):
        section = (*entry.block.headings, entry.block.text)
        if entry.block.kind == "heading" and kept and kept[-1].block.headings[: len(section)] == section:
            kept[-1] = replace(kept[-1], date_lines=(*entry.date_lines, *kept[-1].date_lines))
        else:
            kept.append(entry)
    return kept[::-1]


@lru_cache(maxsize=16)  # a list's items share one
def _lead(line: str, parent: str) -> str:
    """A short run of the parent's text, from the start of its first memory or the end of its last."""
    if not line.endswith(":"):
        return line[:LEAD_CHARS]
    lead = min(line, split_long(parent, PIECE_CHARS)[-1], key=len)
    if len(lead) > LEAD_CHARS:
        lead = sentences(lead)[-1]
    return lead if len(lead) <= LEAD_CHARS else lead[-LEAD_CHARS:].split(maxsplit=1)[-1]


def _pieces(entry: Dated, title: str, template: Draft) -> Iterator[Draft]:
    block = entry.block
    if entry.time:
        template = replace(template, time=entry.time, undated=False)
    own = [*block.headings, *filter(None, [_lead(block.lead, block.parent)])]
    context = " › ".join(own if own and own[0].casefold() == title.casefold() else [title, *own])
    key = [*block.headings, *filter(None, [block.lead[:120]])]  # stored in brains, so it must never change
    carried = f" ({'; '.join(entry.date_lines)})" if entry.date_lines else ""
    for text in split_long(block.text, PIECE_CHARS):
        if _has_words(text, template.tags):
            yield replace(
                template,
                text=text,
                context=context + carried,
                heading=" › ".join(own) or (None if stands_alone(text) else title),
                ref=" › ".join(block.headings) or None,
                links=() if block.kind == "code" else links(text),
                item=digest(*key, text)[:16],
            )
            carried = ""


def _tags(properties: Properties, found: list[Block], *, inline: bool) -> tuple[str, ...]:
    values = (value for key in ("tags", "tag") for value in properties.get(key, []))
    listed = clean_tags(part.strip(f"{QUOTES}[] ") for value in values for part in re.split("[,;，、]", value))
    prose = (WIKILINK.sub("", NOT_PROSE.sub("", block.text)) for block in found if block.kind != "code")
    marked = clean_tags(tag for text in prose for tag in _TAG.findall(text) if not tag.isdigit())
    tags = [*(word for tag in listed for word in tag.split()), *(tag for tag in marked if inline or tag == PRIVATE)]
    return clean_tags(tag.strip(QUOTES).lstrip("#").lower() for tag in tags)


def _has_notes(path: Path) -> bool:
    return any(
        isinstance(file, Path) and file.name.lower().endswith(SUFFIXES) for file in files(path, lambda name: True)
    )


MARKDOWN = Reader(
    "markdown", "Markdown and text files, or a folder of them", _has_notes, partial(_read, kind="markdown"), True
)
OBSIDIAN = Reader(
    "obsidian",
    "An Obsidian vault, with its tags and links",
    lambda path: (path / ".obsidian").is_dir(),
    partial(_read, kind="obsidian"),
    True,
)
