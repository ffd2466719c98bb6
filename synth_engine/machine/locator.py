"""Tells Numba where a kernel is cached, so that every checkout of the same code shares it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, _CacheLocator

from synth_engine.machine.cache import folder_of


class ByContent(_CacheLocator):
    def __init__(self, source: str) -> None:
        self._py_file = source
        self._folder = folder_of(Path(source).parent)

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> ByContent:
        return cls(source)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return "kernel"


class _Storage(CompileResultCacheImpl):
    _locator_classes: list[Any] = [ByContent]


class KernelCache(FunctionCache):
    """A cache that is read-only, out of reach or on a full disk only costs time."""

    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
