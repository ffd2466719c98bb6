"""How much work a check may do, on how many threads, and whether it has been told to stop."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from loky import cpu_count

from synth_engine import limits
from synth_engine.errors import LimitError
from synth_engine.records import StopCheck, never_stop

Item = TypeVar("Item")
Result = TypeVar("Result")
_POLL_SECONDS = 0.05
_MOST_THREADS = 1024


class Stopped(Exception):
    """The check was told to stop. What it had not finished is dropped."""


@cache
def _executor(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="check")


@dataclass(frozen=True)
class Budget:
    """Work is counted, not timed, so a verdict is the same on any machine and thread count."""

    effort: float = 1.0
    threads: int = 1
    should_stop: StopCheck = never_stop

    def scaled(self, usual: float, least: int = 1) -> int:
        return max(least, round(usual * self.effort))

    def go_on(self) -> None:
        if self.should_stop():
            raise Stopped

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Results in order. The jobs must be short."""
        self.go_on()
        return list((map if self.threads == 1 else _executor(self.threads).map)(job, items))

    def watch(self, job: Callable[[], Result], cancel: Callable[[], None]) -> Result:
        """Run a long job, which `cancel` ends early."""
        future = _executor(self.threads).submit(job)
        try:
            while not wait([future], _POLL_SECONDS).done:
                self.go_on()
        finally:
            cancel()
        return future.result()


def budget_of(effort: float, threads: int | None, should_stop: StopCheck) -> Budget:
    """Without `threads`, it uses every core."""
    if not 0 < effort <= limits.EFFORT:
        raise LimitError(f"The effort must be above 0 and at most {limits.EFFORT:g}.")
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise LimitError(f"The number of threads must be from 1 to {_MOST_THREADS:,}.")
    return Budget(effort, threads or cpu_count(), should_stop)
