"""An environment's model with its ranges: what a closed loop is built on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain, Side
from synth_engine.checking.circuits import Circuit, NoProof, Tape
from synth_engine.checking.proving import enclosure
from synth_engine.checking.variation import Variation
from synth_engine.envs import spaces
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import open_episode
from synth_engine.envs.task import Task
from synth_engine.model.code import Code, Node
from synth_engine.model.graph import Graph
from synth_engine.model.model import Model

# A normal draw is taken to stay within so many standard deviations.
NOISE_BOUND, _NEVER_PASSED = 4.0, 8.0
REAL_SEEDS = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 1000)
_BELOW_ONE = float(np.nextafter(1.0, 0.0))


@dataclass(frozen=True, eq=False)
class Plant:
    variation: Variation
    model: Model
    # For each parameter of the model that is varied, by its place, the name of its side.
    links: dict[int, str]
    # Where `reset` cannot be read: the state in which each of `REAL_SEEDS` starts.
    real_starts: Array | None
    noise_bound: float = NOISE_BOUND

    @cached_property
    def seen(self) -> tuple[Side, ...]:
        """A box round the real starts, a little wider since no sample reaches the very edge."""
        if self.real_starts is None:
            return ()
        sides = []
        for variable, column in zip(self.model.variables, self.real_starts.T, strict=True):
            spare = 0.0 if variable.whole else np.ptp(column) / 100
            low, high = float(column.min() - spare), float(column.max() + spare)
            sides.append(Side(variable.name, low, high, "whole" if variable.whole else "even"))
        return tuple(sides)

    @cached_property
    def view(self) -> Code | None:
        """The model's view, if it also gives every first observation. `reset` has its own code."""
        view, reset = self.model.view, self.model.reset
        if view is None or reset is None or self.seen:
            return view
        return view if _shows_as(reset, view) else None


def plant_of(variation: Variation, noise_bound: float = NOISE_BOUND) -> Plant:
    """Raises `NoProof` if no model covers the task and all that is varied."""
    from synth_engine.model.compiling import model_of

    task = variation.task
    if not (model := model_of(task)):
        raise NoProof(f"The environment did not compile. {model}")
    if any(leaf.space.dtype == np.float16 for leaf in spaces.leaves(task.observation_space)):
        raise NoProof("Its observations are in half precision, which the bounds do not cover.")
    links = {
        place: side.name for side in variation.parameters for place in _places_of(task, model, side)
    }
    if variation.start_kind == "gymnasium" and _reset_is_total(model, noise_bound):
        return Plant(variation, model, links, None, noise_bound)
    if model.view is None:
        raise NoProof("Neither its reset nor its first observation could be compiled.")
    return Plant(variation, model, links, _real_starts(variation, model), noise_bound)


def draw_side(kind: str, noise_bound: float) -> Side:
    """The range of a model's draw."""
    if kind == "normal":
        return Side("", -noise_bound, noise_bound, "normal")
    return Side("", 0.0, _BELOW_ONE)


def _reset_is_total(model: Model, noise_bound: float) -> bool:
    """Whether the model follows `reset` for all draws, as it cannot a loop that draws anew."""
    if (reset := model.reset) is None or reset.is_never(reset.outputs.undefined):
        return reset is not None
    xp, sides = Circuit(), [draw_side(draw.kind, noise_bound) for draw in reset.draws]
    draws = [xp.input() for _ in sides]
    with xp.any_precision():
        outcome = reset.run(xp, (), (), [*map(xp.constant, model.defaults)], draws)
    return bool(enclosure(xp.tape(draws, [outcome.undefined]), Domain(sides).box)[1, 0] == 0)


def _shows_as(reset: Code, view: Code) -> bool:
    """Whether `reset` computes its observation from its state by the very code of the view."""
    graph, given = Graph(), reset.outputs
    noise = sorted(reset.reads("draw", given.observation) - reset.reads("draw", given.state))
    if [reset.draws[k].kind for k in noise] != [draw.kind for draw in view.draws]:
        return False
    own = graph.copy(reset, [*given.state, *given.observation], lambda *_: None)

    def at_the_start(_: int, node: Node) -> int | None:
        if node.operation == "state":
            return own[given.state[node.value]]
        return graph.input("draw", noise[node.value]) if node.operation == "draw" else None

    shown = graph.copy(view, view.outputs.observation, at_the_start)
    return [shown[k] for k in view.outputs.observation] == [own[k] for k in given.observation]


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


@lru_cache(maxsize=4)
def _real_starts(variation: Variation, model: Model) -> Array:
    from synth_engine.model.access import read_parameters, read_state

    states, view = [], _view_tape(model)
    for scenario in replace(variation, starts=()).scenarios(REAL_SEEDS):
        with open_episode(variation.task, scenario, variation.start_kind) as episode:
            states.append(read_state(model, episode.env))
            point = np.r_[states[-1], read_parameters(model, episode.env)]
        low, high = enclosure(view, np.array([point, point]))
        if not np.all((low <= episode.true_observation) & (episode.true_observation <= high)):
            raise NoProof("Its reset was not compiled, and shows its state otherwise than step.")
    if not np.isfinite(states).all():
        raise NoProof("Its reset leaves a state that the compiled model does not know.")
    return np.array(states)


def _view_tape(model: Model) -> Tape:
    """The observation, from the state and the parameters, under any noise that will ever occur."""
    assert model.view is not None
    xp = Circuit()
    inputs = model.variables, model.parameters, model.view.draws
    state, parameters, draws = ([xp.input() for _ in each] for each in inputs)
    with xp.any_precision():
        shown = model.view.run(xp, state, (), parameters, draws).observation
    sides = [draw_side(draw.kind, _NEVER_PASSED) for draw in model.view.draws]
    ranges = {draw.at: (side.low, side.high) for draw, side in zip(draws, sides, strict=True)}
    return xp.tape([*state, *parameters], list(map(xp.single, shown)), ranges)
