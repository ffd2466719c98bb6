"""Proofs, their slightly false neighbours, and compiled scenarios, on one core.

Each time is that of a whole verdict, after the kernels and the model have been compiled.
"""

from __future__ import annotations

import argparse
import time
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import synth_engine
from synth_engine.api.checks import verify
from synth_engine.checking.budget import Budget
from synth_engine.checking.controllers import Controller
from synth_engine.checking.loops import Loop
from synth_engine.checking.plants import plant_of
from synth_engine.checking.requirements import read_requirement
from synth_engine.checking.sampling import Sampler
from synth_engine.checking.variation import variation_of
from synth_engine.envs.modules import add_modules
from synth_engine.envs.policy import ProgramPolicy

BALANCE = "if theta + 0.3 * theta_dot > 0 then right else left"
CENTRE = "if 0.03 * x + 0.08 * x_dot + theta + 0.25 * theta_dot > 0 then right else left"
CLIMB = (
    "if velocity > min(max(0.23 * (position + 0.423), 0.021 * (position + 0.41)), 0.02) "
    "then right else left"
)
SWING = (
    "2 * (if cos_theta > -0.062 then -0.63 * theta_dot + sin_theta * (cos_theta - 3.6) "
    "else theta_dot + sin_theta)"
)
NEAR_THE_TOP = {"theta": (-0.2, 0.2), "theta_dot": (-0.5, 0.5)}
SCENARIOS = 1_000_000


class Claim(NamedTuple):
    env: str
    program: str
    # With a gap for the bound.
    requirement: str
    true: float
    false: float
    vary: dict[str, Any] | None = None


CLAIMS = [
    Claim("CartPole-v1", BALANCE, "always abs(theta) < {}", 0.056, 0.0509),
    Claim(
        "Pendulum-v1",
        SWING,
        "always abs(atan2(sin_theta, cos_theta)) < {}",
        0.32,
        0.278,
        NEAR_THE_TOP,
    ),
    Claim("MountainCar-v0", CLIMB, "within {} steps terminated", 107, 106),
    Claim("CartPole-v1", CENTRE, "always abs(x) < {} and abs(theta) < 0.2", 2.4, 0.65),
    # Only if --env-module registers it.
    Claim("House-v0", "-2400 * (T_room - 294.5)", "always T_room > {}", 291, 292.2),
]


def seconds_for_scenarios(claim: Claim) -> float:
    program = synth_engine.read_policy(claim.env, claim.program)
    assert program.task
    policy, rng = ProgramPolicy(program.task, program.term), np.random.default_rng(0)
    requirement = read_requirement(claim.requirement.format(claim.true), policy.task)
    plant = plant_of(variation_of(policy.task, claim.vary))
    sampler = Sampler(Loop(plant, Controller(policy), requirement, sound=False), Budget(), rng)
    began = time.process_time()
    sampler.failures(sampler.domain.sample(rng, SCENARIOS))
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-module", nargs="+", default=[], metavar="FILE")
    add_modules(parser.parse_args().env_module)
    print("| Environment | Requirement | Verdict | CPU s | Neighbour | Verdict | A million, s |")
    print("|---|---|---|--:|--:|---|--:|")
    for claim in CLAIMS:
        if claim.env not in gym.registry:
            continue
        true, false = map(claim.requirement.format, (claim.true, claim.false))
        options: dict[str, Any] = {"vary": claim.vary, "threads": 1}
        [neighbour] = verify(claim.env, claim.program, false, episodes=20, **options)
        began = time.process_time()
        [found] = verify(claim.env, claim.program, true, **options)
        seconds = time.process_time() - began
        print(
            f"| {claim.env} | `{true}` | {found.verdict} | {seconds:.2f} | {claim.false:g} | "
            f"{neighbour.verdict} | {seconds_for_scenarios(claim):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
