"""`evenhand study`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from evenhand.cli.flags import add_run_flags, overrides_from
from evenhand.cli.running import run_flow
from evenhand.errors import InputError
from evenhand.sources.scenarios import NAMES
from evenhand.sources.scenarios.defaults import study_settings, subject_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        nargs="?",
        metavar="SCENARIO",
        help=f"one of {', '.join(NAMES)}; or your own table. {NAMES[0]} by default",
    )
    parser.add_argument(
        "--save-model", type=Path, metavar="FILE", help="write the fitted model as a .skops file"
    )
    add_run_flags(parser)


def run(options: Namespace) -> int:
    overrides = overrides_from(options) | subject_of(options.subject)
    if options.config or overrides:
        # Loaded here as well as in the flow, so that bad settings fail before any server starts.
        study_settings(options.config, overrides)
    file = options.save_model
    if file and file.suffix != ".skops":
        raise InputError("--save-model writes a skops file: end its name with .skops")
    saved = str(file.absolute()) if file else None
    return run_flow("study", options, subject=options.subject, save_model=saved)
