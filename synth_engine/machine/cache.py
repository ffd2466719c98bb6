"""Compiles kernels and keeps them on disk. Importing this module does not import Numba."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent.parent
_SHARED_SOURCES = ("machine/*.py", "language/primitives.py", "envs/simulators/*.py")
_SEARCH_KERNELS = _ENGINE / "search" / "kernels"


@cache
def folder_of(package: Path) -> Path:
    """Where a package's kernels go.

    Numba notices a change only in a kernel's own file, though it compiles in all that the kernel
    calls. So the folder is named after the content of those files too.
    """
    sources = [path for pattern in _SHARED_SOURCES for path in _ENGINE.glob(pattern)]
    content = b"".join(path.read_bytes() for path in sorted({*sources, *package.glob("*.py")}))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("policyscope")
    return Path(root) / hashlib.sha256(package.name.encode() + content).hexdigest()[:16]


def is_warm() -> bool:
    """Whether a search can start without compiling its kernels."""
    return any(folder_of(_SEARCH_KERNELS).glob("*evolve*.nbc"))


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    import numba

    options["no_cfunc_wrapper"] = True
    return numba.njit(nogil=True, error_model="numpy", **options)(function)


def _cached(function: Callable[..., Any], **options: Any) -> Any:
    from numba.core import config

    # Numba reads this as it decorates. Other libraries' kernels keep the user's setting.
    settings = vars(config)
    usual = settings["CACHE_LOCATOR_CLASSES"]
    settings["CACHE_LOCATOR_CLASSES"] = "synth_engine.machine.locator.ByContent"
    try:
        return _compile(function, cache=True, **options)
    finally:
        settings["CACHE_LOCATOR_CLASSES"] = usual


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that cannot allocate, and so is spared atomic reference counts on its arrays."""
    return _cached(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)
