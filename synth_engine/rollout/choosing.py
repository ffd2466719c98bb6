"""The cheapest rollout that a task allows."""

from __future__ import annotations

from gymnasium.spaces import Discrete

from synth_engine.envs.task import Task
from synth_engine.rollout.base import Programs, Rollout
from synth_engine.rollout.stepped import SteppedRollout
from synth_engine.settings import Settings


def rollout_for(
    task: Task, programs: Programs, settings: Settings, threads: int, refusal: str = ""
) -> Rollout:
    """`refusal` says why the task's model is not to be used, if a run has found it wrong."""
    if isinstance(task.observation_space, Discrete) and task.discrete:
        # The solver is slow to import, and only these tasks need it.
        from synth_engine.rollout.tabular import TabularRollout, small_table

        if problem := small_table(task):
            return TabularRollout(task, programs, settings.seed, problem)
    if task.simulator:
        from synth_engine.rollout.simulated import SimulatedRollout

        return SimulatedRollout(task, programs, settings.seed, settings.starts)
    return SteppedRollout(task, programs, settings.seed, settings.starts, threads)
