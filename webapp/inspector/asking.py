"""A page's question: whom it is about, and its other parameters, read and checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from synth_engine import limits
from synth_engine.analysis.space import Slice, Space
from synth_engine.analysis.starting import starting_at
from synth_engine.envs.episodes import TEST_SEEDS
from synth_engine.envs.policy import has_memory
from synth_engine.envs.scenarios import Scenario
from synth_engine.errors import PolicyscopeError
from synth_engine.language.terms import Path
from webapp.inspector.scenarios import read_scenario
from webapp.inspector.subjects import Moment, Subject, layout_of, subject_of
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
    # False for someone who only holds a link, and so may start no run and write no scenario.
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
    def scenario(self) -> Scenario:
        if "scenario" in self.parameters:
            return read_scenario(self.run, self.parameters["scenario"], self.trusted)
        if "start" in self.parameters:
            return starting_at(self.space, read_numbers(self.parameters, "start"), TEST_SEEDS[0])
        return Scenario(TEST_SEEDS[self.index("episode", len(TEST_SEEDS))])

    @property
    def moment(self) -> Moment | None:
        """When a map is of, if that matters to the policy."""
        steps = self.index("after", limits.EPISODE_STEPS + 1)
        return Moment(self.scenario, steps) if steps and has_memory(self.subject.policy) else None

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
    return space.nearest(read_numbers(parameters, name)) if name in parameters else None


def read_numbers(parameters: Mapping[str, str], name: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, parameters.get(name, "").split(",")))
    except ValueError:
        raise PolicyscopeError(f"{name} must be numbers with commas between them.") from None


def read_index(parameters: Mapping[str, str], name: str, count: int, default: int = 0) -> int:
    text = parameters.get(name, str(default))
    if not (text.isdecimal() and len(text) < 10 and int(text) < count):
        raise PolicyscopeError(f"{name} must be a whole number below {count}.")
    return int(text)
