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
    returns, _, observations = simulate_steps(task, policy, states)
    return returns, observations


def simulate_steps(task: Task, policy: Policy, states: State) -> tuple[Array, Array, Array]:
    """The returns, then for every step taken its episode and its observation."""
    simulator = task.simulator
    assert simulator is not None
    parameters = {**simulator.parameters, **task.kwargs}
    returns = np.zeros(len(states[0]))
    running, episode_of, seen = np.arange(len(returns)), [], []
    for _ in range(task.horizon):
        episode_of.append(running)
        # Gymnasium rounds what the policy sees to float32, but not the state itself.
        seen.append(np.array(simulator.observe(np, states), np.float32).T)
        actions = np.ravel(policy(seen[-1])).astype(np.float64)
        states, rewards, terminated = simulator.step(np, states, actions, parameters)
        returns[running] += rewards
        if terminated.any():
            going = terminated == 0
            running, states = running[going], tuple(variable[going] for variable in states)
            if not len(running):
                break
    return returns, np.concatenate(episode_of), np.concatenate(seen)
