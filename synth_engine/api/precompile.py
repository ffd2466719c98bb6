"""Compiles the kernels ahead of time, by doing one small job of each kind."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from loky import ProcessPoolExecutor, cpu_count

from synth_engine import api
from synth_engine.api import checks
from synth_engine.api.arguments import as_dsl
from synth_engine.envs.modules import MODULES_SETTING
from synth_engine.envs.task import make_task
from synth_engine.model import compiling
from synth_engine.records import never_stop
from synth_engine.settings import make_settings

_PENDULUM = "Pendulum-v1"
_BRIEFLY: dict[str, Any] = {"iterations": 2, "effort": 0.1, "max_tokens": 6, "threads": 1}


def _search() -> None:
    from synth_engine.rollout.describing import describe

    api.extract(_PENDULUM, "pendulum-expert", **_BRIEFLY)
    _propose_in_every_way(_PENDULUM)
    describe(make_task(_PENDULUM))


def _propose_in_every_way(env_id: str) -> None:
    """A short run's schedule may leave any proposer out, so here each is owed a turn."""
    from synth_engine.extraction.run import Extraction

    settings = make_settings("default", goal="return", **_BRIEFLY)
    run = Extraction(make_task(env_id), None, as_dsl("control"), settings, None, never_stop)
    search, rng = run.search, run.random()
    run.begin_iteration(rng)
    for owed in np.eye(len(search.proposers)):
        search.credit = owed
        search.race(search.propose(run.sample, rng), rng)
    run.finish_iteration()


def _check() -> None:
    requirements = ["everywhere abs(torque) < 2.1", "always abs(theta_dot) < 7"]
    checks.verify(_PENDULUM, "-theta_dot", requirements, effort=0.05, episodes=16, threads=1)


def _search_exactly() -> None:
    api.extract(_PENDULUM, "pendulum-expert", preset="paper", edit_size=3, **_BRIEFLY)


def _solve() -> None:
    """Episodes that always end, that never do, and a policy's exact return."""
    api.solve("FrozenLake-v1", 1.0)
    api.solve(_PENDULUM, 0.9, resolution=9)
    # With no islands, its search has other proposers than Pendulum's.
    _propose_in_every_way("FrozenLake-v1")


def _do(job: Callable[[], None]) -> None:
    # The user's choices about environments have no bearing on these jobs, and could stop them.
    for variable in (MODULES_SETTING, compiling.SETTING):
        os.environ.pop(variable, None)
    # So brief a job warns that its result is poor.
    with warnings.catch_warnings(action="ignore"):
        job()


def compile_kernels() -> None:
    """Numba compiles one kernel at a time in a process, so each job has its own."""
    jobs = [_search, _check, _search_exactly, _solve]
    with ProcessPoolExecutor(min(len(jobs), cpu_count())) as processes:
        list(processes.map(_do, jobs))


if __name__ == "__main__":
    compile_kernels()
