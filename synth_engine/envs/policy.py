"""Policies that episodes are played with: each maps a batch of observations to actions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.spaces import unflattener
from synth_engine.envs.straight_line import ActOnce, starter
from synth_engine.envs.task import Task
from synth_engine.language.dsl import Dsl
from synth_engine.language.lowering import lower
from synth_engine.language.program import Program
from synth_engine.language.terms import Term
from synth_engine.language.units import units

# Takes the rows of the episodes still running, and their numbers in the batch.
Actor = Callable[[Array, Array], Array]


class PolicyWithMemory(Protocol):
    """A policy whose actions may depend on the earlier steps of an episode."""

    @property
    def has_memory(self) -> bool: ...

    def start(self, episodes: int) -> Actor:
        """An actor for so many new episodes. It keeps their memory, and sees each step once."""


# A policy may also set `one_at_a_time`, if it cannot follow several episodes at once.
Policy = Callable[[Array], Array]


def is_portable(policy: Policy | PolicyWithMemory) -> bool:
    """Whether other processes may play it: a program, or the `act` of a portable oracle."""
    return getattr(_owner(policy), "portable", False) is True


def has_memory(policy: Policy | PolicyWithMemory) -> bool:
    return getattr(_owner(policy), "has_memory", False) is True


def is_one_at_a_time(policy: Policy | PolicyWithMemory) -> bool:
    return getattr(_owner(policy), "one_at_a_time", False) is True


def start(policy: Policy | PolicyWithMemory, episodes: int) -> Actor:
    """Any policy as an actor for so many new episodes."""
    if has_memory(policy):
        return cast(PolicyWithMemory, _owner(policy)).start(episodes)
    act: Any = policy if callable(policy) else policy.act  # type: ignore[attr-defined]
    return lambda observations, running: act(observations)


def label(policy: Policy | PolicyWithMemory, observations: Array, lengths: Array) -> Array:
    """The policy's action at each step of whole episodes, whose rows follow one another."""
    if not has_memory(policy):
        return start(policy, 0)(observations, np.empty(0))
    if not is_one_at_a_time(policy):
        return in_order(start(policy, len(lengths)), observations, lengths)
    episodes = [rows for rows in np.split(observations, np.cumsum(lengths)[:-1]) if len(rows)]
    return np.concatenate(
        [in_order(start(policy, 1), rows, np.array([len(rows)])) for rows in episodes]
    )


def in_order(actor: Actor, observations: Array, lengths: Array) -> Array:
    """What a new actor answers when it is shown whole episodes, step by step and side by side."""
    lengths = np.asarray(lengths)
    firsts, answers, rows = np.cumsum(lengths) - lengths, [], []
    for step in range(lengths.max()):
        running = np.flatnonzero(lengths > step)
        rows.append(firsts[running] + step)
        answers.append(np.array(actor(observations[rows[-1]], running)))
    return np.concatenate(answers)[np.argsort(np.concatenate(rows))]


def _owner(policy: Any) -> Any:
    """An oracle's `act` stands for the oracle."""
    return getattr(policy, "__self__", policy)


class ProgramPolicy:
    """A program driving a task, in the float64 arithmetic of the exports.

    Its outputs are in the task's own units unless `dsl` scales them, so pass the program's DSL.
    Called on rows, it takes each for the first step of an episode.
    """

    portable = True

    def __init__(self, task: Task, program: Term | Program, dsl: Dsl | None = None) -> None:
        self.task = task
        self.program = program if isinstance(program, Program) else lower(program, dsl)
        self.units = units(task.signature.output, dsl, self.program)

    @property
    def has_memory(self) -> bool:
        return self.program.has_memory

    def __call__(self, observations: Array) -> Array:
        return self._step(observations, None)[0]

    def start(self, episodes: int) -> Actor:
        memory = self.program.start(episodes)

        def act(observations: Array, running: Array) -> Array:
            actions, memory[running] = self._step(observations, memory[running])
            return actions

        return act

    def start_one(self) -> ActOnce:
        """For one new episode: from each row, as a list, to the action as `env.step` takes it."""
        return self._starter()

    def __getstate__(self) -> dict[str, Any]:
        return {"task": self.task, "program": self.program, "units": self.units}

    def _step(self, observations: Array, memory: Array | None) -> tuple[Array, Array]:
        outputs, memory = self.program.step(self.task.inputs(observations), memory)
        return self.task.typed(self.units.actions(outputs)), memory

    @cached_property
    def _starter(self) -> Callable[[], ActOnce]:
        finish = unflattener(self.task.action_space)
        return starter(self.program, self.task.signature.inputs, self.units, finish)
