from evenhand.cli import command

raise SystemExit(command())
