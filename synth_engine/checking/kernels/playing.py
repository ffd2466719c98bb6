"""Plays a circuit's episodes, `LANES` at a time in single precision, to look for failures."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from synth_engine.arrays import Array
from synth_engine.checking.kernels.operations import MEANINGS
from synth_engine.machine.cache import lean_kernel, subroutine
from synth_engine.machine.lanes import Memory, Tracer, load, store, total, traced

_STEPS_BETWEEN_CHECKS = 8


class Lanes(NamedTuple):
    """A tape with one thread's registers. Its lines are inputs, draws, constants, then the rest."""

    code: Array
    first: int
    inputs: int
    draws: int
    outputs: Array
    values: Array


@traced()
def _execute(xp: Tracer, values: Memory, op: Any, target: Any, a: Any, b: Any, c: Any) -> None:
    def emit(meaning: Any) -> None:
        values[target] = meaning(xp, values[a], values[b], values[c])

    xp.switch(op, [partial(emit, MEANINGS[each]) for each in sorted(MEANINGS)])


@subroutine
def _advance(lanes: Lanes, draws: Array, drawn: int, state: Array, held: int) -> None:
    """Read the inputs from `state` at `held`, and put the outputs there."""
    code, values = lanes.code, lanes.values
    for k in range(lanes.inputs):
        store(values, k, load(state, held + k))
    for k in range(lanes.draws):
        store(values, lanes.inputs + k, load(draws, drawn + k))
    for at in range(lanes.first, len(code)):
        _execute(values, code[at, 0], at, code[at, 1], code[at, 2], code[at, 3])
    for k in range(len(lanes.outputs)):
        store(state, held + k, load(values, lanes.outputs[k]))


@lean_kernel
def play(lanes: Lanes, state: Array, draws: Array, steps: int) -> None:
    """Take up to `steps` steps in each of (tiles, variables, LANES) `state`, in place.

    The first variable says whether an episode is running. `draws` is (tiles, steps, draws, LANES).
    """
    for tile in range(len(state)):
        held = tile * state.shape[1]
        for step in range(steps):
            if step % _STEPS_BETWEEN_CHECKS == 0 and total(load(state, held)) == 0:
                break
            _advance(lanes, draws, (tile * steps + step) * lanes.draws, state, held)
