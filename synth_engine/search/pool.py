"""Spreads kernel calls over threads, and knows when a search must end."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from synth_engine.records import StopCheck, never_stop

STOPPED, OUT_OF_TIME = "stopped", "reached the time limit"

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _executor(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="search")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """Jobs must not share state, and how work is cut into jobs must not change its result."""

    def __init__(
        self,
        threads: int | None = 1,
        should_stop: StopCheck = never_stop,
        seconds: float | None = None,
    ) -> None:
        self.threads = threads or _cores()
        self._should_stop = should_stop
        self._deadline = time.monotonic() + seconds if seconds is not None else float("inf")
        self.interruption = ""

    def serial(self) -> Pool:
        """For use inside one of this pool's jobs. It stops when this one does."""
        return Pool(1, self.stopped)

    def map(
        self,
        job: Callable[[Item], Result],
        items: Iterable[Item],
        meanwhile: Callable[[], None] = lambda: None,
    ) -> list[Result]:
        """Results in order. Keep each call short, and ask `stopped` between calls.

        `meanwhile` runs on the calling thread, so Python can do its part while kernels do theirs.
        """
        results = (map if self.threads == 1 else _executor(self.threads).map)(job, items)
        meanwhile()
        return list(results)

    def stopped(self) -> bool:
        if not self.interruption:
            if self._should_stop():
                self.interruption = STOPPED
            elif time.monotonic() > self._deadline:
                self.interruption = OUT_OF_TIME
        return bool(self.interruption)
