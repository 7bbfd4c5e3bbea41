#!/usr/bin/env bash
# Give Claude Code memory on every prompt. Options are those of `cashew install claude-code`; --uninstall undoes it.
set -euo pipefail
if ! command -v cashew >/dev/null; then
  echo "The cashew command is not on PATH. Install it first: pipx install /path/to/cashew" >&2
  exit 1
fi
action=install
if [ "${1:-}" = --uninstall ]; then
  action=uninstall
  shift
fi
exec cashew "$action" claude-code "$@"
