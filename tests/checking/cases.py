"""Short ways to ask for a verdict."""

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
