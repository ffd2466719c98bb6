"""Worker processes for environments written in Python, which threads cannot speed up."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle
from loky import get_reusable_executor
from loky.process_executor import BrokenProcessPool

from synth_engine.envs.watch import EnvironmentFault
from synth_engine.records import StopCheck

Job = TypeVar("Job")
Result = TypeVar("Result")

POLL_SECONDS = 0.1
IDLE_SECONDS = 60
# So that a stop never waits long for what is under way.
_MOST_JOBS_AT_ONCE = 16
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def run_jobs(
    function: Callable[[Any, Sequence[Job]], list[Result]],
    shared: Any,
    jobs: Sequence[Job],
    processes: int,
    should_stop: StopCheck,
) -> list[Result]:
    """`function(shared, jobs)`, a batch at a time. After a stop, only the leading results."""
    executor = get_reusable_executor(
        processes, timeout=IDLE_SECONDS, initializer=_ignore_interrupts, env=_ONE_THREAD
    )
    packed = cloudpickle.dumps(shared)
    futures = [executor.submit(_run, function, packed, each) for each in _batches(jobs, processes)]
    results: list[Result] = []
    try:
        for future in futures:
            while not future.done():
                if should_stop():
                    return results
                wait([future], POLL_SECONDS)
            results += future.result()
    except BrokenProcessPool as error:
        raise EnvironmentFault("The environment crashed the process that played it.") from error
    finally:
        for future in futures:
            future.cancel()
    return results


def _batches(jobs: Sequence[Job], processes: int) -> list[Sequence[Job]]:
    """Ever smaller, so that there are few messages and yet the processes finish together."""
    batches, first = [], 0
    while first < len(jobs):
        size = min(max((len(jobs) - first) // (2 * processes), 1), _MOST_JOBS_AT_ONCE)
        batches.append(jobs[first : first + size])
        first += size
    return batches


def _run(function: Callable[..., list[Result]], packed: bytes, jobs: Sequence[Any]) -> list[Result]:
    return function(_unpack(packed), jobs)


@lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Any:
    return cloudpickle.loads(packed)


def _ignore_interrupts() -> None:
    # Ctrl-C reaches the whole process group, and means only that the search should wind up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
