"""Running a run in this process, for the command line."""

from __future__ import annotations

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from synth_engine.errors import PolicyscopeError
from webapp.runs import queue, turns
from webapp.runs.launching import STOPPED
from webapp.runs.lease import Lease
from webapp.runs.models import Run, Status
from webapp.runs.progress import COMPILING

BAR = "{percentage:3.0f}% |{bar:20}| {n_fmt}/{total_fmt} [{elapsed}] {desc}"


class NoResult(PolicyscopeError):
    """The run was stopped before its first iteration ended."""


def run_here(run: Run) -> Run:
    """Take a run launched with `here` to its end. Ctrl-C stops it, keeping the best so far."""
    # The bar and the command's own message say all that the worker's log would.
    if not turns.logger.isEnabledFor(logging.DEBUG):
        turns.logger.setLevel(logging.CRITICAL)
    bar = tqdm(
        total=run.planned_iterations,
        initial=run.iteration_count,
        bar_format=BAR,
        leave=False,
        delay=1e-3,
    )

    def report(run: Run) -> None:
        bar.set_description_str(headline(run), refresh=False)
        bar.update(run.iteration_count - bar.n)
        if run.compiling:
            print(COMPILING, file=sys.stderr)

    try:
        with bar, Lease(run) as lease, stopping_on_signals(lease):
            turns.take_turn(lease, gives_way=False, report=report)
    except KeyboardInterrupt:
        queue.end(queue.held(run), Status.STOPPED, STOPPED)
    return outcome(run)


def outcome(run: Run) -> Run:
    ended = Run.objects.filter(pk=run.pk).first()
    if ended is None:
        raise PolicyscopeError("The run was deleted.")
    if ended.status == Status.FAILED:
        raise PolicyscopeError(ended.message)
    if ended.is_active:
        raise PolicyscopeError(f"This command lost its hold on run {run.pk}. A worker will go on.")
    if not ended.iteration_count:
        raise NoResult("The run was stopped before it had a result.")
    run.refresh_from_db()
    return run


def headline(run: Run) -> str:
    summary = run.summary
    if "headline" in summary or "tokens" not in summary:
        return str(summary.get("headline", ""))
    forms = {"return": "return {:.4g}", "fidelity": "fidelity {:.2f}", "tokens": "{} tokens"}
    known = (name for name in forms if summary.get(name) is not None)
    return ", ".join(forms[name].format(summary[name]) for name in known)


@contextmanager
def stopping_on_signals(lease: Lease) -> Iterator[None]:
    def stop(*_: object) -> None:
        if lease.stop_requested:
            raise KeyboardInterrupt
        lease.stop_requested = True

    usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
