"""One step of a proof: a set of inputs, taken down both sides of each test that it straddles."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.kernels.enclosing import (
    CENTRE,
    ERROR,
    FREE,
    HIGH,
    LOW,
    NAN,
    OWN_ROUNDING,
    RADIUS,
    SYMBOLS,
    copy,
    enclose,
    is_number,
    magnitude,
    set_interval,
    set_symbol,
    tighten,
)
from synth_engine.checking.kernels.operations import Op
from synth_engine.machine.cache import lean_kernel, subroutine

# Tests beyond so many in one step are left undecided, and both their results are enclosed.
MOST_TESTS = 6
MAY_FAIL = -1
# Numba compiles a subroutine once more for each literal or narrower integer that it is given.
as_int: Callable[[Any], int] = cast(Any, np.int64)


class Step(NamedTuple):
    """A tape with one thread's scratch space.

    Its inputs end with `late`, and its outputs are the next state, then `fails` and `over`.
    """

    code: Array
    first: int
    outputs: Array
    forms: Array
    # The bounds of the draws and constants, which a case narrows and the next must find whole.
    leaves: Array
    # The cases still to enclose: their inputs, what they assume, and how many tests that is.
    pending: Array
    assumed: Array
    depths: Array
    # Which lines the last enclosure left in doubt and the outputs depend on.
    doubtful: Array
    # The next state in each case that is not over.
    results: Array

    @classmethod
    def of(cls, code: Array, inputs: int, ranges: Array, outputs: Array, symbols: int) -> Step:
        """`ranges` bound the lines that follow the inputs: the constants and the draws."""
        columns, stack = SYMBOLS + symbols, MOST_TESTS + 2
        forms = np.zeros((len(code), columns))
        load_ranges(forms, inputs, ranges)
        first = inputs + len(ranges)
        return cls(
            code,
            first,
            outputs,
            forms,
            np.ascontiguousarray(forms[inputs:first, [LOW, HIGH]]),
            np.zeros((stack, inputs, columns)),
            np.zeros((stack, len(code)), np.int8),
            np.zeros(stack, np.int64),
            np.zeros(len(code), np.bool_),
            np.zeros((2**MOST_TESTS, max(len(outputs) - 2, 0), columns)),
        )


@lean_kernel
def load_ranges(forms: Array, first: int, ranges: Array) -> None:
    """A range whose bounds are NaN stands for anything, NaN included."""
    for k in range(len(ranges)):
        set_interval(forms, first + k, ranges[k, 0], ranges[k, 1])
        forms[first + k, NAN] = math.isnan(ranges[k, 0])


@subroutine
def load_box(step: Step, box: Array, symbols: int, late: bool) -> None:
    """Make a (2, inputs) box the step's inputs, with a symbol for each of its first sides."""
    inputs = step.pending[0]
    for k in range(box.shape[1]):
        set_symbol(inputs, k, box[0, k], box[1, k], k if k < symbols else inputs.shape[1])
    set_interval(inputs, box.shape[1], 1.0 * late, 1.0 * late)


@lean_kernel
def enclose_box(step: Step, box: Array) -> None:
    """Fill every line's form for a (2, inputs) box, with no test taken apart."""
    for k in range(box.shape[1]):
        set_symbol(step.forms, k, box[0, k], box[1, k], k)
    for at in range(len(step.code)):
        step.assumed[0, at] = FREE
    enclose(step.code, step.first, step.forms, step.assumed[0])


@subroutine
def first_undecided(step: Step) -> int:
    """The earliest comparison that is in doubt and matters, or −1. It fills `doubtful`."""
    code, forms, doubtful = step.code, step.forms, step.doubtful
    for at in range(len(code)):
        doubtful[at] = False
    for at in step.outputs:
        doubtful[at] = True
    found = -1
    for at in range(len(code) - 1, step.first - 1, -1):
        if forms[at, LOW] == forms[at, HIGH] and not forms[at, NAN]:
            doubtful[at] = False
        if not doubtful[at]:
            continue
        op, a, b, c = code[at, 0], code[at, 1], code[at, 2], code[at, 3]
        if op == Op.SELECT and forms[a, LOW] == forms[a, HIGH]:
            doubtful[b if forms[a, LOW] else c] = True
        else:
            doubtful[a] = doubtful[b] = doubtful[c] = True
        if op >= Op.LESS and op <= Op.EQUAL:
            found = at
    return found


