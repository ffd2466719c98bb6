"""Worker processes for environments written in Python, which threads cannot speed up."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

from loky import get_reusable_executor

from synth_engine.records import StopCheck

Result = TypeVar("Result")

POLL_SECONDS = 0.1
IDLE_SECONDS = 20
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def run_jobs(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    processes: int,
    should_stop: StopCheck,
) -> list[Result]:
    """The results in order; after a stop, those that came before the first unfinished job."""
    executor = get_reusable_executor(
        processes, timeout=IDLE_SECONDS, initializer=_ignore_interrupts, env=_ONE_THREAD
    )
    futures = [executor.submit(function, *job) for job in jobs]
    results: list[Result] = []
    try:
        for future in futures:
            while not future.done():
                if should_stop():
                    return results
                wait([future], POLL_SECONDS)
            results.append(future.result())
    finally:
        for future in futures:
            future.cancel()
    return results


def _ignore_interrupts() -> None:
    # Ctrl-C reaches the whole process group, and means only that the search should wind up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
