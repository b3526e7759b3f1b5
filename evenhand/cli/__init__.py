"""The `evenhand` command. A subcommand is a module with `add_arguments` and `run`."""

import gc
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from evenhand import __version__
from evenhand.errors import InputError, suggest

COMMANDS = {
    "audit": "audit recorded decisions or scores",
    "study": "trace a gap to missing people, wrong labels or limited capacity",
    "mitigate": "compare fixes on rows that they never saw",
    "apply": "decide new rows with a saved fix",
    "init": "draft a commented audit.toml from a table",
    "generate": "write a generated table",
    "serve": "run audits on schedules and triggers, with the Prefect UI",
    "trigger": "start a served audit",
    "history": "show past runs and trends",
    "report": "draw a stored run again, or export its tables",
    "verify": "recompute a stored run and compare",
}
BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = ArgumentParser(
        prog="evenhand",
        description="Is a group served worse, is that more than chance, and what would fix it?",
        epilog="Exit status: 0 finished; 1 unexpected failure; 2 bad input or a failed gate; "
        "3 an audit's verdict reached fail_on, or verify found a difference.",
    )
    parser.add_argument("--version", action="version", version=f"evenhand {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        # Only the chosen command is imported, which keeps --help quick.
        if words[:1] == [name]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    options, unknown = parser.parse_known_args(words)
    if unknown:
        chosen = commands.choices[words[0]]
        near = suggest(unknown[0], re.findall(r"--[\w-]+", chosen.format_help()))
        chosen.error(f"unknown argument {unknown[0]}{near}")
    try:
        return int(options.run_command(options))
    except InputError as error:
        print(f"error: {_printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def command() -> int:
    """`main`, for a process that ends with it."""
    # Imports make many lasting objects, which the collector would go through again and again.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        return main()
    finally:
        gc.freeze()


def _printable(text: str) -> str:
    """Cells can hold control characters, which must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
