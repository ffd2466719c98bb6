"""Policies that episodes are played with: each maps a batch of observations to actions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, Protocol, cast

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import compile_term, components, evaluate
from synth_engine.language.inlining import inline
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import Apply, Name, Term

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

# The array namespace that primitives take, for plain floats.
_FLOATS = SimpleNamespace(
    **vars(math),
    abs=abs,
    arctan2=math.atan2,
    where=lambda condition, yes, no: yes if condition else no,
)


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
    """A program driving a task, in the float64 arithmetic of the exports."""

    portable = True

    def __init__(self, task: Task, term: Term, dsl: Dsl | None = None) -> None:
        self.task, self.term = task, inline(term, dsl)
        self._outputs = compile_term(self.term)

    def __call__(self, observations: Array) -> Array:
        return self.task.actions(self._outputs(self.task.inputs(observations)))

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramPolicy, (self.task, self.term)

    def start_one(self) -> Callable[[list[float]], Any]:
        """For one new episode: from a row as a list to the action as `env.step` takes it."""
        act, dtype = self.act_once, self.task.action_space.dtype
        if self.task.discrete:
            return lambda row: act(np.array(row))
        return lambda row: act(np.array(row)).astype(dtype)

    @cached_property
    def act_once(self) -> Callable[[Any], Any]:
        """The action for one observation, as `env.step` gives and takes them.

        On one row, NumPy's overhead would cost more than the step of the environment.
        """
        task, first = self.task, self.task.signature.output.first
        parts = [_on_floats(part) for part in components(self.term)]
        scaling = [] if task.discrete else np.transpose(task.scaling).tolist()
        plain, discrete = task.reads_observations_as_they_are, task.discrete

        def act(observation: Any) -> Any:
            if plain:
                row = observation.tolist()
            else:
                row = task.inputs(np.reshape(observation, (1, -1)))[0].tolist()
            try:
                outputs = [part(row) for part in parts]
            except (ZeroDivisionError, ValueError):
                # Floats raise where arrays give the infinity or NaN that a primitive expects.
                outputs = self._outputs(np.array([row]))[0].tolist()
            if discrete:
                return int(outputs[0]) + first
            return np.array(
                [
                    middle + half_range * min(max(x if x == x else 0.0, lowest), highest)
                    for x, (lowest, highest, middle, half_range) in zip(
                        outputs, scaling, strict=True
                    )
                ]
            )

        return act


def _on_floats(term: Term) -> Callable[[list[float]], float]:
    match term:
        case Apply(Name(name), arguments):
            meaning = PRIMITIVES[name].meaning
            match [_on_floats(argument) for argument in arguments]:
                case [a]:
                    return lambda row: meaning(_FLOATS, a(row))
                case [a, b]:
                    return lambda row: meaning(_FLOATS, a(row), b(row))
                case [a, b, c] if name == "if":
                    return lambda row: b(row) if a(row) else c(row)
                case parts:
                    return lambda row: meaning(_FLOATS, *[part(row) for part in parts])
        case Name(name) if name[0] == "x" and name[1:].isdigit():
            return itemgetter(int(name[1:]) - 1)
    constant = float(evaluate(term, np.empty((1, 0)))[0, 0])
    return lambda row: constant
