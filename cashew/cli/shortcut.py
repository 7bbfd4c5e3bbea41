"""A plain `context` answered by the daemon, without loading click, which takes longer than the query does.

Anything else, and anything that goes wrong, is left to the full command.
"""

import os
import sys

from cashew import paths
from cashew.daemon import client
from cashew.errors import CashewError
from cashew.text.display import dumps, printable

DAEMON_SECONDS = 5
_CALLER = ("db", "config", "workspace")
_TEXTS = ("hints", "tags", "exclude_tags", "domain", "project", "top_k", *_CALLER)


def _parse(words: list[str]) -> dict[str, str] | None:
    """The flags of `[--db X] context --hints TEXT...`; None unless each is a known one with a value, given once."""
    values: dict[str, str] = {}
    allowed: tuple[str, ...] = _CALLER
    while words:
        flag = words.pop(0)
        if flag == "context" and allowed == _CALLER:
            allowed = _TEXTS
            continue
        name = next((name for name in allowed if flag == "--" + name.replace("_", "-")), None)
        if not name or name in values or not words or words[0][:1] in ("", "-"):
            return None
        values[name] = words.pop(0)
        while name == "hints" and words and not words[0].startswith("-"):
            values[name] += " " + words.pop(0)
    return values if "hints" in values else None


def answered(arguments: list[str]) -> bool:
    if os.environ.get("CASHEW_NO_DAEMON") == "1" or not (values := _parse([a for a in arguments if a != "--json"])):
        return False
    as_json = "--json" in arguments
    flags = {name: values.pop(name) for name in _CALLER if name in values}
    try:
        request = client.request("context", {**flags, "local_db": True}, **values, as_text=not as_json)
        request |= {"top_k": int(values["top_k"])} if "top_k" in values else {}
        reply = client.send(paths.socket_path(os.environ), request, DAEMON_SECONDS)
    except TimeoutError:
        os.environ["CASHEW_NO_DAEMON"] = "1"  # so that the full command does not wait for it again
        return False
    except (OSError, ValueError, CashewError):
        return False
    if reply["ok"]:
        sys.stderr.writelines(f"{printable(warning)}\n" for warning in reply["warnings"])
        print(dumps({"results": reply["result"]["results"]}, 2) if as_json else reply["result"]["text"])
    return bool(reply["ok"])
