"""Episodes played in Gymnasium itself, where every reported return comes from.

Each scenario is one episode; nothing is ever reset automatically. A network's last bits may depend
on its batch, so it plays blocks that do not depend on the thread count. Neither do results.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs.attributes import numbers_in
from synth_engine.envs.making import global_generators
from synth_engine.envs.pace import Pace
from synth_engine.envs.policy import (
    Policy,
    PolicyWithMemory,
    ProgramPolicy,
    is_one_at_a_time,
    is_portable,
    start,
)
from synth_engine.envs.scenarios import Scenario, as_scenarios
from synth_engine.envs.spaces import flatten
from synth_engine.envs.stepping import Episode, isolated
from synth_engine.envs.stepping import reset as reset
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.records import StopCheck, never_stop

TEST_SEEDS = range(10_000, 10_100)
# Lower seeds are for reporting: nothing trains or selects on them.
FIRST_TRAINING_SEED = 1_000_000
BLOCK = 25
# Each process holds its own libraries, so memory sets the bound.
MOST_PROCESSES = 16

AnyPolicy = Policy | PolicyWithMemory
Scenarios = Iterable[int | Scenario]
_Job = tuple[AnyPolicy, list[Scenario]]
# The tasks that other processes cannot make, such as those that hold a connection.
_bound_here: set[str] = set()


class Detail(NamedTuple):
    """What truly happened in one episode."""

    # Without noise, and with the last: one row more than there were steps.
    observations: Array
    # The numbers in each step's `info`; NaN where a step lacked one.
    info: dict[str, Array]


@dataclass(frozen=True)
class Episodes:
    """One return and length per scenario, and one reward per step, episode after episode.

    If recorded, each step also has what the policy saw and chose: after noise, and before delay.
    """

    returns: Array
    lengths: Array
    observations: Array
    actions: Array
    rewards: Array
    # Per episode: whether it ended in a terminal state, rather than running out of time.
    terminated: Array = field(default_factory=lambda: np.empty(0, bool))
    details: tuple[Detail, ...] = ()

    def rows(self, episode: int) -> slice:
        start = int(self.lengths[:episode].sum())
        return slice(start, start + int(self.lengths[episode]))

    def take(self, chosen: Array) -> Episodes:
        """Those where `chosen` is true, without their details."""
        steps = np.repeat(chosen, self.lengths)

        def part(values: Array, kept: Array) -> Array:
            return values[kept] if len(values) else values

        by_step = (part(each, steps) for each in (self.observations, self.actions, self.rewards))
        observations, actions, rewards = by_step
        own = self.returns[chosen], self.lengths[chosen]
        return Episodes(*own, observations, actions, rewards, part(self.terminated, chosen))


class _Request(NamedTuple):
    task: Task
    starts: str
    record: bool
    detail: bool
    steps: int
    pace: Pace | None


@dataclass(slots=True)
class _Track:
    episode: Episode
    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    truths: list[Array] = field(default_factory=list)
    infos: list[dict[str, float]] = field(default_factory=list)


def play(
    task: Task,
    policy: AnyPolicy,
    scenarios: Scenarios,
    starts: str = "gymnasium",
    record: bool = False,
    threads: int = 1,
    block: int = BLOCK,
    horizon: int | None = None,
    detail: bool = False,
) -> Episodes:
    """One episode per seed or scenario, in up to `threads` processes if the policy is portable."""
    return play_many(
        task,
        [policy],
        scenarios,
        starts,
        threads,
        never_stop,
        record,
        block,
        horizon,
        detail=detail,
    )[0]


def play_many(
    task: Task,
    policies: Sequence[AnyPolicy],
    scenarios: Scenarios | Sequence[Scenarios],
    starts: str = "gymnasium",
    threads: int = 1,
    should_stop: StopCheck = never_stop,
    record: bool = False,
    block: int = BLOCK,
    horizon: int | None = None,
    own_scenarios: bool = False,
    detail: bool = False,
    pace: Pace | None = None,
) -> list[Episodes]:
    """Each policy on the same scenarios or, with `own_scenarios`, on its own list of them.

    `horizon` cuts episodes short, as `pace` may, and `detail` records them with their `details`.
    After a stop, only the leading policies that finished are given.
    """
    check_starts(task, starts)
    steps = min(horizon or task.step_limit, task.step_limit)
    request = _Request(task, starts, record or detail, detail, steps, pace)
    given: Any = scenarios
    lists = (
        list(map(as_scenarios, given)) if own_scenarios else [as_scenarios(given)] * len(policies)
    )
    jobs: list[_Job] = []
    ends = []
    for policy, own in zip(policies, lists, strict=True):
        _check_count(len(own))
        size = 1 if _plays_alone(request, policy, own) else block
        jobs += [(policy, own[first : first + size]) for first in range(0, len(own), size)]
        ends.append(len(jobs))
    parts = _play_anywhere(request, jobs, processes_for(policies, threads), should_stop)
    spans = zip([0, *ends], ends, strict=False)
    return [_join(parts[first:end]) for first, end in spans if end <= len(parts)]


def processes_for(policies: Sequence[AnyPolicy], threads: int) -> int:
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


def _plays_alone(request: _Request, policy: AnyPolicy, scenarios: list[Scenario]) -> bool:
    """A program is quicker on plain floats than on a small batch."""
    if isinstance(policy, ProgramPolicy):
        return not request.detail and not any(scenario.disturbed for scenario in scenarios)
    return is_one_at_a_time(policy)


def _play_anywhere(
    request: _Request, jobs: Sequence[_Job], processes: int, should_stop: StopCheck
) -> list[Episodes]:
    if processes > 1 and len(jobs) > 1 and request.task.key not in _bound_here:
        from synth_engine.envs.pool import NotPortable, run_jobs

        try:
            return run_jobs(_play_blocks, request, jobs, processes, should_stop)
        except NotPortable:
            _bound_here.add(request.task.key)
    return _play_blocks(request, jobs, should_stop)


def _play_blocks(
    request: _Request,
    jobs: Sequence[_Job],
    should_stop: StopCheck = never_stop,
) -> list[Episodes]:
    parts: list[Episodes] = []
    with isolated(request.task):
        for policy, scenarios in jobs:
            if should_stop():
                break
            if isinstance(policy, ProgramPolicy) and _plays_alone(request, policy, scenarios):
                tracks = [_play_alone(request, policy, scenario) for scenario in scenarios]
            else:
                tracks = _play_in_lockstep(request, policy, scenarios)
            parts.append(_gather(request, tracks))
    return parts


def _play_alone(request: _Request, policy: ProgramPolicy, scenario: Scenario) -> _Track:
    with Episode(request.task, scenario, request.starts) as episode:
        act, track = policy.start_one(), _Track(episode)

        def act_and_record(row: list[float]) -> Any:
            action = act(row)
            track.observations.append(row)
            track.actions.append(flatten(request.task.action_space, action))
            return action

        actor = act_and_record if request.record else act
        track.rewards = episode.run(actor, request.steps, request.pace)
    return track


def _play_in_lockstep(
    request: _Request, policy: AnyPolicy, scenarios: list[Scenario]
) -> list[_Track]:
    """The policy sees every running episode in one batch."""
    task, starts, record, detail, steps, _ = request
    with ExitStack() as stack:
        tracks = [_Track(stack.enter_context(Episode(task, each, starts))) for each in scenarios]
        watched = len(scenarios) > 1 and not task.reusable
        generators = global_generators() if watched else None
        act, running, numbers = start(policy, len(tracks)), tracks, np.arange(len(tracks))
        for step in range(steps):
            observations = np.array([track.episode.observation for track in running])
            actions = np.reshape(act(observations, numbers), (len(running), -1)).tolist()
            for track, action in zip(running, actions, strict=True):
                episode = track.episode
                if record:
                    track.observations.append(episode.observation)
                    track.actions.append(action)
                if detail:
                    track.truths.append(episode.true_observation)
                episode.step(action)
                track.rewards.append(episode.reward)
                if detail:
                    track.infos.append(numbers_in(episode.info))
            if not all(going := [not track.episode.done for track in running]):
                numbers = numbers[going]
                running = [tracks[number] for number in numbers]
            if not running or (watched and step == 0 and generators != global_generators()):
                break
    if not watched or generators == global_generators():
        return tracks
    # These episodes took each other's draws from the global generators.
    return [_play_in_lockstep(request, policy, [scenario])[0] for scenario in scenarios]


def _gather(request: _Request, tracks: list[_Track]) -> Episodes:
    task = request.task
    returns = np.array([sum(track.rewards) for track in tracks])
    lengths = np.array([len(track.rewards) for track in tracks])
    terminated = np.array([track.episode.terminated for track in tracks])
    rewards = np.concatenate([track.rewards for track in tracks])
    if not request.record:
        return Episodes(returns, lengths, np.empty((0, 0)), np.empty(0), rewards, terminated)
    observations = np.concatenate(
        [np.array(track.observations, track.episode.observation.dtype) for track in tracks]
    )
    actions = np.array([row for track in tracks for row in track.actions], task.action_type)
    actions = actions.ravel() if task.discrete else actions
    details = tuple(map(_detail, tracks)) if request.detail else ()
    return Episodes(returns, lengths, observations, actions, rewards, terminated, details)


def _detail(track: _Track) -> Detail:
    names = dict.fromkeys(name for info in track.infos for name in info)
    return Detail(
        np.array([*track.truths, track.episode.true_observation]),
        {name: np.array([info.get(name, np.nan) for info in track.infos], float) for name in names},
    )


def _join(parts: Sequence[Episodes]) -> Episodes:
    *columns, details = zip(*(vars(part).values() for part in parts), strict=True)
    arrays: Any = map(np.concatenate, columns)
    return Episodes(*arrays, details=tuple(chain.from_iterable(details)))  # type: ignore[misc]
