"""How much the choice of action matters in a state, as cheap rollouts can tell."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.compiled import program_returns
from synth_engine.envs.task import Task
from synth_engine.language.dsl import Dsl
from synth_engine.language.terms import Term

# A single step is too easily undone to tell much.
HELD_STEPS = 2


def action_values(task: Task, program: Term, dsl: Dsl, observations: Array) -> Array:
    """The return of holding each action for a few steps, then following the program.

    The result is (rows, actions). A continuous action is tried at both ends of its range.
    """
    simulator, output = task.simulator, task.signature.output
    assert simulator is not None
    actions = np.arange(len(output.names)) if task.discrete else [output.low[0], output.high[0]]
    state = simulator.state_of(np.tile(observations, (len(actions), 1)))
    held = np.repeat(actions, len(observations)).astype(np.float64)
    earned, running = np.zeros(len(held)), np.ones(len(held))
    for _ in range(HELD_STEPS):
        state, reward, ended = simulator.step(
            np, state, held, {**simulator.parameters, **task.kwargs}
        )
        earned, running = earned + running * reward, running * (1 - ended)
    earned += running * program_returns(task, program, dsl, state)
    return earned.reshape(len(actions), -1).T
