"""Fixes as files: versioned JSON, with a skops file for a model."""

import json
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sklearn.pipeline import Pipeline

from evenhand import mitigations
from evenhand.errors import InputError
from evenhand.mitigations.fix import FORMAT, Fix, Manifest, ModelFile
from evenhand.models.failure import explained
from evenhand.models.files import load_skops
from evenhand.settings import Settings

RECOMMENDED = "fix.json"
MAX_BYTES = 20_000_000
OWN_TYPES = [
    f"{getattr(mitigations, name).__module__}.{name}"
    for name in mitigations.__all__
    if hasattr(getattr(mitigations, name), "fit")
]
# Where nearest neighbours, support-vector machines and other kernel methods keep training rows.
_ROW_STORES = ("_fit_X", "support_vectors_", "X_train_", "X_", "X_fit_", "component_indices_")


def keeps_rows(model: Any, depth: int = 12) -> bool:
    """Whether saving this model would write people's rows."""
    if isinstance(model, Pipeline):
        parts = [step for _, step in model.steps]
    elif isinstance(model, list | tuple):
        parts = list(model)
    elif isinstance(model, dict):
        parts = list(model.values())
    elif type(model).__module__.startswith(("numpy", "pandas", "builtins")):
        return False
    else:
        held = getattr(model, "__dict__", {})
        if any(name in held for name in _ROW_STORES):
            return True
        parts = list(held.values())
    return depth > 0 and any(keeps_rows(part, depth - 1) for part in parts)


def file_name(method: str, constraint: str, attribute: str) -> str:
    plain = re.sub(r"[^a-z0-9_]+", "_", attribute.lower())[:40]
    if plain != attribute:  # Different columns can have one plain form.
        plain += f"_{sha256(attribute.encode()).hexdigest()[:6]}"
    return f"fixes/{plain}-{constraint}-{method}.json"


def as_files(fixes: Mapping[str, Fix]) -> dict[str, bytes]:
    """The files of these fixes by relative name. Fixes in one folder share a model's file."""
    from skops.io import dumps

    files: dict[str, bytes] = {}
    saved: dict[tuple[Path, int], ModelFile] = {}
    for name, fix in fixes.items():
        key = Path(name).parent, id(fix.model)
        if fix.model is not None and key not in saved:
            with explained("the model cannot be saved with skops", "use scikit-learn's estimators"):
                content = dumps(fix.model, compression=8)
            path = Path(name).with_suffix(".skops")
            files[path.as_posix()] = content
            saved[key] = ModelFile(name=path.name, sha256=sha256(content).hexdigest())
        files[name] = fix.with_file(saved.get(key)).to_json().encode()
    return files


def save_fix(fix: Fix, path: Path) -> None:
    if path.suffix != ".json":
        raise InputError(f"a fix is saved as JSON: end {path.name} with .json")
    try:
        for name, content in as_files({path.name: fix}).items():
            path.with_name(name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def load_fix(path: str | Path, trusted_types: Sequence[str] = ()) -> Fix:
    """Loads a saved fix or, given a run's folder, the one that it recommended. Runs no code.

    `trusted_types` names further types that its model's skops file may hold.
    """
    path = Path(path)
    if path.is_dir():
        if not (path / RECOMMENDED).exists():
            raise InputError(
                f"{path} holds no recommended fix: name one of the files in a run's fixes folder"
            )
        path /= RECOMMENDED
    manifest = _manifest(path)
    if not manifest.features:
        return Fix(manifest)
    if manifest.model is None:
        raise InputError(f"{path.name} names no model file: save the fix again")
    file = path.parent / Path(manifest.model.name).name
    if sha256(_read(file)).hexdigest() != manifest.model.sha256:
        raise InputError(f"{file.name} is not the model that {path.name} was saved with")
    return Fix(manifest, load_skops(file, [*OWN_TYPES, *trusted_types]))


def _manifest(path: Path) -> Manifest:
    content = _read(path, MAX_BYTES)
    try:
        document = json.loads(content)
        version = document["format"]
        if version == FORMAT:
            manifest = Manifest.model_validate(document)
            Settings.model_validate(manifest.settings)
            return manifest
    except (ValueError, KeyError, TypeError, RecursionError, ValidationError):
        raise InputError(f"{path.name} is not a fix that evenhand saved, or is damaged") from None
    raise InputError(f"{path.name} is a fix of another format: apply it with a newer evenhand")


def _read(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
