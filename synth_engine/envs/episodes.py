"""Episodes played in Gymnasium itself, where every reported return comes from.

Each seed is one episode; nothing is ever reset automatically. A network's last bits may depend on
its batch, so it plays blocks of seeds that do not depend on the thread count. Neither do results.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs.policy import Policy, ProgramPolicy, is_portable
from synth_engine.envs.stepping import reset as reset
from synth_engine.envs.stepping import start_episode
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.records import StopCheck, never_stop

TEST_SEEDS = range(10_000, 10_100)
# Lower seeds are for reporting: nothing trains or selects on them.
FIRST_TRAINING_SEED = 1_000_000
BLOCK = 50
# Episodes differ in length, so several jobs each keep the processes evenly busy.
_JOBS_PER_PROCESS = 4
# A search seldom has more episodes to play at once, and each process holds its own libraries.
MOST_PROCESSES = 8


class _Track(NamedTuple):
    observations: list[Any]
    actions: list[Any]
    rewards: list[Any]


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
    block: int = BLOCK,
) -> Episodes:
    """One episode per seed, in up to `threads` processes if the policy is portable."""
    return play_many(task, [policy], seeds, starts, threads, record=record, block=block)[0]


def play_many(
    task: Task,
    policies: Sequence[Policy],
    seeds: Iterable[int],
    starts: str = "gymnasium",
    threads: int = 1,
    should_stop: StopCheck = never_stop,
    record: bool = False,
    block: int = BLOCK,
) -> list[Episodes]:
    """Each policy on the same seeds. After a stop, only the leading policies that finished."""
    check_starts(task, starts)
    numbers = [int(seed) for seed in seeds]
    _check_count(len(numbers))
    processes = processes_for(policies, threads)
    if processes > 1 and all(isinstance(policy, ProgramPolicy) for policy in policies):
        share = len(policies) * len(numbers) // (_JOBS_PER_PROCESS * processes)
        block = min(block, max(share, 1))
    blocks = [numbers[first : first + block] for first in range(0, len(numbers), block)]
    jobs = [(task, policy, block, starts, record) for policy in policies for block in blocks]
    if processes > 1 and len(jobs) > 1:
        from synth_engine.envs.pool import run_jobs

        parts = run_jobs(_play_block, jobs, processes, should_stop)
    else:
        parts = []
        while len(parts) < len(jobs) and not should_stop():
            parts.append(_play_block(*jobs[len(parts)]))
    whole = range(0, len(parts) - len(blocks) + 1, len(blocks))
    return [_join(parts[first : first + len(blocks)]) for first in whole]


def processes_for(policies: Sequence[Policy], threads: int) -> int:
    return min(threads, MOST_PROCESSES) if all(map(is_portable, policies)) else 1


def reporting_seeds(episodes: int) -> range:
    """The test seeds, cut short or carried on to this many."""
    _check_count(episodes)
    return range(TEST_SEEDS.start, TEST_SEEDS.start + episodes)


def check_starts(task: Task, starts: str) -> None:
    if starts not in ("gymnasium", "paper"):
        raise PolicyscopeError(f"There are no starts {starts!r}. Choose gymnasium or paper.")
    if starts == "paper" and task.env_id != "Pendulum-v1":
        raise PolicyscopeError(f"The paper's starts are for Pendulum-v1, not {task.env_id}.")


def _check_count(episodes: int) -> None:
    if not 1 <= episodes <= limits.EPISODES:
        raise LimitError(f"The number of episodes must be from 1 to {limits.EPISODES:,}.")


def _play_block(
    task: Task, policy: Policy, seeds: list[int], starts: str, record: bool
) -> Episodes:
    if isinstance(policy, ProgramPolicy):
        tracks = [_play_alone(task, policy, seed, starts, record) for seed in seeds]
    else:
        tracks = _play_in_lockstep(task, policy, seeds, starts, record)
    returns = np.array([sum(map(float, track.rewards)) for track in tracks])
    lengths = np.array([len(track.rewards) for track in tracks])
    if not record:
        return Episodes(returns, lengths, np.empty((0, 0)), np.empty(0), np.empty(0))
    observations, actions, rewards = map(np.concatenate, zip(*tracks, strict=True))
    observations = observations.reshape(len(rewards), -1)
    return Episodes(returns, lengths, observations, actions, rewards.astype(np.float64))


def _play_alone(task: Task, policy: ProgramPolicy, seed: int, starts: str, record: bool) -> _Track:
    step, observation = start_episode(task, 0, seed, starts)
    act, track = policy.act_once, _Track([], [], [])
    for _ in range(task.horizon):
        action = act(observation)
        if record:
            # An environment may change in place the arrays that it gave or was given.
            track.observations.append(np.array(observation))
            track.actions.append(np.array(action))
        observation, reward, terminated, truncated, _ = step(action)
        track.rewards.append(reward)
        if terminated or truncated:
            break
    return track


def _play_in_lockstep(
    task: Task, policy: Policy, seeds: list[int], starts: str, record: bool
) -> list[_Track]:
    """The policy sees every running episode in one batch."""
    started = [start_episode(task, slot, seed, starts) for slot, seed in enumerate(seeds)]
    tracks = [_Track([], [], []) for _ in seeds]
    running = [(step, track) for (step, _), track in zip(started, tracks, strict=True)]
    seen = [observation for _, observation in started]
    discrete = task.discrete
    for _ in range(task.horizon):
        observations = np.array(seen).reshape(len(seen), -1)
        actions = policy(observations)
        if record:
            for (_, track), row, taken in zip(running, observations, actions.copy(), strict=True):
                track.observations.append(row)
                track.actions.append(taken)
        seen, going_on = [], []
        for episode, action in zip(running, actions.tolist() if discrete else actions, strict=True):
            step, track = episode
            observation, reward, terminated, truncated, _ = step(action)
            track.rewards.append(reward)
            if not (terminated or truncated):
                seen.append(observation)
                going_on.append(episode)
        if not (running := going_on):
            break
    return tracks


def _join(parts: Sequence[Episodes]) -> Episodes:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Episodes(*map(np.concatenate, columns))
