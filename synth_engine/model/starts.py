"""Where episodes of a model start: as its compiled `reset` draws them, or as real resets do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import making, spaces, stepping, watch
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, Scenarios
from synth_engine.envs.task import Task
from synth_engine.model.access import read_parameters, read_state
from synth_engine.model.model import Model

# Where `reset` is not compiled, random starts are drawn from so many real ones.
_BANK = 4096
_LAST = slice(-3, None)


class Starts(NamedTuple):
    states: Array
    observations: Array
    parameters: Array


def starts_of(task: Task, model: Model, scenarios: Scenarios, starts: str = "gymnasium") -> Starts:
    """Exactly where Gymnasium starts these episodes."""
    rows = []
    for scenario in scenarios:
        with stepping.open_episode(task, scenario, starts) as episode:
            env = episode.env
            rows.append(
                (read_state(model, env), episode.true_observation, read_parameters(model, env))
            )
    return _as_starts(rows)


def many_starts_of(
    task: Task, model: Model, seeds: Sequence[int], starts: str = "gymnasium"
) -> Starts:
    """As `starts_of`, but from one environment if the last of them show that it forgets."""
    rows, failure = [], f"{task.env_id} failed to start an episode"
    with stepping.isolated(task), watch.inside(failure), task.factory() as env:
        for seed in seeds:
            if not task.reusable:
                making.seed_global_generators(seed)
            seen = spaces.flatten(task.observation_space, stepping.reset(env, seed, starts))
            rows.append((read_state(model, env), seen, model.defaults))
    found, last = _as_starts(rows), starts_of(task, model, seeds[_LAST], starts)
    if all(np.array_equal(own[_LAST], new) for own, new in zip(found, last, strict=True)):
        return found
    return starts_of(task, model, seeds, starts)


def draw_starts(
    task: Task, model: Model, rng: np.random.Generator, count: int, starts: str = "gymnasium"
) -> Starts:
    """Random starts, as many as are wanted and at next to no cost."""
    if model.reset is None or starts != "gymnasium":
        chosen = rng.integers(_BANK, size=count)
        return Starts(*(column[chosen] for column in _bank(task, model, starts)))
    nothing, draws = np.empty(0), model.reset.sample_draws(rng, count)
    given = model.reset.on_rows(count, nothing, nothing, model.defaults, draws)
    parameters = np.broadcast_to(model.defaults, (count, len(model.defaults)))
    return Starts(np.asarray(given.state), np.asarray(given.observation), parameters)


@lru_cache(maxsize=8)
def _bank(task: Task, model: Model, starts: str) -> Starts:
    return many_starts_of(
        task, model, range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + _BANK), starts
    )


def _as_starts(rows: Sequence[tuple[Array, ...]]) -> Starts:
    return Starts(*(np.array(column, np.float64) for column in zip(*rows, strict=True)))
