"""Runs an assembled program step by step, as an episode does.

The caller writes the inputs to the first registers of `machine.values`, and after `act` finds
output `k` in register `machine.outputs[k]`.
"""

from __future__ import annotations

from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import Machine, Tables
from synth_engine.machine.instructions import run
from synth_engine.machine.lanes import store


@subroutine
def begin_episode(tables: Tables, machine: Machine) -> None:
    store(machine.values, tables.first_step, 1.0)


@subroutine
def act(tables: Tables, machine: Machine, length: int) -> int:
    """Compute the outputs. Gives the instructions that it took."""
    derived = at = 0
    if len(tables.derivations):
        while machine.reads[at] >= 0:
            column = machine.reads[at]
            start, stop = tables.spans[column, 0], tables.spans[column, 1]
            run(tables.derivations, start, stop, machine.values)
            derived, at = derived + stop - start, at + 1
        store(machine.values, tables.first_step, 0.0)
    run(machine.code, 0, length, machine.values)
    return length + derived
