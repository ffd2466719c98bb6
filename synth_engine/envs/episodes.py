"""Episodes played in Gymnasium itself, where every reported return comes from.

Each seed has its own environment, which is never reset automatically. Seeds are played in blocks
that do not depend on the thread count, so neither do the results.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.records import StopCheck, never_stop

TEST_SEEDS = range(10_000, 10_100)
# Lower seeds are for reporting: nothing trains or selects on them.
FIRST_TRAINING_SEED = 1_000_000
BLOCK = 50

_idle = threading.local()


@dataclass(frozen=True)
class Episodes:
    """One return and length per seed. If recorded, one row per step, episode after episode."""

    returns: Array
    lengths: Array
    observations: Array
    actions: Array
    rewards: Array

    def rows(self, episode: int) -> slice:
        start = int(self.lengths[:episode].sum())
        return slice(start, start + int(self.lengths[episode]))


def play(
    task: Task,
    policy: Policy,
    seeds: Iterable[int],
    starts: str = "gymnasium",
    record: bool = False,
    threads: int = 1,
) -> Episodes:
    """One episode per seed. With more than one thread, the policy must pickle."""
    return play_many(task, [policy], seeds, starts, threads, record=record)[0]


def play_many(
    task: Task,
    policies: Sequence[Policy],
    seeds: Iterable[int],
    starts: str = "gymnasium",
    threads: int = 1,
    should_stop: StopCheck = never_stop,
    record: bool = False,
) -> list[Episodes]:
    """Each policy on the same seeds. After a stop, only the leading policies that finished."""
    check_starts(task, starts)
    numbers = [int(seed) for seed in seeds]
    if not 1 <= len(numbers) <= limits.EPISODES:
        raise LimitError(f"The number of episodes must be from 1 to {limits.EPISODES:,}.")
    blocks = [numbers[first : first + BLOCK] for first in range(0, len(numbers), BLOCK)]
    jobs = [(task, policy, block, starts, record) for policy in policies for block in blocks]
    if threads > 1 and len(jobs) > 1:
        from synth_engine.envs.pool import run_jobs

        parts = run_jobs(_play_block, jobs, threads, should_stop)
    else:
        parts = []
        while len(parts) < len(jobs) and not should_stop():
            parts.append(_play_block(*jobs[len(parts)]))
    whole = range(0, len(parts) - len(blocks) + 1, len(blocks))
    return [_join(parts[first : first + len(blocks)]) for first in whole]


def check_starts(task: Task, starts: str) -> None:
    if starts not in ("gymnasium", "paper"):
        raise PolicyscopeError(f"There are no starts {starts!r}. Choose gymnasium or paper.")
    if starts == "paper" and task.env_id != "Pendulum-v1":
        raise PolicyscopeError(f"The paper's starts are for Pendulum-v1, not {task.env_id}.")


def reset(env: Any, seed: int, starts: str = "gymnasium") -> Any:
    """Start an episode and give its first observation."""
    if starts == "gymnasium":
        return env.reset(seed=seed)[0]
    env.reset(seed=seed, options={"x_init": math.pi / 2, "y_init": 1.0})
    env.unwrapped.state[0] += math.pi
    return env.unwrapped._get_obs()


def _play_block(
    task: Task, policy: Policy, seeds: list[int], starts: str, record: bool
) -> Episodes:
    """Play in lockstep, so that the policy sees every running episode in one batch."""
    envs = _environments(task, len(seeds))
    seen = [reset(env, seed, starts) for env, seed in zip(envs, seeds, strict=False)]
    steppers = [env.step for env in envs]
    running = list(range(len(seeds)))
    rewards: list[list[float]] = [[] for _ in seeds]
    history: list[tuple[list[int], Array, Array]] = []
    discrete, numbered = task.discrete, isinstance(task.observation_space, Discrete)
    for _ in range(task.horizon):
        observations = np.array(seen)[:, None] if numbered else np.array(seen)
        actions = policy(observations)
        if record:
            history.append((running, observations, np.array(actions)))
        seen, going_on = [], []
        for index, action in zip(running, actions.tolist() if discrete else actions, strict=True):
            observation, reward, terminated, truncated, _ = steppers[index](action)
            rewards[index].append(reward)
            if not (terminated or truncated):
                seen.append(observation)
                going_on.append(index)
        running = going_on
        if not running:
            break
    returns = np.array([math.fsum(episode) for episode in rewards])
    lengths = np.array([len(episode) for episode in rewards])
    if not record:
        return Episodes(returns, lengths, np.empty((0, 0)), np.empty(0), np.empty(0))
    owners, all_observations, all_actions = map(np.concatenate, zip(*history, strict=True))
    order = np.argsort(owners, kind="stable")
    all_rewards = np.concatenate(rewards, dtype=np.float64)
    return Episodes(returns, lengths, all_observations[order], all_actions[order], all_rewards)


def _environments(task: Task, count: int) -> list[Any]:
    """This thread's environments for the task, kept until it plays another."""
    # BipedalWalker keeps its Box2D world over a reset, so earlier episodes would change later ones.
    if getattr(_idle, "task", None) != task or task.env_id.startswith("BipedalWalker"):
        _idle.task, _idle.envs = task, []
    _idle.envs += [task.factory() for _ in range(count - len(_idle.envs))]
    return list(_idle.envs[:count])


def _join(parts: Sequence[Episodes]) -> Episodes:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Episodes(*map(np.concatenate, columns))
