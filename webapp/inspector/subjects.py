"""The policies that a page shows, and the measurements of them that are worth remembering."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

import numpy as np

from synth_engine.analysis.heatmaps import Heatmap, heatmap, next_actions
from synth_engine.analysis.parts import Parts
from synth_engine.analysis.space import Slice, Space, space_of, telling_slice
from synth_engine.analysis.traces import Film, Trace, film, trace
from synth_engine.analysis.trials import Trial, glance, is_slow, trial
from synth_engine.arrays import Array
from synth_engine.envs.episodes import AnyPolicy
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.programs import read_program
from synth_engine.language.terms import Term
from synth_engine.oracles.base import Oracle
from webapp.inspector.describing import description
from webapp.inspector.wire import Json
from webapp.runs.inputs import dsl_of, has_oracle, oracle_of, starts_of, task_of
from webapp.runs.models import Run


@dataclass(frozen=True)
class Subject:
    """An oracle or a program, and the episodes that it is measured on. It is a cache key."""

    task: Task
    starts: str
    oracle: Oracle | None = None
    # Text, because terms that differ only in the sign of a zero are equal.
    program: str | None = None
    dsl: Dsl | None = None

    @property
    def text(self) -> str:
        if self.program is None:
            raise PolicyscopeError("This needs a program, not an oracle.")
        return self.program

    @cached_property
    def term(self) -> Term:
        return read_program(self.text, self.task.signature, self.dsl)

    @property
    def description(self) -> Json:
        return description(self.text, self.task.signature, self.dsl)

    @cached_property
    def policy(self) -> AnyPolicy:
        return self.oracle.act if self.oracle else ProgramPolicy(self.task, self.term, self.dsl)

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.term, self.task.signature, self.dsl)


@dataclass(frozen=True)
class Moment:
    """After so many steps of a scenario. It fixes what a policy remembers."""

    scenario: Scenario
    steps: int


def subject_of(run: Run, program: str | None, like: Run | None = None) -> Subject:
    """One of the run's programs or, with None, its oracle; measured on the episodes of `like`."""
    task, starts = task_of(like or run), starts_of(like or run)
    if program is None:
        return Subject(task, starts, oracle=oracle_of(run))
    return _first_equal(Subject(task, starts, program=program, dsl=dsl_of(run)))


@lru_cache(maxsize=64)
def _first_equal(subject: Subject) -> Subject:
    """A page asks several questions about each program, which so is read and compiled once."""
    return subject


def layout_of(run: Run) -> tuple[Space, Slice]:
    """The run's axes and first slice. They follow from its first iteration, so they never move."""
    return _layout(run, run.created_at)


@lru_cache(maxsize=64)
def _layout(run: Run, created_at: datetime) -> tuple[Space, Slice]:
    first = run.iterations.first()
    if first is None:
        raise PolicyscopeError("This run has no iteration yet.")
    # A projection's oracle changes as it trains.
    is_steady = has_oracle(run) and run.kind != "project"
    guide = subject_of(run, None if is_steady else first.record.best.program)
    seen = glance_of(guide).observations
    seen = np.concatenate([seen, np.reshape(first.record.new_states, (-1, seen.shape[1]))])
    space = space_of(guide.task, seen)
    return space, telling_slice(space, guide.policy, seen)


@lru_cache(maxsize=48)
def glance_of(subject: Subject) -> Trial:
    return glance(subject.task, subject.policy, subject.starts)


def trial_of(subject: Subject) -> Trial:
    return _slow_trial(subject) if is_slow(subject.task) else glance_of(subject)


@lru_cache(maxsize=256)
def _slow_trial(subject: Subject) -> Trial:
    return trial(subject.task, subject.policy, subject.starts)


@lru_cache(maxsize=64)
def trace_of(subject: Subject, scenario: Scenario) -> Trace:
    return trace(subject.task, subject.policy, scenario, subject.starts)


@lru_cache(maxsize=16)
def film_of(subject: Subject, scenario: Scenario) -> Film:
    return film(subject.task, trace_of(subject, scenario).actions, scenario, subject.starts)


@lru_cache(maxsize=64)
def poster_of(task: Task, scenario: Scenario, starts: str) -> Film:
    return film(task, np.empty(0), scenario, starts)


def history_of(subject: Subject, moment: Moment | None) -> Array:
    """The observations that the policy has seen by then."""
    if moment is None:
        return np.empty((0, subject.task.columns))
    return trace_of(subject, moment.scenario).observations[:-1][: moment.steps]


@lru_cache(maxsize=64)
def actions_over(
    subject: Subject, space: Space, cut: Slice, action: int, moment: Moment | None = None
) -> Heatmap:
    """A continuous action in the environment's units, or the index of the choice."""
    first, history = subject.task.signature.output.first, history_of(subject, moment)
    return heatmap(
        space, cut, lambda seen: next_actions(subject.policy, history, seen)[:, action] - first
    )
