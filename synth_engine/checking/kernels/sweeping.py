"""Proof by sweeping: every reachable state, as one box in each cell of a grid.

Cases that meet in a cell merge, so chatter costs nothing; but each merge loses a little. Once a
step reaches nothing new, the boxes are an invariant, and the proof holds for ever.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.kernels.cases import (
    MAY_FAIL,
    MOST_TESTS,
    Step,
    as_int,
    load_box,
    take_step,
)
from synth_engine.checking.kernels.enclosing import (
    CENTRE,
    ERROR,
    HIGH,
    LOW,
    OWN_ROUNDING,
    SYMBOLS,
    copy,
    is_number,
    magnitude,
    set_interval,
    set_symbol,
    tighten,
)
from synth_engine.machine.cache import lean_kernel, subroutine

FOR_EVER, TO_THE_END, TOO_COARSE, OUT_OF_WORK = range(4)
# A box that grows is given this share of a cell more, or it would creep towards its limit for ever.
_HEADROOM = 1 / 64
# An image that covers more cells than this has blown up.
_MOST_COVERED = 4096
# The same goes for a box that falls into more cases than this on its way, or has so many waiting.
_MOST_CASES, _MOST_WAITING = 20_000, 256
_MIXER = 0x2545F4914F6CDD1D


class Grid(NamedTuple):
    """Cells lie along the axes of a frame, which need not be the state's own."""

    # state = axes @ place, and place = places @ state with each entry correctly rounded.
    axes: Array
    places: Array
    widths: Array
    # A hash table of cell numbers, and each cell's key, slot, box and whether it has grown.
    slots: Array
    keys: Array
    homes: Array
    boxes: Array
    grown: Array
    # The boxes that the stride under way starts from.
    frontier: Array
    # Scratch: forms along the frame, and the first, last and present cell along each axis.
    forms: Array
    span: Array
    # The cases still to follow in this stride, and their next moments.
    waiting: Array
    moments: Array

    @classmethod
    def of(cls, axes: Array, places: Array, widths: Array, cells: int, symbols: int) -> Grid:
        count = len(widths)
        return cls(
            axes,
            places,
            widths,
            np.zeros(2 << (cells - 1).bit_length(), np.int32),
            np.zeros(cells, np.int64),
            np.zeros(cells, np.int64),
            np.zeros((cells, 2, count)),
            np.zeros(cells, np.bool_),
            np.zeros((cells, 2, count)),
            np.zeros((count, SYMBOLS + symbols)),
            np.zeros((3, count), np.int64),
            np.zeros((_MOST_WAITING, count, SYMBOLS + symbols)),
            np.zeros(_MOST_WAITING, np.int64),
        )


@subroutine
def _transform(matrix: Array, source: Array, target: Array) -> None:
    for row in range(len(matrix)):
        weights = 0.0
        for k in range(len(matrix)):
            weights += matrix[row, k] != 0
        if weights == 1 and matrix[row, row] == 1:
            copy(source, row, target, row)
            continue
        set_interval(target, row, 0.0, 0.0)
        for k in range(len(matrix)):
            weight = matrix[row, k]
            target[row, CENTRE] += weight * source[k, CENTRE]
            error = source[k, ERROR] + OWN_ROUNDING * magnitude(source, k)
            target[row, ERROR] += abs(weight) * error + 1e-300
            for column in range(SYMBOLS, source.shape[1]):
                target[row, column] += weight * source[k, column]
        tighten(target, row, -math.inf, math.inf)


@subroutine
def _merge(grid: Grid, cells: int, headroom: float) -> int:
    """Add the part of `forms` in the present cell to that cell's box. Gives the number of cells.

    Two cells whose keys collide share a box, which is wasteful but sound.
    """
    span, key = grid.span, 0
    for k in range(len(grid.widths)):
        key = (key + span[2, k] + 1) * _MIXER
        key ^= (key >> 32) & 0xFFFFFFFF
    slot = key & (len(grid.slots) - 1)
    while grid.slots[slot] and grid.keys[grid.slots[slot] - 1] != key:
        slot = (slot + 1) & (len(grid.slots) - 1)
    is_new = not grid.slots[slot]
    if is_new:
        grid.keys[cells], grid.homes[cells], grid.grown[cells] = key, slot, True
        cells += 1
        grid.slots[slot] = cells
    cell = grid.slots[slot] - 1
    for k in range(len(grid.widths)):
        start, end, width = grid.forms[k, LOW], grid.forms[k, HIGH], grid.widths[k]
        left, right = span[2, k] * width, (span[2, k] + 1) * width
        # Neighbouring parts share a border, so together they cover the whole.
        low = start if span[2, k] == span[0, k] else min(max(left, start), end)
        high = end if span[2, k] == span[1, k] else min(max(right, start), end)
        if is_new:
            grid.boxes[cell, 0, k], grid.boxes[cell, 1, k] = low, high
        spare = headroom * width if width < math.inf and low < high else 0.0
        if low < grid.boxes[cell, 0, k]:
            grid.boxes[cell, 0, k] = min(low, max(low - spare, left)) if spare else low
            grid.grown[cell] = True
        if high > grid.boxes[cell, 1, k]:
            grid.boxes[cell, 1, k] = max(high, min(high + spare, right)) if spare else high
            grid.grown[cell] = True
    return cells


