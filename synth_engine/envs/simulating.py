"""Plays any policy on a simulator, in NumPy and float64."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.simulators.base import State

if TYPE_CHECKING:
    from synth_engine.envs.policy import Policy
    from synth_engine.envs.task import Task


def simulate(task: Task, policy: Policy, states: State) -> tuple[Array, Array]:
    """The return from each start state, and every observation that was acted on."""
    simulator = task.simulator
    assert simulator is not None
    parameters = {**simulator.parameters, **task.kwargs}
    returns = np.zeros(len(states[0]))
    running, seen = np.arange(len(returns)), []
    for _ in range(task.horizon):
        seen.append(np.array(simulator.observe(np, states), np.float32).T)
        actions = np.ravel(policy(seen[-1])).astype(np.float64)
        states, rewards, terminated = simulator.step(np, states, actions, parameters)
        returns[running] += rewards
        if terminated.any():
            going = terminated == 0
            running, states = running[going], tuple(variable[going] for variable in states)
            if not len(running):
                break
    return returns, np.concatenate(seen)
