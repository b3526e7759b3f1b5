"""`evenhand mitigate`."""

from argparse import ArgumentParser, Namespace

from evenhand.cli.flags import add_run_flags, overrides_from
from evenhand.cli.running import run_flow
from evenhand.sources.scenarios.defaults import study_settings, subject_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subject", nargs="?", metavar="DATA", help="a file, folder, glob or URL; or a scenario"
    )
    add_run_flags(parser)


def run(options: Namespace) -> int:
    overrides = overrides_from(options) | subject_of(options.subject)
    # Loaded here as well as in the flow, so that bad settings fail before any server starts.
    study_settings(options.config, overrides, command="mitigate")
    return run_flow("mitigate", options, ["skops.io"], subject=options.subject)
