"""The way in: a task's model, read from its source and checked against the real environment."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from synth_engine.envs import making, spaces, watch
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, Scenarios
from synth_engine.envs.scenarios import Scenario, as_scenarios
from synth_engine.envs.stepping import isolated, open_episode
from synth_engine.envs.task import Task
from synth_engine.model import comparing
from synth_engine.model.access import read_state
from synth_engine.model.assembling import MOST_OPERATIONS, assemble
from synth_engine.model.comparing import AnyPolicy, new_environment
from synth_engine.model.forms import form_of
from synth_engine.model.model import Model, Refusal
from synth_engine.model.naming import described
from synth_engine.model.paths import Path, follow
from synth_engine.model.reading.layout import Layout
from synth_engine.model.reading.mirror import is_unchanged
from synth_engine.model.reading.reader import Reading, location_of, read_environment, try_step
from synth_engine.model.reading.statements import LOOP_OVERRUN
from synth_engine.model.viewing import view_of

# Set it to 0 to have every episode played in Gymnasium.
SETTING = "POLICYSCOPE_COMPILE"
_KEPT_MODELS = 64
_SEEDS = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 256)
_SAMPLES, _CHECKED_RESETS, _WATCHED_STEPS = 6, 8, 300
# Random episodes: for how long each keeps an action, and whether it keeps to the extremes.
_STYLES = ((1, False), (20, True), (5, False), (5, True), (100, False))
# The first random episode is played to its end, or the second bound. The others share the first.
_STEPS, _LONGEST_EPISODE, _MOST_EPISODES = 600, 1000, 20

_models: OrderedDict[Task, Model | Refusal] = OrderedDict()
_lock = threading.RLock()


def model_of(task: Task) -> Model | Refusal:
    """The task's model, or why it has none. The first call for a task runs its environment."""
    if os.environ.get(SETTING) == "0":
        return Refusal(f"{SETTING} is 0")
    with _lock:
        if task not in _models:
            _models[task] = compile_task(task)
            if len(_models) > _KEPT_MODELS:
                _models.popitem(last=False)
        _models.move_to_end(task)
        return _models[task]


def recheck(
    task: Task, policies: Iterable[AnyPolicy], seeds: Scenarios, starts: str = "gymnasium"
) -> Refusal | None:
    """Compare the model with the real `step` on these policies' episodes, or say why not.

    After a disagreement the task has no model, unless a scenario changed the environment.
    """
    if isinstance(model := model_of(task), Refusal):
        return model
    scenarios = as_scenarios(seeds)
    episodes = [(policy, each, task.step_limit) for policy in policies for each in scenarios]
    steps = comparing.real_steps(task, model, episodes, starts)
    refusal = comparing.compare_steps(model, steps)
    if refusal is not None and not any(each.parameters or each.state for each in scenarios):
        with _lock:
            _models[task] = refusal
    return refusal


def compile_task(task: Task) -> Model | Refusal:
    """`model_of`, without the cache."""
    with ExitStack() as stack:
        compiler = _Compiler(task, stack)
        try:
            return compiler.compile()
        except Refusal as refusal:
            # A new one, which holds no traceback and so no environment.
            where = (refusal.file, refusal.line) if refusal.file else compiler.where
            return Refusal(refusal.cause, *where)
        except watch.EnvironmentFault as fault:
            return Refusal(f"under random actions, {fault}".rstrip("."))


