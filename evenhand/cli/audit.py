"""`evenhand audit`."""

from argparse import ArgumentParser, Namespace

from evenhand.cli.flags import add_run_flags, overrides_from
from evenhand.cli.running import run_flow, show
from evenhand.flows.endings import BREACH, exit_status
from evenhand.settings import Settings, load_settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", metavar="DATA", help="a file, folder, glob or URL")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="the same numbers and report, with no flow run or history entry",
    )
    add_run_flags(parser)


def run(options: Namespace) -> int:
    # Loaded here as well as in the flow, so that bad settings fail before any server starts.
    settings = load_settings(options.config, overrides_from(options))
    return _quick(settings, options) if options.quick else run_flow("audit", options)


def _quick(settings: Settings, options: Namespace) -> int:
    from evenhand.api.audit import run_audit
    from evenhand.history.store import save_run

    result = run_audit(settings)
    show(result, save_run(options.out, result), options)
    return exit_status(BREACH) if settings.fails(result.verdict) else 0
