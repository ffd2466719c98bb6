"""Ranges to vary over: parameters, starts, sensor noise and action delay."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import LARGEST, Domain, Side
from synth_engine.envs import spaces
from synth_engine.envs.episodes import check_starts
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import open_episode
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.parsing import is_number, read_number, shorten

NOISE, DELAY = "sensor_noise", "action_delay"
MOST_RANGES, MOST_DELAY = 32, 16
Ranges = Mapping[str, Sequence[float]]

# Keeps these draws apart from those that the environment and the sensors make from the same seed.
_STREAM = 2


def read_ranges(texts: Iterable[str]) -> dict[str, tuple[float, float]]:
    """From texts such as `length=0.4:0.6`. A single number fixes the value."""
    found = {}
    for text in texts:
        name, _, given = (part.strip() for part in text.rpartition("="))
        ends = [end.strip() for end in given.split(":")]
        if not name or len(ends) > 2 or not all(map(is_number, ends)):
            raise PolicyscopeError(
                f"Write a range as NAME=LOW:HIGH, such as length=0.4:0.6, not {shorten(text)!r}."
            )
        if name in found:
            raise PolicyscopeError(f"There are two ranges for {shorten(name)}.")
        found[name] = read_number(ends[0], None), read_number(ends[-1], None)
    return found


@dataclass(frozen=True)
class Variation:
    """Build one with `variation_of`."""

    task: Task
    parameters: tuple[Side, ...] = ()
    # Variables of the model's state, which take the place of what `reset` draws.
    starts: tuple[Side, ...] = ()
    # The half-width of a uniform error, in the units of the observations that it is added to.
    noise: tuple[Side, ...] = ()
    delay: tuple[Side, ...] = ()
    start_kind: str = "gymnasium"
    # If given, noise is in these units instead, one for each column. Only stress does that.
    noise_units: tuple[float, ...] = ()

    @cached_property
    def domain(self) -> Domain:
        return Domain([*self.parameters, *self.starts, *self.noise, *self.delay])

    @property
    def delays(self) -> range:
        return (
            range(int(self.delay[0].low), int(self.delay[0].high) + 1) if self.delay else range(1)
        )

    def scenarios(self, seeds: Iterable[int]) -> list[Scenario]:
        """One for each seed, which also fixes where in the ranges it lies."""
        return [self.scenario(seed, self.values_for(seed)) for seed in seeds]

    def values_for(self, seed: int) -> dict[str, float]:
        if not self.domain.sides:
            return {}
        return self.named(self.domain.sample(np.random.default_rng([seed, _STREAM]), 1)[0])

    def named(self, point: Array) -> dict[str, float]:
        return {side.name: float(x) for side, x in zip(self.domain.sides, point, strict=True)}

    def scenario(
        self, seed: int, values: Mapping[str, float], observation: tuple[float, ...] = ()
    ) -> Scenario:
        """`values` holds a number for every side, and may for other variables of the state.

        Where it sets any, `observation` may say what that state shows.
        """
        parameters = tuple(
            (side.name, round(values[side.name]) if side.kind == "whole" else values[side.name])
            for side in self.parameters
        )
        noise = np.zeros(self.task.columns)
        for side in self.noise:
            noise[noisy_columns(self.task)[side.name]] = values[side.name]
        scenario = Scenario(
            seed,
            parameters=parameters,
            noise=tuple(noise * (self.noise_units or 1)) if self.noise else (),
            bounded=bool(self.noise),
            delay=round(values[DELAY]) if self.delay else 0,
        )
        others = {side.name for side in (*self.parameters, *self.noise, *self.delay)}
        state = {name: value for name, value in values.items() if name not in others}
        if not state:
            return scenario
        started = _started_from(self.task, scenario, self.start_kind, state)
        return replace(started, observation=observation or started.observation)


def variation_of(task: Task, ranges: Ranges | None = None, starts: str = "gymnasium") -> Variation:
    check_starts(task, starts)
    if not isinstance(ranges, Mapping | None):
        raise PolicyscopeError('Give the ranges by name, such as {"length": (0.4, 0.6)}.')
    if len(ranges or {}) > MOST_RANGES:
        raise LimitError(f"At most {MOST_RANGES} things can be varied at once.")
    kinds: dict[str, list[Side]] = {"parameters": [], "starts": [], "noise": [], "delay": []}
    # Noise on all observations comes first, so that noise on one replaces it.
    for name, ends in sorted((ranges or {}).items(), key=lambda item: item[0] != NOISE):
        kind, side = _classified(task, _side(name, ends))
        kinds[kind].append(side)
    return Variation(task, *map(tuple, kinds.values()), start_kind=starts)  # type: ignore[arg-type, misc]


def start_names(task: Task) -> dict[str, int]:
    """The variables of the state that a start can set, with their places."""
    from synth_engine.model.compiling import model_of

    model = model_of(task)
    if not model or model.view is None:
        return {}
    return {model.variables[k].name: k for k in model.axes if model.variables[k].address}


@lru_cache(maxsize=16)
def noisy_columns(task: Task) -> dict[str, list[int]]:
    """The names under which noise is varied. A reading that is a whole number takes none."""
    whole = spaces.whole_columns(task.observation_space)
    smooth = [each for each in task.signature.inputs if not whole[each.source]]
    each_one = {f"{NOISE}.{each.name}": [each.source] for each in smooth}
    return {NOISE: [each.source for each in smooth], **each_one} if smooth else {}


@lru_cache(maxsize=256)
def takes_fractions(task: Task, name: str) -> bool:
    """`mass=1` is a whole number only by chance, so try half a unit more."""
    usual = task.parameters[name]
    if not isinstance(usual, int):
        return True
    try:
        with open_episode(task, Scenario(0, parameters=((name, usual + 0.5),))) as episode:
            episode.step(np.clip(0.0, *spaces.bounds(task.action_space)))
    except PolicyscopeError:
        return False
    return True


def _side(name: str, ends: Sequence[float]) -> Side:
    try:
        low, high = map(float, () if isinstance(ends, str) else ends)
    except (TypeError, ValueError):
        raise PolicyscopeError(f"The range of {shorten(name)} must be two numbers.") from None
    if not -LARGEST < low <= high < LARGEST:
        raise PolicyscopeError(
            f"The range of {shorten(name)} must be finite and go from low to high, "
            f"not from {low:g} to {high:g}."
        )
    return Side(name, low, high)


def _classified(task: Task, side: Side) -> tuple[str, Side]:
    name = side.name
    if name in task.parameters:
        return "parameters", side if takes_fractions(task, name) else _whole(side)
    if name in noisy_columns(task):
        if side.low < 0:
            raise PolicyscopeError(f"{name} is the largest error either way, so it starts at 0.")
        return "noise", side
    if name == DELAY:
        if side.low < 0 or side.high > MOST_DELAY:
            raise LimitError(f"{DELAY} must be from 0 to {MOST_DELAY} steps.")
        return "delay", _whole(side)
    if name in (starts := start_names(task)):
        from synth_engine.model.compiling import model_of

        model = model_of(task)
        return "starts", _whole(side) if model and model.variables[starts[name]].whole else side
    known = [*task.parameters, *starts, DELAY, *noisy_columns(task)]
    close = get_close_matches(shorten(name), known, n=1, cutoff=0.7)
    advice = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known[:40])}."
    if not starts:
        advice += " Starts can be varied only where the environment compiles."
    raise PolicyscopeError(f"{task.env_id} has no {shorten(name)} to vary. {advice}")


def _whole(side: Side) -> Side:
    low, high = math.ceil(side.low), math.floor(side.high)
    if low > high:
        raise PolicyscopeError(f"{side.name} is a whole number, and its range holds none.")
    return replace(side, low=low, high=high, kind="whole")


def _started_from(
    task: Task, scenario: Scenario, start_kind: str, state: Mapping[str, float]
) -> Scenario:
    """The scenario, with these variables set after its `reset`."""
    from synth_engine.model.access import read_parameters, read_state, scenario_from
    from synth_engine.model.compiling import model_of

    model = model_of(task)
    if not model:
        raise PolicyscopeError(f"Starts can be varied only where the environment compiles: {model}")
    places = {variable.name: k for k, variable in enumerate(model.variables)}
    with open_episode(task, scenario, start_kind) as episode:
        row, parameters = read_state(model, episode.env), read_parameters(model, episode.env)
    row[[places[name] for name in state]] = list(state.values())
    return scenario_from(model, row, scenario, parameters)