class _Compiler:
    def __init__(self, task: Task, stack: ExitStack) -> None:
        self.task, self._stack = task, stack
        self.layout = Layout(cache(self._lengths))
        self.started, self.new = [self._make(_SEEDS[0], True)], list[Any]()
        self.where = location_of(self.started[0], "step")

    def compile(self) -> Model:
        while True:
            model = replace(self._read(), location=self.where)
            steps = self._random_steps(model)
            refusal = comparing.compare_steps(model, steps)
            if refusal is None:
                refusal = comparing.lost_in_single_precision(model, steps)
            if refusal is None:
                return described(
                    self._with_view(model), self.task, self.started, steps.states, steps.actions
                )
            loop = refusal.file, refusal.line
            if refusal.cause != LOOP_OVERRUN or model.operations > MOST_OPERATIONS // 3:
                raise refusal
            self.layout.rounds[loop] *= 2

    def _make(self, seed: int, started: bool) -> Any:
        with isolated(self.task), watch.inside(f"{self.task.env_id} failed to start an episode"):
            env = new_environment(self.task, seed)
            self._stack.callback(env.close)
            if started:
                env.reset(seed=seed)
        return env

    def _lengths(self, path: Path) -> set[int]:
        """Those that a collection has during some random episodes."""
        found, steps, number = set(), 0, 0
        while steps < _WATCHED_STEPS:
            policy = comparing.wandering(self.task, number, 5, False)
            with open_episode(self.task, _SEEDS[number % len(_SEEDS)]) as episode:
                while not episode.done and steps < _WATCHED_STEPS:
                    episode.step(policy(episode.observation))
                    with suppress(TypeError):
                        found.add(len(follow(episode.env, path)))
                    steps += 1
            number += 1
        return found

    def _read(self) -> Model:
        try:
            return self._read_with_layout()
        except Refusal:
            if self.layout.rigid or not self.layout.forked:
                raise
        # The cause may be in code that the parameters, as they are, never reach.
        self.layout = self.layout.made_rigid()
        return self._read_with_layout()

    def _read_with_layout(self) -> Model:
        if not self.new:
            # Most environments that cannot be read show it at once, before more are made.
            try_step(self.started, self.layout)
            self.started += [self._make(seed, True) for seed in _SEEDS[1:_SAMPLES]]
            self.new = [self._make(seed, False) for seed in _SEEDS[:2]]
        while True:
            reading = read_environment(self.started, self.new, self.layout)
            model = assemble(reading, len(spaces.bounds(self.task.action_space)[0]))
            if self._has_sound_reset(model):
                return model
            if (seed := self._unusual_seed(reading)) is None:
                return replace(model, reset=None)
            self.started.append(self._make(seed, True))

    def _has_sound_reset(self, model: Model) -> bool:
        if model.reset is None:
            return False
        seeded = [source.library for source in model.reset.sources if source.place == "seed"]
        if len(set(seeded)) < len(seeded):
            # Generators made from one seed give the same numbers, but draws are independent.
            return False
        draws = model.reset.sample_draws(np.random.default_rng(0), 4096)
        given = model.reset.on_rows(len(draws), np.empty(0), np.empty(0), model.defaults, draws)
        seeds = _SEEDS[:_CHECKED_RESETS]
        return not given.undefined.any() and comparing.resets_agree(self.task, model, seeds)

    def _unusual_seed(self, reading: Reading) -> int | None:
        """Where `reset` cannot be read: a seed with which something taken as fixed is different."""
        steady = [(path, real, form_of(real)) for path, real in reading.mirror.steady.items()]

        def is_usual(env: Any) -> bool:
            found = ((real, follow(env, path), form) for path, real, form in steady)
            return all(is_unchanged(real, own, form, form_of(own)) for real, own, form in found)

        if len(self.started) > 2 * _SAMPLES:
            raise Refusal("`reset` keeps changing what was taken as fixed")
        spare = self._make(_SEEDS[0], False)
        for seed in _SEEDS[_SAMPLES:]:
            with (
                isolated(self.task),
                watch.inside(f"{self.task.env_id} failed to start an episode"),
            ):
                if not self.task.reusable:
                    making.seed_global_generators(seed)
                spare.reset(seed=seed)
            if not is_usual(spare):
                # Unless that comes of using one environment again and again.
                return None if is_usual(self._make(seed, True)) else seed
        return None

    def _random_steps(self, model: Model) -> comparing.Steps:
        def play(number: int, most: int) -> comparing.Steps:
            policy = comparing.wandering(self.task, number, *_STYLES[number % len(_STYLES)])
            return comparing.real_steps(
                self.task, model, [(policy, Scenario(_SEEDS[number]), most)]
            )

        parts = [play(0, _LONGEST_EPISODE)]
        while len(parts) < _MOST_EPISODES and sum(len(part.states) for part in parts[1:]) < _STEPS:
            parts.append(play(len(parts), _STEPS // (len(_STYLES) - 1)))
        return comparing.Steps(*(_joined(column) for column in zip(*parts, strict=True)))

    def _with_view(self, model: Model) -> Model:
        """Unless `reset` shows its state otherwise than `step` does."""
        viewed = replace(model, view=view_of(model.step))
        if viewed.view is None or viewed.view.draws:
            return viewed
        with open_episode(self.task, _SEEDS[0]) as episode:
            shown = viewed.observe(read_state(model, episode.env)[None])[0]
            agrees = np.allclose(shown, episode.observation, 1e-4, 1e-6)
        return viewed if agrees else model


def _joined(parts: Sequence[Any]) -> Any:
    is_list = isinstance(parts[0], list)
    return [item for part in parts for item in part] if is_list else np.concatenate(parts)
