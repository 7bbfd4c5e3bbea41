"""Folders of Markdown and text, and Obsidian vaults. A note is split at its paragraphs and list items."""

import json
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from cashew.errors import BadInput, BadSource
from cashew.ingest import front_matter
from cashew.ingest.reader import Item, Reader, Seen, each_file, files
from cashew.records import PRIVATE, Document, Draft, Source, clean_tags
from cashew.text.dates import maybe_time, parse_time
from cashew.text.decode import decode, storable
from cashew.text.markdown import Block, blocks
from cashew.text.secrets import scrub
from cashew.text.sentences import split_long
from cashew.text.words import digest, stands_alone

log = logging.getLogger("cashew")
SUFFIXES = (".md", ".markdown", ".txt")
MAX_BYTES = 20_000_000
PIECE_CHARS = 800
_DATES = ("date", "updated", "modified", "created")
_OWN_PROPERTIES = {"title", "tags", "tag", "aliases", "alias", "cssclass", "cssclasses", "publish", "id", *_DATES}
_NOT_PROSE = re.compile(r"`[^`\n]*`|\w+://\S+")
_WIKILINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")
_MARKDOWN_LINK = re.compile(r"\]\(<?([^()<>\n:]+?\.md(?:#[^()<>\n]*)?)>?\)", re.I)
_TAG = re.compile(r"(?<!\S)#(vault:private|[^\s!-,.:-@\[-^`{-~]+)", re.I)
_VAULT_CLUTTER = ["*.excalidraw.md", "*.sync-conflict-*", "*conflicted copy*", "[Tt]emplates/", "_templates/"]


def _name(text: str) -> str:
    return unicodedata.normalize("NFC", storable(text))


def _vault_ignores(root: Path) -> list[str]:
    """The template folder and excluded files of Obsidian's own settings."""
    patterns = list(_VAULT_CLUTTER)
    for file, key in (("templates.json", "folder"), ("app.json", "userIgnoreFilters")):
        try:
            value = json.loads(decode((root / ".obsidian" / file).read_bytes()))[key]
        except (OSError, ValueError, LookupError, TypeError, BadSource):
            continue
        patterns += [
            f"/{name.strip('/')}"
            for name in (value if isinstance(value, list) else [value])
            if name and isinstance(name, str)
        ]
    return patterns


def _ignoring(root: Path, vault: bool) -> Callable[[Path, bool], bool]:
    @cache
    def rules(folder: Path) -> GitIgnoreSpec | None:
        lines = _vault_ignores(root) if vault and folder == root else []
        for file in (folder / name for name in (".obsidianignore", ".cashewignore")):
            try:
                lines += decode(file.read_bytes()).split("\n") if file.is_file() else []
                GitIgnoreSpec.from_lines(lines)
            except (OSError, ValueError, BadSource) as error:
                raise BadSource(
                    f"Cannot use {file}: {error}. Correct it, so that nothing is imported by mistake."
                ) from error
        return GitIgnoreSpec.from_lines(lines) if lines else None

    def ignored(path: Path, is_folder: bool) -> bool:
        for folder in path.parents[: len(path.parts) - len(root.parts)]:  # the nearest file decides
            if spec := rules(folder):
                name = _name(path.relative_to(folder).as_posix())
                verdict = spec.check_file(f"{name}/" if is_folder else name).include
                if verdict is not None:
                    return verdict
        return False

    return ignored


def _read(root: Path, seen: Seen, *, kind: str) -> Iterator[Item]:
    found = files(root, lambda name: name.endswith(SUFFIXES), _ignoring(root, kind == "obsidian"))
    return each_file(kind, root, found, seen, partial(_note, root))


