"""Writes settings.md from the settings themselves."""

import json
import sys
from pathlib import Path

from evenhand.settings import Settings
from evenhand.settings.base import Area

PAGE = Path(__file__).with_name("settings.md")
OPENING = """# Settings

A setting has one name as a TOML key, a Python keyword and a flag. Flags and keywords override the
file. Paths in a file are relative to it. An unknown name is an error that suggests the nearest.

| in a file | as flags |
| --- | --- |
| `min_size = 30` | `--min-size 30` |
| `groups = ["race", "sex"]` | `--group race --group sex` |
| `favourable = false` | `--no-favourable` |
| `intersections = [["race", "sex"]]` | `--intersections race,sex` |
| `bins = { age = [25, 45] }` | `--bins age=25,45` |
| `checks = { recall = { max_gap = 0.05 } }` | `--checks 'recall={max_gap=0.05}'` |
"""


def page() -> str:
    lines, listed = [OPENING.rstrip()], set()
    for area in reversed(Settings.__mro__):
        names = [name for name in getattr(area, "model_fields", {}) if name not in listed]
        if not issubclass(area, Area) or not names:
            continue
        listed.update(names)
        about = (sys.modules[area.__module__].__doc__ or "").splitlines()[0].rstrip(".")
        lines += ["", f"## {about}", "", "| setting | meaning | default |", "| --- | --- | --- |"]
        defaults = Settings().stored()
        for name in names:
            meaning = str(area.model_fields[name].description).replace("|", "\\|")
            default = "" if defaults[name] in (None, [], {}) else f"`{json.dumps(defaults[name])}`"
            lines.append(f"| `{name}` | {meaning} | {default} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
