"""Checking a program from Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from synth_engine.api.arguments import Reading, as_program, task_and_oracle
from synth_engine.api.results import Program
from synth_engine.checking import stress as stressing
from synth_engine.checking import verifying
from synth_engine.checking.plants import NOISE_BOUND
from synth_engine.checking.requirements import read_requirements
from synth_engine.checking.variation import Ranges, variation_of
from synth_engine.checking.verdicts import Verdict
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.oracles.base import Oracle


def verify(
    env: Any,
    program: str | Program,
    requirements: str | Iterable[str],
    *,
    vary: Ranges | None = None,
    oracle: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    dsl: str | Path | Dsl = "control",
    starts: str = "gymnasium",
    effort: float = 1.0,
    episodes: int = verifying.EPISODES,
    noise_bound: float = NOISE_BOUND,
    threads: int | None = None,
    **reading: Any,
) -> list[Verdict]:
    """A verdict for each requirement: proved, refuted or tested.

    `vary` maps parameters, starts, `sensor_noise` or `action_delay` to (low, high). An `oracle` is
    tested beside the program; it and `reading`, such as `normalize`, are as `extract` takes them.
    """
    policy, beside = _policies(env, env_kwargs, program, dsl, oracle, reading)
    wanted = read_requirements(requirements, policy.task)
    if not wanted:
        raise PolicyscopeError("There is nothing to verify: give at least one requirement.")
    found = verifying.verdicts(
        policy,
        wanted,
        variation_of(policy.task, vary, starts),
        beside,
        effort=effort,
        episodes=episodes,
        noise_bound=noise_bound,
        threads=threads,
    )
    return list(found)


def stress(
    env: Any,
    program: str | Program,
    requirements: str | Iterable[str] = (),
    *,
    vary: Ranges | None = None,
    oracle: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    dsl: str | Path | Dsl = "control",
    starts: str = "gymnasium",
    episodes: int = stressing.EPISODES,
    threads: int | None = None,
    **reading: Any,
) -> list[stressing.Overview | stressing.Sweep]:
    """An overview, a sweep along each range of `vary`, and one over the first two. Print them."""
    policy, beside = _policies(env, env_kwargs, program, dsl, oracle, reading)
    wanted = read_requirements(requirements, policy.task)
    options: dict[str, Any] = {"episodes": episodes, "threads": threads}
    return list(stressing.stress_of(policy, beside, wanted, vary, starts, **options).parts())


def _policies(
    env: Any,
    env_kwargs: Mapping[str, Any] | None,
    program: str | Program,
    dsl: str | Path | Dsl,
    oracle: Any,
    reading: Mapping[str, Any],
) -> tuple[ProgramPolicy, Oracle | None]:
    for name in reading.keys() - set(Reading._fields):
        raise PolicyscopeError(f"There is no option {name}.")
    if not isinstance(program, str | Program):
        raise PolicyscopeError("Only a program can be checked. Pass an agent as oracle=.")
    task, beside = task_and_oracle(env, env_kwargs, oracle, Reading(**reading))
    read = as_program(task, program, dsl)
    return ProgramPolicy(task, read.term, read.dsl), beside
