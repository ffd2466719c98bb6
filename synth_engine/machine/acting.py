"""Runs an assembled program step by step, as an episode does.

The caller writes the inputs to the first registers of `machine.values`, and after `act` finds
output `k` in register `machine.outputs[k]`.
"""

from __future__ import annotations

from typing import NamedTuple

from synth_engine.arrays import Array
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import Machine, Tables
from synth_engine.machine.instructions import run
from synth_engine.machine.lanes import call_native, load, store, total

# The first registers of every world.
RETURN, RUNNING = range(2)
_STEPS_BETWEEN_CHECKS = 8


class Course(NamedTuple):
    """Episodes that a kernel can play, and one thread's scratch space for that."""

    # (tiles, registers, LANES): new worlds, with the program's inputs from `first_input` on.
    bank: Array
    first_input: int
    # The address of a model's native step, what a call costs, and the tables that it reads.
    step: int
    step_work: int
    data: Array
    world: Array
    machine: Machine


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


@subroutine
def begin_tile(tables: Tables, course: Course, tile: int) -> None:
    world, first = course.world, course.first_input
    for k in range(first):
        store(world, k, load(course.bank, tile * len(world) + k))
    for k in range(first, len(world)):
        store(course.machine.values, k - first, load(course.bank, tile * len(world) + k))
    begin_episode(tables, course.machine)


@subroutine
def play_steps(tables: Tables, course: Course, length: int, start: int, stop: int) -> int:
    """Those steps of the tile's episodes, by the program in the course's machine. Gives work."""
    machine, world, work = course.machine, course.world, 0
    for taken in range(start, stop):
        if taken % _STEPS_BETWEEN_CHECKS == 0 and not total(load(world, RUNNING)):
            break
        work += act(tables, machine, length) + course.step_work
        call_native(course.step, world, machine.values, machine.outputs, course.data)
    return work
