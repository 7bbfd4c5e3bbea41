"""Small valid inputs of each format, with as many of its fields as possible, for `fuzz.py` to spoil."""

import json
from typing import Any

TIME = "2026-03-02T09:15:00Z"
PROMPT = "Remember that the staging port is 8081. Always use pnpm here."
ANSWER = "It turned out that the root cause was a stale lock file in the cache."
ERROR = "Exit Code: 1\nModuleNotFoundError: No module named 'yaml'"
SHOWN = "<cashew-memory>\n- The staging port is 8081 today.\n</cashew-memory>"
Json = dict[str, Any]


def _text(text: str, kind: str = "text") -> list[Json]:
    return [{"type": kind, "text": text}]


def claude_code(folder: str) -> list[Json]:
    def tool(name: str, given: Json, result: Json, **more: Any) -> list[tuple[str, Any, Json]]:
        return [
            ("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": given}], {}),
            ("user", [{"type": "tool_result", "tool_use_id": "t", **result}], more),
        ]

    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "Go on", "content": [SHOWN]}
    asked = {"answers": {"Which queue?": "Redis"}, "plan": "Use Redis."}
    turns: list[tuple[str, Any, Json]] = [
        ("user", PROMPT, {"promptSource": "typed", "origin": {"kind": "human"}}),
        ("attachment", None, {"attachment": queued}),
        *tool("Bash", {"command": "make"}, {"content": ERROR, "is_error": True}),
        *tool("Edit", {"file_path": f"{folder}/a.py"}, {"content": "ok"}),
        *tool("Bash", {"command": "make"}, {"content": _text("ok")}),
        *tool("Ask", {}, {"content": "ok"}, toolUseResult=asked),
        ("assistant", _text(ANSWER), {}),
    ]
    about = {"sessionId": "session", "cwd": folder, "gitBranch": "main", "timestamp": TIME}
    return [
        {"type": role, "uuid": f"u{at}", "parentUuid": f"u{at - 1}", "message": {"content": said}, **about, **more}
        for at, (role, said, more) in enumerate(turns)
    ]


def codex(folder: str) -> list[Json]:
    patched = "Success. Updated the following files:\nM app.py\n"
    lines = [
        ("session_meta", {"id": "session", "cwd": folder, "source": "cli", "git": {"branch": "main"}}),
        ("turn_context", {"cwd": folder}),
        ("event_msg", {"type": "task_started", "turn_attribution": {"turn_trigger": "user"}}),
        ("response_item", {"type": "message", "role": "user", "content": _text(PROMPT, "input_text")}),
        ("event_msg", {"type": "user_message", "message": PROMPT}),
        (
            "response_item",
            {
                "type": "function_call",
                "call_id": "c",
                "name": "apply_patch",
                "arguments": json.dumps({"workdir": "a"}),
            },
        ),
        (
            "response_item",
            {
                "type": "function_call_output",
                "call_id": "c",
                "output": json.dumps({"output": patched, "metadata": {"exit_code": 0}}),
            },
        ),
        (
            "event_msg",
            {
                "type": "exec_command_end",
                "command": ["sh", "-c", "make"],
                "exit_code": 1,
                "aggregated_output": ERROR,
            },
        ),
        ("event_msg", {"type": "patch_apply_end", "success": True, "changes": {"a.py": {"move_path": "b.py"}}}),
        (
            "event_msg",
            {"type": "item_completed", "item": {"type": "AgentMessage", "id": "m", "content": _text(ANSWER)}},
        ),
        ("event_msg", {"type": "thread_rolled_back", "num_turns": 0}),
    ]
    return [{"type": kind, "timestamp": TIME, "payload": payload} for kind, payload in lines]


def gemini(folder: str) -> list[Json]:
    result = [{"functionResponse": {"response": {"output": ERROR}}}]
    calls = [
        {"name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": result},
        {"name": "write_file", "args": {"file_path": f"{folder}/a.py"}, "status": "success"},
    ]
    first = {"id": "1", "type": "user", "timestamp": TIME, "content": [{"text": PROMPT}], "displayContent": PROMPT}
    return [
        {"sessionId": "session", "projectHash": "0", "kind": "main"},
        {"$set": {"messages": [first]}},
        {"id": "2", "type": "gemini", "timestamp": TIME, "content": ANSWER, "toolCalls": calls},
        {"id": "3", "type": "user", "content": f"Folders:\n- {folder}"},
        {"$patch": {"removeIds": ["1"]}},
        {"$rewindTo": "3"},
    ]


def cursor(folder: str) -> list[Json]:
    stamped = (
        f"<timestamp>Monday, Mar 2, 2026, 9:05 PM (UTC+5:30)</timestamp>{SHOWN}<user_query>{PROMPT}</user_query>"
    )
    edit = {"type": "tool_use", "name": "Write", "input": {"path": f"{folder}/a.py"}}
    return [
        {"role": "user", "message": {"content": _text(stamped)}},
        {"role": "assistant", "message": {"content": [*_text(ANSWER), edit]}},
    ]


