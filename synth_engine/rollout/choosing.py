"""The cheapest rollout that a task allows."""

from __future__ import annotations

from gymnasium.spaces import Discrete

from synth_engine.envs.task import Task
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Refusal
from synth_engine.rollout.base import Programs, Rollout, ScenariosOf
from synth_engine.rollout.compiled import CompiledRollout
from synth_engine.rollout.stepped import SteppedRollout
from synth_engine.settings import Settings


def rollout_for(
    task: Task,
    programs: Programs,
    settings: Settings,
    threads: int,
    refusal: str = "",
    scenarios: ScenariosOf | None = None,
    plays: bool = False,
) -> Rollout:
    """`refusal` says why the task's model is not to be used, if a run has found it wrong.

    With `plays`, every episode is played, even where a table could give their mean.
    """
    if isinstance(task.observation_space, Discrete) and task.discrete and not (scenarios or plays):
        # The solver is slow to import, and only these tasks need it.
        from synth_engine.rollout.tabular import TabularRollout, small_table

        if problem := small_table(task):
            return TabularRollout(task, programs, settings.seed, problem)
    model = Refusal(refusal) if refusal else model_of(task)
    if model:
        try:
            return CompiledRollout(task, programs, settings.seed, model, settings.starts, scenarios)
        except Refusal as disagreement:
            model = disagreement
    rollout = SteppedRollout(task, programs, settings.seed, settings.starts, threads, scenarios)
    rollout.description += f", as the environment is not compiled ({model})"
    return rollout
