"""Copies of an environment, for one that was made elsewhere or is slow to make."""

from __future__ import annotations

import io
import itertools
import numbers
import pickle
import time
from functools import lru_cache
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle

from synth_engine.envs.making import (
    Factory,
    global_generators,
    random_steps,
    seed_global_generators,
)
from synth_engine.errors import PolicyscopeError

SLOW_SECONDS = 0.005
_COMPARED_STEPS = 50
_PLAIN = (numbers.Number, str, np.ndarray, gym.Space, gym.envs.registration.EnvSpec)


class Snapshot:
    """Unlike `copy.deepcopy`, it also copies the functions that a wrapper holds, and so whatever
    they refer to. Otherwise they would go on reading the original."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        for whole in (True, False):
            try:
                pickler = _Pickler(file := io.BytesIO(), whole)
                pickler.dump(env)
                self.data, self._classes = file.getvalue(), pickler.classes
                self()
                return
            except Exception as error:
                cause = error
        raise PolicyscopeError(
            f"Each episode needs a new environment, and this {type(env.unwrapped).__name__} "
            f"cannot be copied: {cause}. Pass a function that makes one."
        )

    def __call__(self) -> gym.Env[Any, Any]:
        env = _Unpickler(io.BytesIO(self.data), self._classes).load()
        if vars(env.unwrapped).get("render_mode") == "human":
            env.unwrapped.render_mode = None
        return env


@lru_cache(maxsize=4)
def quickest_maker(factory: Factory) -> Factory:
    """The factory or, where that is slow and a copy is as good as new, a snapshot of its work.

    It draws from the global generators.
    """
    if (making := _seconds(factory)) < SLOW_SECONDS:
        return factory
    try:
        seed_global_generators(0)
        untouched = global_generators()
        with factory() as one, factory() as another:
            snapshot = Snapshot(one)
            # Otherwise the constructor draws, counts, or holds the handle of something outside.
            is_fixed = snapshot.data == Snapshot(another).data and global_generators() == untouched
        if is_fixed and 2 * _seconds(snapshot) < making:
            played = [_brief_episode(source) for source in (factory, snapshot, snapshot)]
            return snapshot if played[0] == played[1] == played[2] else factory
    except Exception:
        # The environment's real faults will show when it is played.
        return factory
    return factory


def _seconds(factory: Factory) -> float:
    began = time.perf_counter()
    factory().close()
    return time.perf_counter() - began


def _brief_episode(factory: Factory) -> list[bytes]:
    steps = itertools.islice(random_steps(factory, 0), _COMPARED_STEPS)
    return [pickle.dumps(step[:4]) for step in steps]


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, whole: bool) -> None:
        super().__init__(file)
        self.whole = whole
        self.classes: list[type] = []

    def persistent_id(self, value: Any) -> int | None:
        # Loading a notebook's class by value would overwrite the attributes of the real one.
        if not isinstance(value, type):
            return None
        if value not in self.classes:
            self.classes.append(value)
        return self.classes.index(value)

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, EzPickle):
            return super().reducer_override(value)
        # EzPickle keeps only the constructor's arguments, and would lose every later change.
        state = vars(value)
        if self.whole:
            return _blank, (type(value),), state, None, None, _fill
        plain = {name: item for name, item in state.items() if isinstance(item, _PLAIN)}
        return _made, (type(value), value.__getstate__()), plain, None, None, _fill


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, classes: list[type]) -> None:
        super().__init__(file)
        self.classes = classes

    def persistent_load(self, index: int) -> type:
        return self.classes[index]


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _made(kind: type, arguments: dict[str, Any]) -> Any:
    return kind(*arguments["_ezpickle_args"], **arguments["_ezpickle_kwargs"])


def _fill(env: Any, state: dict[str, Any]) -> None:
    vars(env).update(state)
