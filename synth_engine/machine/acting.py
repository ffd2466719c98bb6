"""Runs an assembled program step by step, as an episode does.

The caller writes the inputs to the first registers of `machine.values`, and after `act` finds
output `k` in register `machine.outputs[k]`.
"""

from __future__ import annotations

from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import Machine, Tables
from synth_engine.machine.instructions import run


@subroutine
def begin_episode(tables: Tables, machine: Machine) -> None:
    """Forget the episode before."""


@subroutine
def act(tables: Tables, machine: Machine, length: int) -> int:
    """Compute the outputs. Gives the instructions that it took."""
    run(machine.code, 0, length, machine.values)
    return length
