"""Compiles kernels and keeps them on disk. Importing this module does not import Numba."""

from __future__ import annotations

import hashlib
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent.parent
_MACHINE = _ENGINE / "machine"
_SEARCH_KERNELS = _ENGINE / "search" / "kernels"

_KERNEL = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LEAN_KERNEL = _KERNEL | {"_nrt": False}
_SUBROUTINE = _LEAN_KERNEL | {"no_cpython_wrapper": True}

_KEY_DIGITS = 16
_OWN_SUFFIXES = {".nbi", ".nbc", ".o"}
_DAY = 24 * 3600
KEPT_DAYS = 30


def sources_of(package: Path) -> list[Path]:
    """The files that a package's kernels may compile in."""
    shared = {*_MACHINE.glob("*.py"), _ENGINE / "language" / "primitives.py"}
    plumbing = {_MACHINE / "cache.py", _MACHINE / "locator.py"}
    return sorted({*shared, *package.rglob("*.py")} - plumbing)


@cache
def folder_of(package: Path) -> Path:
    """Where a package's kernels go.

    Numba notices a change only in a kernel's own file, though it compiles in all that the kernel
    calls. So the folder is named after the content of those files too.
    """
    tools = sys.implementation.cache_tag, version("numba"), _KERNEL, _LEAN_KERNEL, _SUBROUTINE
    key = hashlib.sha256(repr((package.name, tools)).encode())
    for path in sources_of(package):
        key.update(path.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("policyscope")
    folder = Path(root) / key.hexdigest()[:_KEY_DIGITS]
    with suppress(OSError):
        if not folder.exists() or _days_old(folder) > 1:
            folder.mkdir(parents=True, exist_ok=True)
            # A folder's time says when it was last used, to within a day.
            os.utime(folder)
            _prune(folder.parent)
    return folder


def _days_old(path: Path) -> float:
    return (time.time() - path.stat().st_mtime) / _DAY


def _prune(root: Path) -> None:
    """Goes by age alone, since other versions may be in use. Others' files are left alone."""
    for folder in root.glob("[0-9a-f]" * _KEY_DIGITS):
        with suppress(OSError):
            unused = _days_old(folder) > KEPT_DAYS
            for path in folder.iterdir():
                # Each model that a user tries leaves object code, in a folder that stays in use.
                old_model = path.suffix == ".o" and _days_old(path) > KEPT_DAYS
                if old_model or (unused and _OWN_SUFFIXES.intersection(path.suffixes)):
                    path.unlink()
            if unused:
                folder.rmdir()


def is_warm() -> bool:
    """Whether a search can start without compiling its kernels."""
    return any(folder_of(_SEARCH_KERNELS).glob("*evolve*.nbc"))


def _compile(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    import numba

    return numba.njit(**options)(function)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    from synth_engine.machine.locator import KernelCache

    compiled = _compile(function, options)
    compiled._cache = KernelCache(function)
    return compiled


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _cached(function, _KERNEL)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that cannot allocate, and so is spared atomic reference counts on its arrays."""
    return _cached(function, _LEAN_KERNEL)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate."""
    return _compile(function, _SUBROUTINE)
