"""Proof by following: a box of starts moves on as a zonotope, which a test may cut in two.

It loses next to nothing over a long journey, but the cases multiply where a program chatters.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from synth_engine.arrays import Array
from synth_engine.checking.kernels.cases import (
    MAY_FAIL,
    MOST_TESTS,
    Step,
    as_int,
    blame,
    load_box,
    take_step,
)
from synth_engine.checking.kernels.enclosing import (
    ERROR,
    HIGH,
    LOW,
    OWN_ROUNDING,
    SYMBOLS,
    copy,
    set_interval,
    tighten,
)
from synth_engine.machine.cache import lean_kernel, subroutine

# A box that needs more steps than so many unbroken journeys is better split.
_MOST_JOURNEYS = 6


class Trail(NamedTuple):
    """One thread's scratch space: the sets still to follow, and how many steps each has taken."""

    sets: Array
    moments: Array
    # For each variable, then for each column of a form.
    scales: Array
    costs: Array


@subroutine
def _name_errors(state: Array, trail: Trail, kept: int) -> None:
    """Give each variable's error a symbol, so that feedback can shrink it.

    The symbols are taken from those that are nearest to an axis, which lose least by joining the
    errors (Girard's reduction). The first `kept` stand for the start, and stay.
    """
    count, first, end = len(trail.scales), SYMBOLS + kept, state.shape[1]
    scales, costs, wanted = trail.scales, trail.costs, 0
    for k in range(count):
        size = state[k, ERROR]
        for column in range(first, end):
            size += abs(state[k, column])
        scales[k] = 1 / size if size > 1e-290 else 0.0
        wanted += size > 0
    for column in range(first, end):
        total = largest = 0.0
        for k in range(count):
            total += abs(state[k, column]) * scales[k]
            largest = max(largest, abs(state[k, column]) * scales[k])
        costs[column] = total - largest
    for _ in range(min(wanted, end - first)):
        cheapest = first
        for column in range(first, end):
            if costs[column] < costs[cheapest]:
                cheapest = column
        costs[cheapest] = math.inf
        for k in range(count):
            state[k, ERROR] = (state[k, ERROR] + abs(state[k, cheapest])) * (1 + OWN_ROUNDING)
            state[k, cheapest] = 0.0
    free = first
    for k in range(count):
        while free < end and costs[free] != math.inf:
            free += 1
        if free < end and state[k, ERROR] > 0:
            state[k, free], state[k, ERROR] = state[k, ERROR], 0.0
            free += 1
        tighten(state, k, state[k, LOW], state[k, HIGH])


@subroutine
def _follow_box(
    begin: Step, step: Step, trail: Trail, box: Array, plan: tuple[int, ...], shares: Array
) -> tuple[bool, int]:
    late, last, most_tests = plan
    variables = len(trail.scales)
    load_box(begin, box, len(shares), late <= 0)
    taken, top, moment, work = begin, 0, 0, 0
    for _ in range(1 + _MOST_JOURNEYS * last):
        count, spent = take_step(taken, most_tests)
        work += spent
        if count == MAY_FAIL or top + count > len(trail.sets):
            break
        for case in range(count if moment < last else 0):
            for k in range(variables):
                copy(taken.results[case], k, trail.sets[top], k)
            trail.moments[top] = moment + 1
            top += 1
        if not top:
            return True, work
        top -= 1
        taken, moment, inputs = step, trail.moments[top], step.pending[0]
        for k in range(variables):
            copy(trail.sets[top], k, inputs, k)
        _name_errors(inputs, trail, len(shares))
        set_interval(inputs, variables, 1.0 * (moment >= late), 1.0 * (moment >= late))
    blame(taken, shares)
    return False, work


@lean_kernel
def follow(
    begin: Step,
    step: Step,
    trail: Trail,
    boxes: Array,
    late: int,
    last: int,
    proved: Array,
    shares: Array,
) -> int:
    """Fill `proved` for each of (boxes, 2, sides), and `shares` with the sides that are to blame.

    Moments from `late` on are late, and `last` is the last. Gives the work done.
    """
    work = 0
    for index in range(len(boxes)):
        # Often it does not matter which way a test goes, and then one journey will do.
        for most_tests in (as_int(0), as_int(MOST_TESTS)):
            plan = late, last, most_tests
            proved[index], spent = _follow_box(
                begin, step, trail, boxes[index], plan, shares[index]
            )
            work += spent
            if proved[index]:
                break
    return work