@subroutine
def _narrow(inputs: Array, forms: Array, smaller: int, larger: int) -> None:
    """Shrink the inputs' symbols to the part of [−1, 1] on which `smaller ≤ larger` can hold."""
    if not (is_number(forms, smaller) and is_number(forms, larger)):
        return
    room = forms[larger, CENTRE] - forms[smaller, CENTRE]
    room += forms[smaller, ERROR] + forms[larger, ERROR]
    room += 2 * OWN_ROUNDING * (magnitude(forms, smaller) + magnitude(forms, larger))
    for column in range(SYMBOLS, forms.shape[1]):
        room += abs(forms[smaller, column] - forms[larger, column])
    if not math.isfinite(room):
        return
    for column in range(SYMBOLS, forms.shape[1]):
        # Each unit that the symbol moves from its most helpful end uses `slope` of the room.
        slope = forms[smaller, column] - forms[larger, column]
        if max(room, 0.0) < 2 * abs(slope):
            half = max(room, 0.0) / abs(slope) / 2
            middle = half - 1 if slope > 0 else 1 - half
            for at in range(len(inputs)):
                inputs[at, ERROR] += OWN_ROUNDING * (
                    abs(inputs[at, CENTRE]) + abs(inputs[at, column])
                )
                inputs[at, CENTRE] += middle * inputs[at, column]
                inputs[at, column] *= half
    for at in range(len(inputs)):
        tighten(inputs, at, inputs[at, LOW], inputs[at, HIGH])


@subroutine
def _split(step: Step, top: int, test: int) -> None:
    """Replace the pending case at `top` with two: one where the test fails, one where it holds."""
    for at in range(step.pending.shape[1]):
        copy(step.pending[top], at, step.pending[top + 1], at)
    for at in range(len(step.code)):
        step.assumed[top + 1, at] = step.assumed[top, at]
    step.assumed[top, test], step.assumed[top + 1, test] = 0, 1
    step.depths[top + 1] = step.depths[top] = step.depths[top] + 1
    a, b = as_int(step.code[test, 1]), as_int(step.code[test, 2])
    _narrow(step.pending[top + 1], step.forms, a, b)
    if step.code[test, 0] != Op.EQUAL:
        _narrow(step.pending[top], step.forms, b, a)


@subroutine
def take_step(step: Step, most_tests: int) -> tuple[int, int]:
    """From the inputs in `pending[0]`: how many `results` there are or MAY_FAIL, and the work."""
    forms, fails, over = step.forms, step.outputs[-2], step.outputs[-1]
    for at in range(len(step.code)):
        step.assumed[0, at] = FREE
    step.depths[0] = 0
    top, count, work = 1, 0, 0
    while top:
        top -= 1
        for at in range(step.pending.shape[1]):
            copy(step.pending[top], at, forms, at)
        for k in range(len(step.leaves)):
            at = step.pending.shape[1] + k
            forms[at, LOW], forms[at, HIGH] = step.leaves[k, 0], step.leaves[k, 1]
        work += len(step.code)
        if not enclose(step.code, step.first, forms, step.assumed[top]):
            continue
        if forms[fails, HIGH] == 0 and forms[over, LOW] == 1:
            continue
        may_split = step.depths[top] < most_tests and forms[fails, LOW] == 0
        test = first_undecided(step) if may_split else -1
        if test >= 0:
            _split(step, top, test)
            top += 2
            continue
        if forms[fails, HIGH] != 0:
            return MAY_FAIL, work
        for k in range(len(step.outputs) - 2):
            at = as_int(step.outputs[k])
            if not is_number(forms, at):
                return MAY_FAIL, work
            copy(forms, at, step.results[count], k)
        count += 1
    return count, work


@subroutine
def blame(step: Step, shares: Array) -> None:
    """How much of the last enclosure's doubt stems from each of the first symbols."""
    first_undecided(step)
    forms = step.forms
    for at in range(len(forms)):
        reach = forms[at, RADIUS] + forms[at, ERROR]
        if step.doubtful[at] and 0 < reach < math.inf:
            for k in range(len(shares)):
                shares[k] += abs(forms[at, SYMBOLS + k]) / reach
