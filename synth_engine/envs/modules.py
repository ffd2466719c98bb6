"""The setting that lists the operator's own environments. Nothing here imports one."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from synth_engine.errors import PolicyscopeError

MODULES_SETTING = "POLICYSCOPE_ENV_MODULES"


def module_entries(setting: str) -> list[str]:
    """Commas separate the entries. So do spaces, except within a path."""
    entries = []
    for part in map(str.strip, setting.split(",")):
        entries += [part] if is_path(part) and os.path.exists(part) else part.split()
    return entries


def is_path(entry: str) -> bool:
    return entry.endswith(".py") or "/" in entry or os.sep in entry


def add_modules(entries: Iterable[str]) -> None:
    """List files or modules in the setting, so that it holds in any child process and folder."""
    listed = [*module_entries(os.environ.get(MODULES_SETTING, "")), *entries]
    if listed:
        os.environ[MODULES_SETTING] = ",".join(dict.fromkeys(map(_located, listed)))


def _located(entry: str) -> str:
    if not is_path(entry):
        # A module in the current folder is what its user means, though Python does not look there.
        local = [Path(f"{entry}.py"), Path(entry, "__init__.py")]
        entry = (
            f"{entry}.py" if local[0].is_file() else f"./{entry}" if local[1].is_file() else entry
        )
    if not is_path(entry):
        return entry
    path = Path(entry).expanduser().resolve()
    if not path.exists():
        raise PolicyscopeError(f"There is no file {entry} to take environments from.")
    if "," in str(path):
        raise PolicyscopeError(f"The path of an environment's file cannot hold a comma: {path}.")
    return str(path)
