"""The `cashew` command. Each command parses, makes one call and prints; only here do errors become exit codes."""

import io
import os
import sys

import click

from cashew.cli.app import cli
from cashew.cli.session import Session, say
from cashew.errors import CashewError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    session = Session()
    try:
        code = cli.main(prog_name="cashew", obj=session, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except click.Abort:
        say("Interrupted. What was saved stays; repeat the command to go on.")
        code = 130
    except (CashewError, OSError) as error:
        if session.debug:
            raise
        session.end_progress()
        cause = (
            f"{error.filename or 'A file'}: {error.strerror}. Check the path, its permissions and the free space."
            if isinstance(error, OSError) and error.strerror
            else error
        )
        say(f"Error: {cause}")
        code = 1
    if session.served and not code:  # nothing is open, and the interpreter's shutdown would outlast the query
        sys.stdout.flush()
        os._exit(0)
    sys.exit(code)
