"""What users are told of an environment and its model."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.stepping import open_episode
from synth_engine.envs.task import Task
from synth_engine.machine.cache import lean_kernel
from synth_engine.machine.lanes import LANES, call_native, registers
from synth_engine.mdp.grid import can_grid, why_no_grid
from synth_engine.mdp.problems import tabular_problem
from synth_engine.model.comparing import wandering
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Model
from synth_engine.model.starts import many_starts_of
from synth_engine.rollout.worlds import Disturbances, Worlds

_MEASURED_SECONDS, _MEASURED_STEPS = 0.05, 200
_VARIABLE_FIELDS = ("name", "symbol", "role", "low", "high", "periodic", "whole")


def describe(task: Task) -> dict[str, Any]:
    """Plain JSON, where None stands for no bound. Speeds are on one thread, with no policy."""
    model = model_of(task)
    parameters = dict(task.parameters)
    if model:
        parameters |= {each.name: each.value for each in model.parameters}
    return {
        "env": task.env_id,
        "env_kwargs": dict(task.kwargs),
        "horizon": task.horizon,
        "observations": _observations(task),
        "action_kind": task.signature.output.kind,
        "actions": _actions(task),
        "parameters": [{"name": name, "value": value} for name, value in parameters.items()],
        "compiled": bool(model),
        "reason": "" if model else str(model),
        "variables": [
            {name: getattr(each, name) for name in _VARIABLE_FIELDS}
            for each in (model.variables if model else ())
        ],
        "operations": model.operations if model else None,
        "draws": len(model.usual_step.draws) if model else None,
        "steps_per_second": _compiled_speed(task, model) if model else None,
        "gymnasium_steps_per_second": _gymnasium_speed(task),
        **_solving(task),
    }


def _ranged(name: str, low: float, high: float) -> dict[str, Any]:
    # Spaces often give float32's greatest number for no bound.
    ends = [float(f"{end:.7g}") if abs(end) < 1e38 else None for end in (low, high)]
    return {"name": name, "low": ends[0], "high": ends[1]}


def _observations(task: Task) -> list[dict[str, Any]]:
    found = []
    for each in task.signature.inputs:
        ends = task.observation_low[each.source], task.observation_high[each.source]
        base = 2 if each.at is not None else each.digit and each.digit[1]
        found.append(_ranged(each.name, *((0, base - 1) if base else ends)))
    return found


def _actions(task: Task) -> list[dict[str, Any]]:
    output = task.signature.output
    if task.discrete:
        return [{"name": name, "value": k} for k, name in enumerate(output.names, output.first)]
    return list(map(_ranged, output.names, output.low, output.high))


def _solving(task: Task) -> dict[str, str]:
    if tabular_problem(task):
        return {"solved_by": "table", "why_not_solved": ""}
    if can_grid(task):
        return {"solved_by": "grid", "why_not_solved": ""}
    reason = why_no_grid(task) if model_of(task) else "it is not compiled"
    return {"solved_by": "", "why_not_solved": reason or "its observation hides part of its state"}


def _per_second(take_steps: Callable[[int], int]) -> float:
    steps, numbers, started = 0, count(), time.thread_time()
    while (seconds := time.thread_time() - started) < _MEASURED_SECONDS or not steps:
        steps += take_steps(next(numbers))
    return float(f"{steps / seconds:.2g}")


def _gymnasium_speed(task: Task) -> float:
    to_action = spaces.unflattener(task.action_space)

    def play(number: int) -> int:
        action = wandering(task, number, 1, False)(np.empty(0))[0].tolist()
        with open_episode(task, FIRST_TRAINING_SEED + number) as episode:
            return len(episode.run(lambda _: to_action(action), min(task.horizon, _MEASURED_STEPS)))

    return _per_second(play)


@lean_kernel
def _repeat(
    step: int, world: Array, values: Array, outputs: Array, data: Array, times: int
) -> None:
    for _ in range(times):
        call_native(step, world, values, outputs, data)


def _compiled_speed(task: Task, model: Model) -> float:
    worlds, inputs = Worlds(task, model, Disturbances()), len(task.signature.inputs)
    starts = many_starts_of(task, model, range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + LANES))
    begun = worlds.begun(starts, np.random.default_rng(0))
    world, values = registers(worlds.size), registers(inputs + model.actions)
    values[inputs:] = np.clip(0.0, *spaces.bounds(task.action_space))[:, None]
    outputs = np.arange(inputs, len(values), dtype=np.int32)
    native = worlds.address, world, values, outputs, worlds.tables
    _repeat(*native, 0)

    def play(_: int) -> int:
        world[:] = begun[0]
        _repeat(*native, task.horizon)
        return task.horizon * LANES

    return _per_second(play)
