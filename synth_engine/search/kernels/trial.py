"""What a program's return lacks, found on no more episodes than it takes to tell."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.acting import RETURN, Course, begin_tile, play_steps
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import Machine, Tables, assemble
from synth_engine.machine.lanes import LANES, load, multiply_add, registers, store, total
from synth_engine.search.kernels.editing import below

# A program plays on while it is within this many standard errors of what it must earn.
DOUBT = 1.0
_HOPELESS = 1e30


class Trial(NamedTuple):
    # `Rollout.courses`, and the steps of a short and of a whole episode.
    course: Course
    extra: Course
    steps: tuple[int, int]
    # (2 × tiles, LANES): the returns to reach, on short episodes and then on whole ones; and what
    # the latest program lacked of them.
    aim: Array
    lacked: Array

    @classmethod
    def none(cls, machine: Machine) -> Trial:
        course = Course(registers(0, 0), 0, 0, 0, np.zeros(0, np.float32), registers(0), machine)
        return cls(course, course, (0, 0), registers(0), registers(0))


@subroutine
def _mean(values: Array, start: int, stop: int) -> float:
    found = 0.0
    for tile in range(start, stop):
        found += total(load(values, tile))
    return found / ((stop - start) * LANES)


@subroutine
def _compare(trial: Trial, parents: Array, at: int, extra: float) -> tuple[float, float]:
    """Note what the tile in play lacks. Gives how much more than the parent, and its square."""
    earned = multiply_add(load(trial.course.world, RETURN), 1.0, extra)
    store(trial.lacked, at, multiply_add(earned, -1.0, load(trial.aim, at)))
    gap = multiply_add(load(parents, at), -1.0, load(trial.lacked, at))
    return total(gap) / LANES, total(multiply_add(gap, gap, 0.0)) / LANES


@subroutine
def shortfall(
    tables: Tables, trial: Trial, genes: Array, parents: Array, most: float
) -> tuple[float, int]:
    """What whole episodes lack on average, or a huge amount if likely over `most`; and the work.

    `parents` is what a similar program lacked, so that the luck of a scenario cancels out.
    """
    course, (short, whole), tiles, work = trial.course, trial.steps, len(trial.course.bank), 0
    extra = gaps = squares = 0.0
    if len(trial.extra.bank):
        length = assemble(tables, genes, trial.extra.machine)
        begin_tile(tables, trial.extra, 0)
        work += play_steps(tables, trial.extra, length, 0, whole)
        extra = total(load(trial.extra.world, RETURN)) / LANES
    early, usual = _mean(parents, 0, tiles), _mean(parents, tiles, 2 * tiles)
    length, first = assemble(tables, genes, course.machine), below(tiles)
    for played in range(1, tiles + 1):
        tile, unplayed = (first + played) % tiles, (1 - played / tiles) / (played * LANES)
        begin_tile(tables, course, tile)
        work += play_steps(tables, course, length, 0, short)
        gap, square = _compare(trial, parents, tile, extra)
        error = math.sqrt(max(square - gap * gap, 0.0) * unplayed)
        if played == 1 and not min(early, usual) + gap - DOUBT * error < most:
            return _HOPELESS, work
        work += play_steps(tables, course, length, short, whole)
        gap, square = _compare(trial, parents, tiles + tile, extra)
        gaps, squares = gaps + gap, squares + square
        error = math.sqrt(max(squares / played - (gaps / played) ** 2, 0.0) * unplayed)
        if not usual + gaps / played - DOUBT * error < most:
            return _HOPELESS, work
    return max(usual + gaps / tiles, 0.0), work
