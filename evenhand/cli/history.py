"""`evenhand history`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evenhand.cli.flags import add_out_flag
from evenhand.core.words import listed
from evenhand.errors import InputError, suggest
from evenhand.history.layout import audit_folder, run_names
from evenhand.history.page import terminal_page, write_page
from evenhand.history.store import audit_folders
from evenhand.history.trend import read_history
from evenhand.report.cells import visible
from evenhand.report.terminal import print_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="the audit's name; not needed if there is only one"
    )
    add_out_flag(parser)
    parser.add_argument(
        "--json", action="store_true", help="print the runs and the trend, and nothing else"
    )


def run(options: Namespace) -> int:
    history = read_history(_home(options.out.absolute(), options.name))
    if options.json:
        print(history.to_json())
    else:
        print_page(terminal_page(history))
    try:
        page = write_page(history)
    except OSError as error:
        print(f"The page could not be written: {error.strerror}", file=sys.stderr)
    else:
        print(f"Page: {visible(page)}", file=sys.stderr if options.json else sys.stdout)
    return 0


def _home(out: Path, name: str | None) -> Path:
    if name is not None and run_names(home := audit_folder(out, name)):
        return home
    homes = {home.name: home for home in audit_folders(out)}
    if not homes:
        raise InputError(f"no runs are kept in {out}: run an audit first, or change --out")
    if name in homes or (name is None and len(homes) == 1):
        return homes[name or next(iter(homes))]
    known = f"{out} has {listed(list(homes), 20)}"
    if name is None:
        raise InputError(f"name an audit: {known}")
    raise InputError(f'no audit is named "{name}"{suggest(name, homes) or ": " + known}')