def opencode(folder: str) -> dict[str, list[Json]]:
    """The rows of each table."""

    def tool(name: str, given: Json, **metadata: Any) -> Json:
        state = {"status": "completed", "input": given, "output": ERROR, "metadata": metadata}
        return {"type": "tool", "tool": name, "state": state}

    now = 1772442900000
    parts = [
        ("m1", _text(PROMPT)[0]),
        ("m2", tool("bash", {"command": "make"}, exit=1)),
        ("m2", tool("apply_patch", {}, files=[{"filePath": f"{folder}/a.py"}])),
        ("m2", tool("question", {"questions": [{"question": "Which queue?"}]}, answers=[["Redis"]])),
        ("m2", _text(ANSWER)[0]),
    ]
    session: Json = {
        "id": "s",
        "parent_id": None,
        "directory": folder,
        "revert": {"messageID": "m3"},
        "permission": [],
    }
    return {
        "session": [session | {"time_created": now, "time_updated": now}],
        "message": [
            {"id": f"m{at}", "session_id": "s", "time_created": now + at, "data": {"role": role}}
            for at, role in enumerate(("user", "assistant"), 1)
        ],
        "part": [
            {"id": f"p{at}", "message_id": message, "session_id": "s", "time_updated": now, "data": data}
            for at, (message, data) in enumerate(parts)
        ],
    }


CLAUDE_ARCHIVE = [
    {
        "uuid": "c", "name": "Ports", "created_at": TIME, "current_leaf_message_uuid": "b",
        "chat_messages": [
            {"uuid": "a", "sender": "human", "text": PROMPT, "created_at": TIME, "parent_message_uuid": None},
            {"uuid": "b", "sender": "assistant", "content": _text(ANSWER), "parent_message_uuid": "a"},
            {"uuid": "x", "sender": "assistant", "text": "Another try.", "parent_message_uuid": "a"},
        ],
    }
]  # fmt: skip
CHATGPT = [
    {
        "id": "c", "title": "Ports", "create_time": 1772442900.5, "current_node": "b",
        "mapping": {
            id_: {
                "parent": parent,
                "message": {
                    "id": id_, "author": {"role": role}, "create_time": 1772442900.5, "recipient": "all",
                    "content": {"content_type": "text", "parts": [said]}, "metadata": {},
                },
            }
            for id_, parent, role, said in (
                ("a", None, "user", PROMPT),
                ("b", "a", "assistant", f'{ANSWER} \ue200entity\ue202["a", "b"]\ue201'),
                ("x", "a", "assistant", "Another try."),
            )
        },
    }
]  # fmt: skip
NOTE = """---
title: "Queue"
date: 2026-03-02
tags: [work, "ops"]
aliases:
  - Jobs
status: superseded by [[0009-queue]]
owner: {name: Ana}
---
# Queue

Date: Monday 2 March 2026
Status: replaced by ADR 9

## 2026-03-09

We decided on these:
1. Use [Redis](other.md#Why%20not) for #jobs. %% a comment %%
   - Port is 6379, see [[Other#Port|there]]
7. The password is `hunter22`.

| Name | Port |
|---|---|
| api | 8081 | more |

> A quote <private>and more</private>
```python title
print(1)
```
""".splitlines(keepends=True)
DATES = [
    "2026-03-28", "2026-03-28T09:15:00.123+05:30", "28.03.2026 09:15 UTC", "1772442900", "1772442900000.5", "7d",
    "Sat, 28 Mar 2026 09:15:00 -0800", "March 28th, 2026 9pm", "20260328", "3/28/26", "last tuesday",
    "12 weeks ago", "past 999 years", "in may", "29 february", "summer of 2025", "this weekend", "2026-W13-6",
]  # fmt: skip
TEAM = """# Team memory

<!-- cashew team file, format 1 -->

## Rules

- Always use pnpm here.
  Even in CI.

## Facts

### Staging

- Port is 8081
- We decided to use Postgres for billing.
""".splitlines(keepends=True)


SHELL = [
    "cd 'my app' && FOO=1 sudo -u me git -C . push origin HEAD:main | tee log 2>&1; ",
    'bash -c "sed -i s/a/b/ $(ls db/*.sql)" > out.txt\n',
    "cat <<EOF >> notes.md\ngit push\nEOF\n",
    "for f in a b; do cp $f /tmp || eval rm $f; done",
]
COMMIT = [
    "fix: keep the queue in SQLite\n\n",
    "Redis lost jobs on a restart, so the queue must be on disk.\n\n",
    "Signed-off-by: a <a@example.invalid>\n",
]


def edits(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """An answer to a prompt of the learning pass, from its lines."""
    cited = [{"id": row["id"], "quote": row["user"][:20]} for row in rows if "user" in row]
    note = next((row["id"] for row in rows if "id" in row), "")
    lesson = {"kind": "wish", "text": "Run `make check` first.", "evidence": cited, "commands": ["make *"]}
    return {
        "lessons": [
            {"op": "add", **lesson, "files": ["*.py"]},
            {"op": "merge", "id": note, "others": [note], **lesson},
        ],
        "facts": [
            {"op": op, "id": note, "text": "The port is 7.", "evidence": cited} for op in ("decision", "correct")
        ],
        "stops": [{"id": note, "commands": ["git push *"]}],
        "cards": [
            {
                "session": row["session"],
                "title": "Ports",
                "done": "Moved.",
                "remains": ["Test"],
                "ruled_out": ["80"],
            }
            for row in rows
            if "session" in row
        ],
    }
