"""A settings file in the making: settings, offers of settings, and comments."""

import json
import textwrap
from dataclasses import dataclass, field
from typing import Any

import tomlkit


@dataclass
class Draft:
    given: dict[str, Any]
    """Settings from the command line, which no guess overrides."""
    lines: list[str] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)
    to_do: list[str] = field(default_factory=list)
    """What must be filled in before an audit can run."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).replace("\n\n\n", "\n\n").strip() + "\n"

    def comment(self, text: str) -> None:
        plain = "".join(letter if letter.isprintable() else " " for letter in text)
        self.lines += [f"# {line}" for line in textwrap.wrap(plain, 98, break_on_hyphens=False)]

    def paragraph(self, text: str) -> None:
        self.lines.append("")
        self.comment(text)

    def set(self, name: str, value: Any) -> None:
        if name not in self.chosen:
            self.chosen[name] = self.given.get(name, value)
            self.lines.append(f"{name} = {_toml(self.chosen[name])}")

    def offer(self, name: str, value: Any) -> None:
        if name in self.given:
            self.set(name, value)
        else:
            self.lines.append(f"# {name} = {_toml(value)}")

    def require(self, name: str, example: Any, what: str) -> None:
        if name not in self.given:
            self.comment(f"TO DO: {what}")
            self.to_do.append(f"{name}: {what}")
        self.offer(name, example)


def _toml(value: Any) -> str:
    """On one line, so that the order of settings never matters."""
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_toml(v)}" for key, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
