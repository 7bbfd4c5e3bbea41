"""What the user said, out of Hermes's messages, which also hold skills and notes of Hermes's own."""

import re
from collections.abc import Iterator
from typing import Any

_NOTES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY", "[System", "[SYSTEM", "[IMPORTANT: ")
_RELOADED_SKILLS = re.compile(r"\[USER INITIATED SKILLS RELOAD:(?:(?!\[USER INIT).)*?the updated catalog\.\]", re.S)
_AUTO_LOADED = re.compile(r'\[IMPORTANT: The "[^\n]{0,200}" skill is auto-loaded\.')
_SKILL_FOLDER = "\n\n[Skill directory: "
_AFTER_SKILL = (
    "[Skill config",
    "[Skill setup note:",
    "[This skill has supporting files:",
    "Load any of these with",
)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(
            str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in content
        ).strip()
    return str(content or "").strip()


def own_words(content: Any) -> str:
    """A user message without what Hermes put into it. Empty if nothing else is there."""
    text = _RELOADED_SKILLS.sub("", text_of(content)).strip()
    if _AUTO_LOADED.search(text):
        text = _after_skills(text)
    text = _beside_invoked_skill(text)
    return "" if text.startswith(_NOTES) else text


def _after_skills(text: str) -> str:
    """A gateway puts a channel's skills before the first message, and leaves them in even for `sync_turn`."""
    if _SKILL_FOLDER not in text:  # so there is no telling where the skill ends
        return ""
    paragraphs = text.rpartition(_SKILL_FOLDER)[2].split("\n\n")[1:]
    while paragraphs and paragraphs[0].startswith(_AFTER_SKILL):
        del paragraphs[0]
    return "\n\n".join(paragraphs).strip()


def _beside_invoked_skill(text: str) -> str:
    """What was typed after `/skill`. Hermes does the same for `sync_turn`, so a replayed turn is known."""
    try:
        from agent.skill_commands import extract_user_instruction_from_skill_message
    except ImportError:  # then the whole message counts as one of Hermes's notes
        return text
    return str(extract_user_instruction_from_skill_message(text) or "")


def exchanges(messages: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """Each user message with the last thing that the assistant said to it."""
    user = answer = ""
    for message in [*messages, {"role": "user"}]:
        if message.get("role") == "user":
            if user:
                yield user, answer
            user, answer = own_words(message.get("content")), ""
        elif message.get("role") == "assistant":
            answer = text_of(message.get("content")) or answer
