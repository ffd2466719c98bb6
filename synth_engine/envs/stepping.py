"""One episode, exactly as a newly made environment plays it."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import TracebackType
from typing import Any, Self

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import attributes, copying, making, spaces, watch
from synth_engine.envs.pace import Pace
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import Task
from synth_engine.envs.watch import EnvironmentFault
from synth_engine.errors import PolicyscopeError

_idle = threading.local()


class Episode:
    """An episode under way. To step one by hand, take it from `open_episode`.

    `observation` is the row that the policy sees and `true_observation` the one without noise.
    `reward`, `terminated` and `info` are those of the last step.
    """

    def __init__(
        self,
        task: Task,
        scenario: Scenario | int,
        starts: str = "gymnasium",
        render_mode: str | None = None,
    ) -> None:
        scenario = scenario if isinstance(scenario, Scenario) else Scenario(scenario)
        self.task, self.scenario = task, scenario
        self.steps, self.reward, self.terminated, self.done = 0, 0.0, False, False
        self.info: dict[str, Any] = {}
        self._reuses = task.reusable and not (render_mode or scenario.parameters or scenario.state)
        self._to_action = spaces.unflattener(task.action_space)
        self._errors = scenario.sensor_errors(task.step_limit + 1) if any(scenario.noise) else None
        self._waiting: deque[Any] = deque()
        if scenario.noise and len(scenario.noise) != task.columns:
            raise PolicyscopeError(f"Noise must be given for all {task.columns} observations.")
        with watch.inside(f"{task.env_id} failed to start the episode of seed {scenario.seed}"):
            self.env, first = self._start(starts, render_mode)
            self._observe(first)

    def step(self, action: Any) -> None:
        """Take an action: a row, or the number of a choice."""
        chosen = action if type(action) is list else np.ravel(action).tolist()
        if delay := self.scenario.delay:
            self._waiting.append(chosen)
            chosen = self._waiting.popleft() if self.steps >= delay else self._waiting[0]
        action = self._to_action(chosen)
        try:
            observation, reward, terminated, truncated, self.info = self.env.step(action)
            self.reward, self.terminated = reward_number(reward), bool(terminated)
            row = spaces.flatten(self.task.observation_space, observation)
        except (Exception, SystemExit) as error:
            raise self._fault(error) from error
        self.steps += 1
        self.done = self.terminated or bool(truncated) or self.steps >= self.task.step_limit
        if not math.isfinite(self.reward):
            raise self._bad_reward(self.reward)
        self._observe(row)

    def run(
        self, act: Callable[[list[float]], Any], horizon: int, pace: Pace | None = None
    ) -> list[float]:
        """Play on, undisturbed, to the end, the horizon or too long a lag. Gives the rewards.

        The search spends its time here. `act` takes the row as a list and gives what `env.step`
        takes, so that next to nothing is added to the environment's own cost.
        """
        step, space = self.env.step, self.task.observation_space
        flat, ndarray, rewards = spaces.is_flat(space), np.ndarray, []
        row, columns, lag = self.observation.tolist(), self.task.columns, 0.0
        for steps in range(self.steps, horizon):
            action = act(row)
            try:
                seen, reward, terminated, truncated, _ = step(action)
                rewards.append(
                    float(reward) if type(reward) is not ndarray else reward_number(reward)
                )
                if not (flat and type(seen) is ndarray and seen.ndim == 1):
                    seen = spaces.flatten(space, seen)
                row = seen.tolist()
                total = sum(row) + rewards[-1]
            except (Exception, SystemExit) as error:
                self.steps = steps
                raise self._fault(error) from error
            if total - total or len(row) != columns:
                self.steps = steps + 1
                if not math.isfinite(rewards[-1]):
                    raise self._bad_reward(rewards[-1])
                self._observe(seen)
            if terminated or truncated:
                break
            if pace and (lag := max(lag + pace.rewards[steps] - rewards[-1], 0.0)) > pace.slack:
                break
        self.steps, self.terminated, self.done = steps + 1, bool(terminated), True
        self._observe(np.array(seen))
        return rewards

    def close(self) -> None:
        env, self.env = self.env, None
        if env is not None and self._reuses:
            _spare_envs(self.task).append(env)
        elif env is not None:
            with watch.inside(f"{self.task.env_id} failed to close"):
                env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()

    def _start(self, starts: str, render_mode: str | None) -> tuple[Any, Array]:
        task, scenario = self.task, self.scenario
        make = task.factory
        if not task.reusable:
            if not (render_mode or scenario.parameters):
                make = copying.quickest_maker(task.factory)
            making.seed_global_generators(scenario.seed)
        given = dict(scenario.parameters)
        keywords = {name: given.pop(name) for name in task.keywords if name in given}
        if self._reuses and (spare := _spare_envs(task)):
            env = spare.pop()
        else:
            env = make(**keywords, **({"render_mode": render_mode} if render_mode else {}))
        # Before `reset`, which may read a parameter, and after, since it may draw one.
        for path, value in given.items():
            if _has(env, path):
                attributes.write(env, path, value)
        first = spaces.flatten(task.observation_space, reset(env, scenario.seed, starts))
        for path, value in (*given.items(), *scenario.state):
            attributes.write(env, path, value)
        return env, np.array(scenario.observation, first.dtype) if scenario.observation else first

    def _observe(self, row: Array) -> None:
        if len(row) != self.task.columns:
            raise EnvironmentFault(
                f"{self.task.env_id} gave {len(row)} observations {self._when()}, but its "
                f"observation_space has {self.task.columns}."
            )
        if math.isnan(sum(values := row.tolist())) and any(map(math.isnan, values)):
            column = int(np.isnan(row).argmax())
            name = next(each.name for each in self.task.signature.inputs if each.source == column)
            raise EnvironmentFault(
                f"{self.task.env_id} gave NaN for the observation {name} {self._when()}."
            )
        self.true_observation = row
        self.observation = row if self._errors is None else row + self._errors[self.steps]

    def _when(self) -> str:
        moment = f"at step {self.steps}" if self.steps else "at the start"
        return f"{moment} of the episode of seed {self.scenario.seed}"

    def _bad_reward(self, reward: float) -> EnvironmentFault:
        kind = "NaN" if math.isnan(reward) else "infinite"
        return EnvironmentFault(f"{self.task.env_id} gave a reward that is {kind} {self._when()}.")

    def _fault(self, error: BaseException) -> EnvironmentFault:
        self.steps += 1
        return watch.fault(f"{self.task.env_id} failed {self._when()}", error)


@contextmanager
def open_episode(
    task: Task, scenario: Scenario | int, starts: str = "gymnasium", render_mode: str | None = None
) -> Iterator[Episode]:
    with isolated(task), Episode(task, scenario, starts, render_mode) as episode:
        yield episode


def isolated(task: Task) -> AbstractContextManager[None]:
    """To hold while any episode of the task is under way."""
    return nullcontext() if task.reusable else making.global_generators_kept()


def reset(env: Any, seed: int, starts: str = "gymnasium") -> Any:
    """Start an episode and give its first observation."""
    if starts == "gymnasium":
        return env.reset(seed=seed)[0]
    env.reset(seed=seed, options={"x_init": math.pi / 2, "y_init": 1.0})
    state = env.unwrapped.state
    state[0] += math.pi
    return np.array([np.cos(state[0]), np.sin(state[0]), state[1]], np.float32)


def _spare_envs(task: Task) -> list[Any]:
    if getattr(_idle, "key", None) != task.key:
        _idle.key, _idle.envs = task.key, []
    return _idle.envs


def _has(env: Any, path: str) -> bool:
    try:
        attributes.read(env, path)
    except PolicyscopeError:
        return False
    return True


def reward_number(reward: Any) -> float:
    return float(reward.item() if isinstance(reward, np.ndarray) else reward)