def _note(root: Path, path: Path, source: Source, version: str) -> Iterator[Item]:
    if path.stat().st_size > MAX_BYTES:
        raise BadSource(f"it is larger than {MAX_BYTES // 1_000_000} MB; split it, or list it in .cashewignore")
    text, vault = decode(path.read_bytes()), source.kind == "obsidian"
    properties, body = front_matter.split(scrub(text))
    relative = Path(_name(path.name if path == root else path.relative_to(root).as_posix())).with_suffix("")
    title = " ".join(properties.get("title", [])) or scrub(relative.name)
    aliases = [
        alias.strip()
        for key in ("aliases", "alias")
        for value in properties.get(key, [])
        for alias in value.split(",")
    ]
    if properties.get("generator") == ["cashew"]:  # our own export: the rest only describes the memory
        properties = {name: values for name, values in properties.items() if name in _OWN_PROPERTIES}
        body = re.sub(r"\n## Links(?:\n- \w+: \[\[.*\]\])+\s*\Z", "", body)
    found = list(blocks(re.sub(r"%%.*?%%", "", body, flags=re.S) if vault else body))
    found += [
        Block(f"{name}: {', '.join(values)}", "row", (title,))
        for name, values in properties.items()
        if values and name not in _OWN_PROPERTIES
    ]
    template = Draft(
        text="",
        form="note",
        tags=_tags(properties, found, inline=vault),
        time=_time(path, properties),
        domain=relative.parts[0] if vault and len(relative.parts) > 1 else None,
    )
    leads = {block.lead for block in found if block.kind == "item" and block.lead.endswith(":")}
    drafts = [draft for block in found if block.text not in leads for draft in _pieces(block, title, template)]
    if folder := next((part for part in relative.parts[-2::-1] if any(map(str.isalpha, part))), ""):
        drafts = [replace(draft, context=f"{scrub(folder)} › {draft.context}") for draft in drafts]
    if drafts and aliases:
        drafts[0] = replace(drafts[0], context=f"{drafts[0].context} ({', '.join(aliases)})")
    paths = ("/".join(relative.parts[at:]) for at in range(len(relative.parts)))
    names = tuple(dict.fromkeys(name.casefold() for name in (*paths, *aliases)))
    yield Document(replace(source, title=title, names=names), drafts, version, digest(text))


def _pieces(block: Block, title: str, template: Draft) -> Iterator[Draft]:
    own = [*block.headings, *filter(None, [block.lead[:120]])]
    context = " › ".join(own if own and own[0].casefold() == title.casefold() else [title, *own])
    for text in split_long(block.text, PIECE_CHARS):
        if any(character.isalnum() for character in _TAG.sub("", text)):
            heading = " › ".join(own) or (None if stands_alone(text) else title)
            yield replace(
                template,
                text=text,
                context=context,
                heading=heading,
                ref=" › ".join(block.headings) or None,
                links=() if block.kind == "code" else _links(text),
                item=digest(*own, text)[:16],
            )


def _links(text: str) -> tuple[str, ...]:
    """Targets as "name" or "name#heading", in the form of `Source.names`."""
    text = _NOT_PROSE.sub("", text)
    targets = [re.split(r"\\?\|", target)[0] for target in _WIKILINK.findall(text)]
    links = []
    for target in [*targets, *map(unquote, _MARKDOWN_LINK.findall(text))]:
        name, *headings = (part.strip() for part in _name(target).casefold().split("#"))
        heading = headings[-1] if headings and not headings[-1].startswith("^") else ""
        name = re.sub(r"^(?:\.{0,2}/)+|\.md$", "", name)
        links.append(f"{name}#{heading}" if heading else name)
    return tuple(dict.fromkeys(filter(None, links)))


def _tags(properties: dict[str, list[str]], found: list[Block], *, inline: bool) -> tuple[str, ...]:
    listed = clean_tags(value for key in ("tags", "tag") for value in properties.get(key, []))
    texts = {text for block in found if block.kind != "code" for text in (block.text, *block.headings)}
    prose = (_WIKILINK.sub("", _NOT_PROSE.sub("", text)) for text in texts)
    marked = clean_tags(tag for text in prose for tag in _TAG.findall(text) if not tag.isdigit())
    tags = [*(word for tag in listed for word in tag.split()), *(tag for tag in marked if inline or tag == PRIVATE)]
    return clean_tags(tag.lstrip("#").lower() for tag in tags)


def _time(path: Path, properties: dict[str, list[str]]) -> datetime:
    for value in (", ".join(properties[key]) for key in _DATES if properties.get(key)):
        try:
            return parse_time(value)
        except BadInput as error:
            log.warning("%s: the date is not used. %s", path, error)
    named = re.search(r"\d{4}-\d\d-\d\d", path.name)
    return (named and maybe_time(named[0])) or datetime.fromtimestamp(path.stat().st_mtime, UTC)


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
