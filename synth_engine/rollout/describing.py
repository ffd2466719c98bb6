"""What users are told of an environment's model."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.task import Task
from synth_engine.machine.cache import lean_kernel
from synth_engine.machine.lanes import LANES, call_native, registers
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Model
from synth_engine.model.starts import many_starts_of
from synth_engine.rollout.worlds import Disturbances, Worlds

_MEASURED_SECONDS = 0.03


def describe(task: Task) -> dict[str, Any]:
    """Plain JSON. `steps_per_second` is of the model alone, on one thread."""
    model = model_of(task)
    if not model:
        return {"compiled": False, "reason": str(model), "variables": [], "parameters": []}
    fields = ("name", "symbol", "role", "low", "high", "periodic", "whole")
    return {
        "compiled": True,
        "reason": "",
        "variables": [{name: getattr(each, name) for name in fields} for each in model.variables],
        "parameters": [{"name": each.name, "value": each.value} for each in model.parameters],
        "operations": sum(bool(node.operands) for node in model.usual_step.nodes),
        "draws": len(model.usual_step.draws),
        "steps_per_second": _steps_per_second(task, model),
    }


@lean_kernel
def _repeat(
    step: int, world: Array, values: Array, outputs: Array, data: Array, times: int
) -> None:
    for _ in range(times):
        call_native(step, world, values, outputs, data)


def _steps_per_second(task: Task, model: Model) -> float:
    worlds, inputs = Worlds(task, model, Disturbances()), len(task.signature.inputs)
    starts = many_starts_of(task, model, range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + LANES))
    begun = worlds.begun(starts, np.random.default_rng(0))
    world, values = registers(worlds.size), registers(inputs + model.actions)
    values[inputs:] = np.clip(0.0, *spaces.bounds(task.action_space))[:, None]
    outputs = np.arange(inputs, len(values), dtype=np.int32)
    arguments = worlds.address, world, values, outputs, worlds.tables, task.horizon
    _repeat(*arguments[:-1], 0)  # type: ignore[call-arg]
    steps, started = 0, time.thread_time()
    while (seconds := time.thread_time() - started) < _MEASURED_SECONDS or not steps:
        world[:] = begun[0]
        _repeat(*arguments)
        steps += task.horizon * LANES
    return steps / seconds
