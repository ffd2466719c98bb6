"""A page's question: whom it is about, and its other parameters, read and checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_engine.analysis.space import Slice, Space
from synth_engine.analysis.traces import Start
from synth_engine.analysis.trials import trial_seeds
from synth_engine.errors import PolicyscopeError
from synth_engine.language.terms import Path
from webapp.inspector.subjects import Subject, layout_of, subject_of
from webapp.runs.models import Run


@dataclass(frozen=True)
class Side:
    """A program of a run or, with None, its oracle."""

    run: Run
    program: str | None


@dataclass(frozen=True)
class Question:
    about: Side
    # What returns are compared with. Its run also decides the axes and the episodes.
    reference: Side
    parameters: Mapping[str, str]
    # False for someone who only holds a link, and so may not start heavy work.
    trusted: bool

    @property
    def run(self) -> Run:
        return self.reference.run

    @cached_property
    def subject(self) -> Subject:
        return self.subject_for(self.about)

    def subject_for(self, side: Side) -> Subject:
        return subject_of(side.run, side.program, like=self.run)

    @property
    def space(self) -> Space:
        return layout_of(self.run)[0]

    @property
    def cut(self) -> Slice:
        return read_slice(self.parameters, *layout_of(self.run))

    @property
    def start(self) -> Start:
        seeds, starts = trial_seeds(self.subject.task), self.subject.starts
        if state := read_state(self.parameters, "start", self.space):
            observation = self.space.observations(np.array([state]))
            if not self.space.exist(observation)[0]:
                raise PolicyscopeError("There is no such state.")
            return Start(seeds[0], starts, state, tuple(observation[0].tolist()))
        return Start(seeds[self.index("episode", len(seeds))], starts)

    @property
    def path(self) -> Path:
        text = self.parameters.get("path", "")
        try:
            return tuple(map(int, text.split("."))) if text else ()
        except ValueError:
            raise PolicyscopeError("The program has no such part.") from None

    def index(self, name: str, count: int) -> int:
        return read_index(self.parameters, name, count)


def read_slice(parameters: Mapping[str, str], space: Space, usual: Slice) -> Slice:
    x = read_index(parameters, "x", len(space.axes), usual.x)
    y = None if usual.y is None else read_index(parameters, "y", len(space.axes), usual.y)
    if x == y:
        raise PolicyscopeError("Choose two different axes.")
    return Slice(x, y, read_state(parameters, "at", space) or usual.at)


def read_state(parameters: Mapping[str, str], name: str, space: Space) -> tuple[float, ...] | None:
    if name not in parameters:
        return None
    try:
        return space.nearest(tuple(map(float, parameters[name].split(","))))
    except ValueError:
        raise PolicyscopeError(f"{name} must be numbers with commas between them.") from None


def read_index(parameters: Mapping[str, str], name: str, count: int, default: int = 0) -> int:
    text = parameters.get(name, str(default))
    if not (text.isdecimal() and len(text) < 10 and int(text) < count):
        raise PolicyscopeError(f"{name} must be a whole number below {count}.")
    return int(text)
