"""`evenhand audit`."""

import sys
from argparse import ArgumentParser, Namespace

from evenhand.cli.flags import add_run_flags, overrides_from
from evenhand.cli.running import conclude, launcher, prefect_faults, run_flow, show
from evenhand.flows.endings import BREACH, NO_ROWS, exit_status, in_words
from evenhand.settings import Settings, load_settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", metavar="DATA", help="a file, folder, glob or URL")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--quick",
        action="store_true",
        help="the same numbers and report, with no flow run or history entry",
    )
    mode.add_argument(
        "--backfill", metavar="SINCE", help="audit each period from this date up to --as-of or now"
    )
    add_run_flags(parser)


def run(options: Namespace) -> int:
    # Loaded here as well as in the flow, so that bad settings fail before any server starts.
    settings = load_settings(options.config, overrides_from(options))
    if options.quick:
        return _quick(settings, options)
    return _backfill(settings, options) if options.backfill else run_flow("audit", options)


def _quick(settings: Settings, options: Namespace) -> int:
    from evenhand.api.audit import run_audit
    from evenhand.history.changes import checks_changed
    from evenhand.history.store import save_run

    result = run_audit(settings, extra=checks_changed(options.out, settings, "audit"))
    show(result, save_run(options.out, result), options)
    return exit_status(BREACH) if settings.fails(result.verdict) else 0


@prefect_faults
def _backfill(settings: Settings, options: Namespace) -> int:
    """One flow run for each period, oldest first. It stops at the first that cannot be audited."""
    from evenhand.sources.clock import past_as_ofs

    as_ofs = past_as_ofs(settings, options.backfill)
    with launcher("audit", options) as launch:
        from evenhand.tasks.notify import muted

        shown = None
        for as_of in as_ofs:
            token = muted.set(as_of != as_ofs[-1])
            state = launch(overrides=overrides_from(options) | {"as_of": as_of})
            muted.reset(token)
            print(as_of[:16], in_words(state.name, state.message), sep="  ", file=sys.stderr)
            if state.name != NO_ROWS:
                shown = state
                if exit_status(state.name) in (1, 2):
                    break
    return conclude(shown or state, options)
