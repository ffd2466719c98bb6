"""Where episodes of a model start: as its compiled `reset` draws them, or as real resets do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import making, spaces, stepping, watch
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import Task
from synth_engine.model.access import read_state
from synth_engine.model.model import Model

# Where `reset` is not compiled, starts are drawn from so many real ones.
BANK = 4096


class Starts(NamedTuple):
    states: Array
    observations: Array


def real_starts(
    task: Task, model: Model, scenarios: Iterable[int | Scenario], starts: str = "gymnasium"
) -> Starts:
    """Exactly where Gymnasium starts these episodes."""
    rows = []
    for scenario in scenarios:
        with stepping.open_episode(task, scenario, starts) as episode:
            rows.append((read_state(model, episode.env), episode.true_observation))
    return _as_starts(rows)


def many_real_starts(
    task: Task, model: Model, seeds: Sequence[int], starts: str = "gymnasium"
) -> Starts:
    """As `real_starts`, but from one environment if the last of them shows that it forgets."""
    rows = []
    with stepping.isolated(task), watch.inside(f"{task.env_id} failed to start an episode"):
        with task.factory() as env:
            for seed in seeds:
                if not task.reusable:
                    making.seed_global_generators(seed)
                seen = spaces.flatten(task.observation_space, stepping.reset(env, seed, starts))
                rows.append((read_state(model, env), seen))
    found, last = _as_starts(rows), real_starts(task, model, seeds[-3:], starts)
    if all(np.array_equal(own[-3:], new) for own, new in zip(found, last, strict=True)):
        return found
    return real_starts(task, model, seeds, starts)


def draw_starts(
    task: Task,
    model: Model,
    rng: np.random.Generator,
    count: int,
    parameters: Array | None = None,
    starts: str = "gymnasium",
) -> Starts:
    """Random starts. `parameters`, one row or a row each, count only where `reset` is compiled."""
    if model.reset is None or starts != "gymnasium":
        bank, chosen = _bank(task, model, starts), rng.integers(BANK, size=count)
        return Starts(bank.states[chosen], bank.observations[chosen])
    values, nothing = model.defaults if parameters is None else parameters, np.empty(0)
    given = model.reset.on_rows(
        count, nothing, nothing, values, model.reset.sample_draws(rng, count)
    )
    return Starts(np.asarray(given.state), np.asarray(given.observation))


@lru_cache(maxsize=8)
def _bank(task: Task, model: Model, starts: str) -> Starts:
    return many_real_starts(
        task, model, range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + BANK), starts
    )


def _as_starts(rows: Sequence[tuple[Array, Array]]) -> Starts:
    return Starts(*(np.array(column, np.float64) for column in zip(*rows, strict=True)))