@subroutine
def _cover(grid: Grid, state: Array, cells: int, headroom: float) -> tuple[int, int]:
    """Add a set of states to each cell that it meets: the number of cells or −1, and the work."""
    _transform(grid.places, state, grid.forms)
    span, covered = grid.span, 1.0
    for k in range(len(grid.widths)):
        first = np.floor(grid.forms[k, LOW] / grid.widths[k])
        last = np.floor(grid.forms[k, HIGH] / grid.widths[k])
        if not (is_number(grid.forms, k) and -1e15 < first <= last < 1e15):
            return -1, 0
        span[0, k], span[1, k], span[2, k] = int(first), int(last), int(first)
        covered *= last - first + 1
    if covered > min(_MOST_COVERED, len(grid.keys) - cells):
        return -1, 0
    for _ in range(int(covered)):
        cells = _merge(grid, cells, headroom)
        for k in range(len(grid.widths)):
            if span[2, k] < span[1, k]:
                span[2, k] += 1
                break
            span[2, k] = span[0, k]
    return cells, int(covered)


@subroutine
def _stride(
    taken: Step, step: Step, grid: Grid, cells: int, plan: tuple[int, ...], headroom: float
) -> tuple[int, int]:
    """Follow the inputs of `taken` from one moment to another, and cover where they arrive.

    Gives the number of cells or −1, and the work.
    """
    moment, arrival, late = plan
    count, top, work = len(grid.widths), 0, 0
    for _ in range(_MOST_CASES):
        cases, spent = take_step(taken, as_int(MOST_TESTS))
        work += spent
        if cases == MAY_FAIL or top + cases > len(grid.waiting):
            break
        for case in range(cases):
            if moment < arrival:
                for k in range(count):
                    copy(taken.results[case], k, grid.waiting[top], k)
                grid.moments[top] = moment + 1
                top += 1
            elif cells >= 0:
                cells, spent = _cover(grid, taken.results[case], cells, headroom)
                work += spent
        if not top or cells < 0:
            return cells, work
        top -= 1
        taken, moment = step, grid.moments[top]
        for k in range(count):
            copy(grid.waiting[top], k, step.pending[0], k)
        set_interval(step.pending[0], count, 1.0 * (moment >= late), 1.0 * (moment >= late))
    return -1, work


@lean_kernel
def sweep(
    begin: Step,
    step: Step,
    grid: Grid,
    starts: Array,
    late: int,
    last: int,
    lasting: int,
    stride: int,
    most_work: Array,
) -> tuple[int, int]:
    """The outcome for all of (boxes, 2, sides) `starts` together, and the work done.

    Cases merge every `stride` steps. From the moment `lasting` on, which must be late, cells keep
    what they held before. Another thread may lower `most_work[0]` to end the sweep.
    """
    count, sources, cells, work, moment = len(grid.widths), len(starts), as_int(0), 0, 0
    while moment <= last:
        arrival = min(moment + stride - 1, last) if moment else 0
        taken, headroom = step if moment else begin, _HEADROOM if moment > lasting else 0.0
        for source in range(sources):
            if work > most_work[0]:
                return OUT_OF_WORK, work
            if moment:
                for k in range(count):
                    low, high = grid.frontier[source, 0, k], grid.frontier[source, 1, k]
                    set_symbol(grid.forms, k, low, high, k)
                _transform(grid.axes, grid.forms, step.pending[0])
                set_interval(step.pending[0], count, 1.0 * (moment >= late), 1.0 * (moment >= late))
            else:
                load_box(begin, starts[source], grid.forms.shape[1] - SYMBOLS, late <= 0)
            cells, spent = _stride(taken, step, grid, cells, (moment, arrival, late), headroom)
            work += spent
            if cells < 0:
                return TOO_COARSE, work
        sources = 0
        for cell in range(cells):
            if grid.grown[cell]:
                for k in range(count):
                    grid.frontier[sources, 0, k] = grid.boxes[cell, 0, k]
                    grid.frontier[sources, 1, k] = grid.boxes[cell, 1, k]
                sources += 1
                grid.grown[cell] = False
            if arrival < lasting:
                grid.slots[grid.homes[cell]] = 0
        if not sources:
            return FOR_EVER if moment > lasting else TO_THE_END, work
        if arrival < lasting:
            cells = as_int(0)
        moment = arrival + 1
    return TO_THE_END, work
