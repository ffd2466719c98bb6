"""Reads `step` again and again, until its state is known, and then `reset`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from synth_engine.envs.spaces import Space, bounds, leaves
from synth_engine.model.code import Draw, Location, Outcome, needed
from synth_engine.model.forms import KINDS
from synth_engine.model.graph import Graph
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.attributes import get_attribute
from synth_engine.model.reading.calls import call_value
from synth_engine.model.reading.conversions import data_of, items_of, scalar_of, truth_of
from synth_engine.model.reading.flow import (
    Flow,
    call,
    each,
    each_content,
    is_unknown,
    read,
    running,
)
from synth_engine.model.reading.items import get_item, look_up
from synth_engine.model.reading.layout import MOST_WORK, Layout
from synth_engine.model.reading.mirror import Mirror
from synth_engine.model.reading.settling import Key, Settlement
from synth_engine.model.reading.values import (
    SEED,
    Again,
    Container,
    Either,
    Raised,
    Tensor,
    new_dict,
)


@dataclass
class Run:
    """What one method does, as nodes. The next state is apart, by key."""

    outputs: Outcome
    state: dict[Key, int]
    draws: list[Draw]
    faults: list[tuple[int, str, Location]]


@dataclass
class Reading:
    graph: Graph
    mirror: Mirror
    step: Run
    reset: Run | Refusal


def read_environment(started: Sequence[Any], new: Sequence[Any], layout: Layout) -> Reading:
    """`started` are environments after `reset` with different seeds; `new` ones have had none."""
    while True:
        graph, layout.grown = Graph(), False
        layout.pinned.clear()
        mirror = Mirror(graph, layout)
        try:
            step = _read_step(mirror, started)
            if not layout.grown:
                reset = _read_reset(mirror, new)
                if not layout.grown:
                    return Reading(graph, mirror, step, reset)
        except Again:
            continue


def try_step(started: Sequence[Any], layout: Layout) -> None:
    """One reading of `step`, for what it adds to the layout or for its refusal."""
    with suppress(Again):
        _read_step(Mirror(Graph(), layout), started)


@contextmanager
def _reading(mirror: Mirror) -> Iterator[Flow]:
    """Whatever goes wrong becomes a refusal, at the line that was being read."""
    graph = mirror.graph
    try:
        with running(Flow(graph, mirror, call_value)) as flow:
            yield flow
    except Again:
        raise
    except Refusal as refusal:
        raise refusal if refusal.file else Refusal(refusal.cause, *graph.location) from None
    except Raised as raised:
        raise Refusal(
            f"as it is read, this raises {raised.kind.__name__}", *raised.location
        ) from None
    except RecursionError:
        raise Refusal("calls or branches nest too deeply", *graph.location) from None
    except Exception as error:
        # A rule was given something that it does not foresee.
        cause = f"this cannot be read ({type(error).__name__}: {error})"
        raise Refusal(cause, *graph.location) from error


def _read_step(mirror: Mirror, envs: Sequence[Any]) -> Run:
    graph, space = mirror.graph, envs[0].observation_space
    with _reading(mirror) as flow:
        graph.location = location_of(envs[0], "step")
        root = mirror.environment(envs)
        given = call(get_attribute(root, "step"), _action(graph, envs[0].action_space))
        graph.location = location_of(envs[0], "step")
        observation, reward, terminated, truncated, info = _parts(given)
        terminated = truth_of(terminated)
        outputs = Outcome(
            (),
            _observation(graph, space, observation),
            s.number_node(graph, each(scalar_of, reward)),
            s.truth_node(graph, terminated),
            s.truth_node(graph, truth_of(truncated)),
            graph.false,
            {name: s.number_node(graph, value) for name, value in _numbers_in(info).items()},
        )
        observed = set(needed(graph.nodes, outputs.observation))
        state = Settlement(mirror, s.logical_not(terminated), observed).settle(root)
        mirror.layout.foresee_lengths()
        return _run(flow, outputs, state)


def _read_reset(step: Mirror, envs: Sequence[Any]) -> Run | Refusal:
    graph, layout = step.graph, Layout(work=MOST_WORK * 3 // 4)
    while True:
        mirror = Mirror(graph, layout)
        try:
            with _reading(mirror) as flow:
                graph.location = location_of(envs[0], "reset")
                root = mirror.environment(envs)
                observation, _ = _parts(call(get_attribute(root, "reset"), seed=SEED))
                seen = _observation(graph, envs[0].observation_space, observation)
                state = Settlement(step, None).settle(root)
                step.layout.pinned |= layout.pinned
                return _run(flow, graph.outcome((), seen), state)
        except Again:
            layout.pinned.clear()
            if step.layout.grown:
                raise
        except Refusal as refusal:
            if layout.rigid or not layout.forked:
                return refusal
            layout = Layout(rigid=True, work=MOST_WORK * 3 // 4)


def location_of(env: Any, method: str) -> Location:
    code = getattr(getattr(env.unwrapped, method), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("", 0)


def _run(flow: Flow, outputs: Outcome, state: dict[Key, Any]) -> Run:
    nodes = {key: s.number_node(flow.graph, value) for key, value in state.items()}
    return Run(outputs, nodes, flow.draws, flow.faults)


def _parts(given: Any) -> Any:
    return each_content(lambda case: tuple(items_of(case)), given)


def _action(graph: Graph, space: Space) -> Any:
    """Symbols in the shape that `envs.spaces.unflatten` gives."""
    ahead, (lowest, highest) = iter(leaves(space)), bounds(space)

    def build(part: Any) -> Any:
        if isinstance(part, spaces.Dict):
            return new_dict((key, build(inner)) for key, inner in part.spaces.items())
        if isinstance(part, spaces.Tuple):
            return tuple(map(build, part.spaces))
        columns, kind = next(ahead).columns, KINDS[part.dtype.kind]
        symbols = []
        for column in range(columns.start, columns.stop):
            node = graph.input("action", column)
            symbols.append(s.Symbol(graph, node, float if kind is float else int))
            if kind is not float:
                graph.bounds[node] = lowest[column], highest[column]
        data = np.array(symbols, object).reshape(part.shape)
        return Tensor.of(data, kind) if part.shape else symbols[0]

    return build(space)


def _observation(graph: Graph, space: Space, value: Any) -> tuple[int, ...]:
    row = []
    for leaf in leaves(space):
        part = value
        for key in leaf.path:
            part = get_item(part, key)
        data = each_content(partial(_of_size, leaf.columns.stop - leaf.columns.start), part)
        row += [s.number_node(graph, item) for item in data]
    return tuple(row)


def _of_size(size: int, value: Any) -> Any:
    data = data_of(value).ravel()
    if len(data) == size:
        return data
    if (cause := next(filter(is_unknown, data), None)) is not None:
        return np.full(size, cause, object)
    raise Raised(ValueError)


def _numbers_in(info: Any) -> dict[str, s.Scalar]:
    """NaN where an entry is not there, or is no number."""
    names: dict[str, None] = {}

    def as_number(name: str) -> Callable[[Any], s.Scalar]:
        def convert(value: Any) -> s.Scalar:
            if s.is_scalar(value) or (isinstance(value, Tensor) and value.places.size == 1):
                numeric.add(name)
                return scalar_of(value)
            return math.nan

        return convert

    def entry(case: Any, name: str) -> Any:
        return look_up(case, name, lambda: None) if isinstance(case, Container) else None

    numeric: set[str] = set()
    for _, case in info.cases if isinstance(info, Either) else [(True, info)]:
        if isinstance(case, Container) and case.is_dict:
            held = read(case.cell)
            for _, content in held.cases if isinstance(held, Either) else [(True, held)]:
                names |= dict.fromkeys(key for key in content if isinstance(key, str))
    found = {name: each(as_number(name), each_content(entry, info, name)) for name in names}
    return {name: value for name, value in found.items() if name in numeric}
