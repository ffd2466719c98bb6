"""The observation as a function of the state alone, and the way back."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.code import Code, Node, needed
from synth_engine.model.graph import Graph
from synth_engine.model.model import Model
from synth_engine.model.optimising import with_used_draws


class Shown(NamedTuple):
    """How the observation shows a variable: as `factor * x + offset`, or as a cosine and a sine."""

    column: int
    factor: float = 1.0
    offset: float = 0.0
    sine: int | None = None

    @property
    def is_plain(self) -> bool:
        return self[1:] == (1.0, 0.0, None)


def view_of(step: Code) -> Code | None:
    """Cuts the step's observation where it reads the new state."""
    graph, outputs = Graph(), step.outputs
    cuts: dict[int, int] = {}
    for place, index in enumerate(outputs.state):
        operation, operands, _ = step.nodes[index]
        if operation not in ("constant", "parameter"):
            cuts.setdefault(index, variable := graph.input("state", place))
            if operation == "where" and [step.nodes[k].value for k in operands[1:]] == [1.0, 0.0]:
                cuts.setdefault(operands[0], graph.apply("less", graph.constant(0.5), variable))
    spent = step.reads("draw", outputs.state)

    def replace(index: int, node: Node) -> int | None:
        is_gone = node.operation in ("state", "action")
        if index not in cuts and (is_gone or (node.operation == "draw" and node.value in spent)):
            return graph.input("unknown", None)
        return cuts.get(index)

    copies = graph.copy(step, outputs.observation, replace)
    seen = [copies[index] for index in outputs.observation]
    used = [graph.nodes[index] for index in needed(graph.nodes, seen)]
    if any(node.operation == "unknown" for node in used):
        return None
    return with_used_draws(graph, step, graph.outcome((), seen))


def shown_variables(model: Model, states: Array) -> dict[int, Shown]:
    """Found by trying the view on states that occur."""
    if model.view is None:
        return {}
    seen, alone = model.observe(states), dict[int, list[int]]()
    for column, node in enumerate(model.view.outputs.observation):
        if len(places := model.view.reads("state", [node])) == 1:
            alone.setdefault(places.pop(), []).append(column)
    found = {}
    for place, columns in alone.items():
        if shown := _as_line(states[:, place], seen, columns) or _as_angle(
            states[:, place], seen, columns
        ):
            found[place] = shown
    return found


def _matches(a: Array, b: Array) -> bool:
    return bool(np.allclose(a, b, rtol=1e-9, atol=1e-9))


def _as_line(values: Array, seen: Array, columns: list[int]) -> Shown | None:
    for column in columns:
        if _matches(seen[:, column], values):
            return Shown(column)
    low, high = values.argmin(), values.argmax()
    for column in columns if len(np.unique(values)) > 2 else ():
        factor = (seen[high, column] - seen[low, column]) / (values[high] - values[low])
        offset = seen[low, column] - factor * values[low]
        if factor and _matches(seen[:, column], factor * values + offset):
            return Shown(column, float(factor), float(offset))
    return None


def _as_angle(values: Array, seen: Array, columns: list[int]) -> Shown | None:
    cosines, sines = (
        [column for column in columns if _matches(seen[:, column], function(values))]
        for function in (np.cos, np.sin)
    )
    return Shown(cosines[0], sine=sines[0]) if cosines and sines else None


def inverse_of(model: Model, shown: dict[int, Shown]) -> Code | None:
    if not set(model.axes) <= set(shown):
        return None
    graph = Graph()

    def recovered(how: Shown) -> int:
        column = graph.input("state", how.column)
        if how.sine is not None:
            return graph.apply("arctan2", graph.input("state", how.sine), column)
        moved = graph.apply("subtract", column, graph.constant(how.offset))
        return graph.apply("divide", moved, graph.constant(how.factor))

    places = range(len(model.variables))
    return graph.freeze(
        graph.outcome(recovered(shown[k]) if k in shown else graph.zero for k in places)
    )


def is_periodic(model: Model, place: int, states: Array, actions: Array) -> bool:
    """Whether a whole turn of this variable changes nothing, though half of one does."""

    def after(turn: float) -> Array:
        turned = states.copy()
        turned[:, place] += turn
        given = model.advance(turned, actions)
        angle, others = given.state[:, place], np.delete(given.state, place, axis=1)  # type: ignore[call-overload]
        parts = np.cos(angle), np.sin(angle), others, given.observation, given.reward
        return np.column_stack([*parts, given.terminated])

    usual = after(0.0)
    return all(np.allclose(after(turn), usual, atol=1e-7) for turn in (math.tau, -math.tau)) and (
        not np.allclose(after(math.pi)[:, 2:], usual[:, 2:], atol=1e-7)
    )
