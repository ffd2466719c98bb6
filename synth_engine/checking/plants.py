"""An environment's model with its ranges: what a closed loop is built on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Side
from synth_engine.checking.circuits import NoProof
from synth_engine.checking.variation import Variation
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import open_episode
from synth_engine.envs.task import Task
from synth_engine.model.code import Code
from synth_engine.model.model import Model

# A normal draw is taken to stay within so many standard deviations.
NOISE_BOUND = 4.0
REAL_STARTS = 1000
_PROBES = 256


@dataclass(frozen=True, eq=False)
class Plant:
    variation: Variation
    model: Model
    # For each parameter of the model that is varied, by its place, the name of its side.
    links: dict[int, str]
    # Where `reset` cannot be read: each variable's range over real starts.
    seen: tuple[Side, ...]
    noise_bound: float = NOISE_BOUND

    @cached_property
    def view(self) -> Code | None:
        """The model's view, if it also gives every first observation. `reset` has its own code."""
        model, rng = self.model, np.random.default_rng(0)
        if model.view is None or model.reset is None or self.seen:
            return model.view
        nothing, bound = np.empty(0), self.noise_bound

        def extreme_draws(code: Code) -> Array:
            ends = [(0, 1) if each.kind == "uniform" else (-bound, bound) for each in code.draws]
            return np.array([rng.choice(each, _PROBES) for each in ends]).T.reshape(_PROBES, -1)

        drawn = model.reset.sample_draws(rng, _PROBES).clip(-bound, bound)
        drawn = np.where(rng.random(drawn.shape) < 0.5, drawn, extreme_draws(model.reset))
        first = model.reset.on_rows(_PROBES, nothing, nothing, model.defaults, drawn)
        views = [
            model.view.on_rows(_PROBES, first.state, nothing, model.defaults, draws).observation
            for draws in extreme_draws(model.view)[: 32 if model.view.draws else 1]
        ]
        nearest = np.clip(first.observation, np.min(views, axis=0), np.max(views, axis=0))
        return model.view if np.allclose(nearest, first.observation, 1e-12, 1e-12) else None


def plant_of(variation: Variation, noise_bound: float = NOISE_BOUND) -> Plant:
    """Raises `NoProof` if no model covers the task and all that is varied."""
    from synth_engine.model.compiling import model_of

    model = model_of(variation.task)
    if not model:
        raise NoProof(f"The environment did not compile. {model}")
    links = {
        place: side.name
        for side in variation.parameters
        for place in _places_of(variation.task, model, side)
    }
    has_reset = model.reset is not None and variation.start_kind == "gymnasium"
    if not has_reset and model.view is None:
        raise NoProof("Neither its reset nor its first observation could be compiled.")
    seen = () if has_reset else _seen_starts(variation, model)
    return Plant(variation, model, links, seen, noise_bound)


def _places_of(task: Task, model: Model, side: Side) -> list[int]:
    """The model's parameters that take this side's value. Nothing else may change with it."""
    from synth_engine.model.access import read_parameters

    def parameters_at(value: float) -> Array:
        with open_episode(task, Scenario(0, parameters=((side.name, value),))) as episode:
            return read_parameters(model, episode.env)

    values = [side.low, 0.618 * side.low + 0.382 * side.high, side.high]
    values = list(map(round, values)) if side.kind == "whole" else values
    rows = np.array([parameters_at(value) for value in values])
    changed = np.any(rows != model.defaults, axis=0)
    follows = np.all(rows == np.array(values)[:, None], axis=0)
    farthest = max(values, key=lambda value: abs(value - task.parameters[side.name]))
    if farthest == task.parameters[side.name]:
        return []
    if np.any(changed & ~follows) or (
        side.name in task.keywords and not _same_code(task, model, side.name, farthest)
    ):
        raise NoProof(f"The constructor derives other numbers from {side.name}.")
    if not changed.any():
        raise NoProof(f"{side.name} is not a parameter of the compiled model.")
    return np.flatnonzero(changed).tolist()


def _same_code(task: Task, model: Model, keyword: str, value: float) -> bool:
    from synth_engine.model.compiling import model_of

    factory = partial(task.factory, **{keyword: value})
    other = model_of(replace(task, key=f"{task.key} {keyword}={value!r}", factory=factory))

    def content(code: Code | None) -> object:
        return code and (code.nodes, code.outputs, [table.tolist() for table in code.tables])

    return bool(other) and all(
        content(getattr(model, part)) == content(getattr(other, part))
        for part in ("step", "reset", "view")
    )


def _seen_starts(variation: Variation, model: Model) -> tuple[Side, ...]:
    """A box round real starts, a little wider since no sample reaches the very edge."""
    from synth_engine.model.access import read_state

    unmoved, rows = replace(variation, starts=()), []
    for scenario in unmoved.scenarios(
        range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + REAL_STARTS)
    ):
        with open_episode(variation.task, scenario, variation.start_kind) as episode:
            rows.append(read_state(model, episode.env))
    sides = []
    for variable, column in zip(model.variables, np.transpose(rows), strict=True):
        spare = 0.0 if variable.whole else np.ptp(column) / 100
        low, high = float(column.min() - spare), float(column.max() + spare)
        sides.append(Side(variable.name, low, high, "whole" if variable.whole else "even"))
    return tuple(sides)
