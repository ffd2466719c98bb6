"""Makes a model of a reading: drops dead state, and numbers the variables and the parameters."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

from synth_engine.model.code import Code, Node, needed
from synth_engine.model.graph import Graph, renumbered
from synth_engine.model.model import Model, Parameter, Refusal, Variable
from synth_engine.model.paths import Path
from synth_engine.model.reading.reader import Reading, Run
from synth_engine.model.reading.settling import Key
from synth_engine.model.reading.statements import LOOP_OVERRUN

MOST_VARIABLES, MOST_OPERATIONS = 512, 30_000
_ROLES = ("moving", "fixed", "record")


def assemble(reading: Reading, actions: int) -> Model:
    """A model whose variables and parameters have yet to be named."""
    graph, layout = Graph(), reading.mirror.layout
    step = _without_unknowns(graph, _pinned(graph, reading, reading.step))
    roles = _roles(graph, step)
    order = {path: place for place, path in enumerate(reading.mirror.initial)}
    keys = sorted(roles, key=lambda key: (_ROLES.index(roles[key]), order.get(key[0], 0), key[1]))
    _check(graph, step, keys)
    reset = None
    if isinstance(reading.reset, Run):
        reset = _pinned(graph, reading, reading.reset)
        used = needed(graph.nodes, [*_roots(graph, reset, keys), *(f[0] for f in reset.faults)])
        if any(graph.nodes[index].operation in ("unknown", "state") for index in used):
            reset = None
    roots = [node for run in (step, reset) if run for node in _roots(graph, run, keys, True)]
    leaves = [graph.nodes[index] for index in needed(graph.nodes, roots)]
    parameters = [node.value for node in leaves if node.operation == "parameter"]
    places: dict[tuple[str, Any], int] = {("state", key): k for k, key in enumerate(keys)}
    places |= {("parameter", key): k for k, key in enumerate(parameters)}

    def variable(path: Path, aspect: Any) -> Variable:
        forms = tuple(layout.forms[path])
        is_count = all(form.detail is not float for form in forms if form.sort == "number")
        whole = aspect in ("form", "length") or (aspect == "value" and is_count)
        role = roles[path, aspect]
        return Variable(
            "", "", path, role, whole, aspect=aspect, forms=forms if aspect == "form" else ()
        )

    def is_whole(path: Path) -> bool:
        form = reading.mirror.first_forms.get(path)
        return form is not None and form.detail is int

    return Model(
        tuple(variable(*key) for key in keys),
        tuple(Parameter("", path, value, is_whole(path)) for path, value in parameters),
        actions,
        _frozen(graph, step, keys, places),
        _frozen(graph, reset, keys, places) if reset else None,
        None,
    )


def _pinned(graph: Graph, reading: Reading, run: Run) -> Run:
    """The run in another graph, with constants for the parameters that cannot be varied."""
    layout, steady = reading.mirror.layout, reading.mirror.steady

    def replace(_: int, node: Node) -> int | None:
        if node.operation != "parameter":
            return None
        path, value = node.value
        # `reset` may read a number, and then leave another in its place.
        is_free = path not in layout.pinned and path not in layout.forms
        return None if is_free and steady.get(path, value) == value else graph.constant(value)

    roots = [*_roots(reading.graph, run, run.state, True)]
    new = graph.copy(reading.graph, roots, replace)
    return Run(
        run.outputs.map(new.__getitem__),
        {key: new[node] for key, node in run.state.items()},
        [renumbered(draw, new) for draw in run.draws],
        [(new[node], *rest) for node, *rest in run.faults if new[node] != graph.false],  # type: ignore[misc]
    )


def _roots(graph: Graph, run: Run, keys: Iterable[Key], with_faults: bool = False) -> list[int]:
    return [
        *run.outputs.flat(),
        *(run.state.get(key, graph.zero) for key in keys),
        *(node for draw in run.draws for node in (draw.guard, *draw.arguments)),
        *(node for node, _, _ in run.faults if with_faults),
    ]


def _without_unknowns(graph: Graph, step: Run) -> Run:
    """Less the entries of `info` and the assertions that cannot be worked out."""
    tainted, count = set[int](), -1
    while count < len(tainted):
        count = len(tainted)
        for index, (operation, operands, value) in enumerate(graph.nodes):
            parts = [step.state.get(value)] if operation == "state" else operands
            if operation == "unknown" or not tainted.isdisjoint(parts):
                tainted.add(index)
    info = {name: node for name, node in step.outputs.info.items() if node not in tainted}
    faults = [fault for fault in step.faults if fault[0] not in tainted or fault[1] == LOOP_OVERRUN]
    return Run(step.outputs._replace(info=info), step.state, step.draws, faults)


def _state_behind(graph: Graph, step: Run, roots: Iterable[int]) -> set[Key]:
    """The variables on which these nodes depend, now or after any number of steps."""
    keys, seen, waiting = set(), set(), list(roots)
    while waiting:
        if (index := waiting.pop()) not in seen:
            seen.add(index)
            operation, operands, key = graph.nodes[index]
            waiting.extend(operands)
            if operation == "state":
                keys.add(key)
                waiting.append(step.state.get(key, graph.zero))
    return keys


def _roles(graph: Graph, step: Run) -> dict[Key, Any]:
    outputs = step.outputs
    telling = _state_behind(graph, step, [*outputs.observation, outputs.reward, outputs.terminated])

    def role(key: Key) -> str:
        if key not in telling:
            return "record"
        return "fixed" if step.state.get(key) == graph.input("state", key) else "moving"

    roles = {key: role(key) for key in _state_behind(graph, step, _roots(graph, step, (), True))}
    return roles | dict.fromkeys(_only_observed(graph, step, telling), "moving")


def _only_observed(graph: Graph, step: Run, telling: set[Key]) -> list[Key]:
    """More variables, such as the last action, with which the state gives the observation."""
    outputs = step.outputs
    kept = {step.state.get(key, graph.zero) for key in telling}
    spent = set(needed(graph.nodes, kept))
    past: set[int] = set()
    for index in needed(graph.nodes, outputs.observation):
        operation, operands, _ = graph.nodes[index]
        is_gone = operation in ("state", "action") or (operation == "draw" and index in spent)
        if index not in kept and (is_gone or not past.isdisjoint(operands)):
            past.add(index)
    holders = {node: key for key, node in step.state.items() if key[1] == "value"}
    found, waiting = [], [index for index in dict.fromkeys(outputs.observation) if index in past]
    for index in waiting:
        if index in holders:
            found.append(holders[index])
        elif operands := graph.nodes[index].operands:
            waiting.extend(each for each in operands if each in past and each not in waiting)
        else:
            return []
    return found


def _check(graph: Graph, step: Run, keys: list[Key]) -> None:
    used = needed(graph.nodes, _roots(graph, step, keys, True))
    for index in used:
        if graph.nodes[index].operation == "unknown":
            raise Refusal(graph.nodes[index].value[0], *graph.origins[index])
    if len(keys) > MOST_VARIABLES:
        raise Refusal(f"its state has {len(keys):,} numbers; the limit is {MOST_VARIABLES}")
    if len(used) > MOST_OPERATIONS:
        raise Refusal(f"a step takes {len(used):,} operations; the limit is {MOST_OPERATIONS:,}")


def _frozen(graph: Graph, run: Run, keys: list[Key], places: dict[tuple[str, Any], int]) -> Code:
    tests = [node for node, _, _ in run.faults]
    outputs = run.outputs._replace(
        state=tuple(run.state.get(key, graph.zero) for key in keys),
        undefined=reduce(lambda a, b: graph.apply("logical_or", a, b), tests, graph.false),
    )
    return graph.freeze(outputs, run.draws, run.faults, places)
