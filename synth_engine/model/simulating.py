"""Plays any policy on a model, in NumPy and float64."""

from __future__ import annotations

import numpy as np

from synth_engine.envs import spaces
from synth_engine.envs.episodes import Episodes
from synth_engine.envs.policy import Policy, PolicyWithMemory, is_one_at_a_time, start
from synth_engine.envs.task import Task
from synth_engine.model.model import Model
from synth_engine.model.starts import Starts


def simulate(
    task: Task,
    model: Model,
    policy: Policy | PolicyWithMemory,
    starts: Starts,
    rng: np.random.Generator | None = None,
) -> Episodes:
    """One recorded episode from each start.

    From `starts_of` these are Gymnasium's own episodes, unless `model.is_random`.
    """
    rng, count = rng or np.random.default_rng(0), len(starts.states)
    terminated, seen_as = np.zeros(count, bool), spaces.row_type(task.observation_space)
    steps = []
    for batch in np.array_split(np.arange(count), count if is_one_at_a_time(policy) else 1):
        actor, running = start(policy, len(batch)), batch
        states, observations = starts.states[batch], starts.observations[batch]
        for _ in range(task.step_limit):
            observations = observations.astype(seen_as)
            actions = task.typed(np.asarray(actor(observations, running - batch[0])))
            draws = model.step.sample_draws(rng, len(running))
            given = model.advance(states, actions, starts.parameters[running], draws)
            steps.append((running, observations, actions, given.reward))
            terminated[running] = given.terminated
            going = ~(given.terminated | given.truncated)
            running, states = running[going], np.asarray(given.state)[going]
            observations = np.asarray(given.observation)[going]
            if not len(running):
                break
    episode_of, *columns = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(episode_of, kind="stable")
    returns, lengths = np.bincount(episode_of, columns[2], count), np.bincount(episode_of)
    observations, actions, rewards = (column[order] for column in columns)
    return Episodes(returns, lengths, observations, actions, rewards, terminated)
