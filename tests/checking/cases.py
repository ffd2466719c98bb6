"""Short ways to ask for a verdict."""

import numpy as np

from synth_engine.checking.budget import Budget
from synth_engine.checking.controllers import Controller
from synth_engine.checking.loops import Loop
from synth_engine.checking.plants import plant_of
from synth_engine.checking.proving import Prover
from synth_engine.checking.requirements import read_requirement
from synth_engine.checking.variation import variation_of
from synth_engine.checking.verifying import verdicts
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import as_task
from synth_engine.language.programs import read_program


def policy_of(env, program):
    task = as_task(env)
    return ProgramPolicy(task, read_program(program, task.signature))


def verdict_of(env, program, text, vary=None, effort=0.05, episodes=4, **options):
    policy = policy_of(env, program)
    wanted, variation = [read_requirement(text, policy.task)], variation_of(policy.task, vary)
    [found] = verdicts(
        policy, wanted, variation, effort=effort, episodes=episodes, threads=1, **options
    )
    return found


def prover_for(env, program, text, vary=None, work=2_000_000):
    """With a probe that sees no failure, so that only the bounds stand between it and a proof."""
    policy = policy_of(env, program)
    plant = plant_of(variation_of(policy.task, vary))
    wanted = read_requirement(text, policy.task)
    loop = Loop(plant, Controller(policy), wanted, plant.variation.delays[-1])
    prover = Prover(loop.claim()[0], lambda points: np.ones(len(points)), Budget())
    while prover.advance(work):
        pass
    return prover
