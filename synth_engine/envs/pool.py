"""Worker processes for environments written in Python, which threads cannot speed up."""

from __future__ import annotations

import io
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle
from loky import get_reusable_executor
from loky.process_executor import BrokenProcessPool

from synth_engine.envs import watchdog
from synth_engine.envs.watch import EnvironmentFault
from synth_engine.records import StopCheck

Job = TypeVar("Job")
Result = TypeVar("Result")

POLL_SECONDS = 0.1
IDLE_SECONDS = 60
# So that a stop never waits long for what is under way.
_MOST_JOBS_AT_ONCE = 16
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

# In a worker: what the present jobs share.
_shared: tuple[Any, ...] = ()


class NotPortable(Exception):
    """What the jobs share cannot be sent to another process."""


def run_jobs(
    function: Callable[[Any, Sequence[Job]], list[Result]],
    shared: tuple[Any, ...],
    jobs: Sequence[Job],
    processes: int,
    should_stop: StopCheck,
) -> list[Result]:
    """`function(shared, jobs)`, a batch at a time. After a stop, only the leading results."""
    executor = get_reusable_executor(
        processes, timeout=IDLE_SECONDS, initializer=_begin_worker, env=_ONE_THREAD
    )
    common = _pack(shared)
    futures: list[Future[list[Result]]] = []
    results: list[Result] = []
    try:
        for batch in _batches(jobs, processes):
            futures.append(executor.submit(_run, function, sys.path, common, _pack(batch, shared)))
        for future in futures:
            while not future.done():
                if should_stop():
                    return results
                wait([future], POLL_SECONDS)
            results += future.result()
    except BrokenProcessPool as error:
        cause = watchdog.cause() or "The environment crashed the process that played it."
        raise EnvironmentFault(cause) from error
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


def _pack(value: Any, shared: tuple[Any, ...] = ()) -> bytes:
    """Every policy holds its task, which is far larger. It travels once, as the first shared."""

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            is_shared = bool(shared) and part is shared[0]
            return (_first_shared, ()) if is_shared else super().reducer_override(part)

    try:
        Pickler(file := io.BytesIO()).dump(value)
    except Exception as error:
        raise NotPortable from error
    return file.getvalue()


def _run(
    function: Callable[..., list[Result]], path: list[str], common: bytes, batch: bytes
) -> list[Result]:
    global _shared
    # The environment's module may have become importable since this worker started.
    sys.path += [folder for folder in path if folder not in sys.path]
    try:
        _shared = _unpack(common)
        jobs = pickle.loads(batch)
    except Exception as error:
        raise NotPortable from error
    return function(_shared, jobs)


def _first_shared() -> Any:
    return _shared[0]


@lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Any:
    return pickle.loads(packed)


def _begin_worker() -> None:
    # Ctrl-C reaches the whole process group, and means only that the search should wind up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What an environment prints must not get into a command's result.
    sys.stdout = sys.stderr
    watchdog.start()
