"""The prover: it follows boxes of starts, splitting those that fail, and sweeps ever finer grids.

The methods take turns by the work that they have done, since it cannot be told in advance which
suits a claim. Only the kernels decide what is proved. All else here just chooses what to try.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain
from synth_engine.checking.budget import Budget
from synth_engine.checking.circuits import Tape
from synth_engine.checking.frames import Frame, frames_for
from synth_engine.checking.kernels import cases, enclosing, following, sweeping

# Work is counted in lines of a tape enclosed, of which a core does some 40 million a second.
_OVERHEAD, _FIRST_PORTION, _PORTION = 10_000, 100_000, 2_000_000
_START_SYMBOLS, _ERROR_SYMBOLS_PER_VARIABLE = 32, 3
_WAITING_SETS = 256
_MOST_BOXES, _MOST_CELLS, _MOST_START_BOXES = 400_000, 2_000_000, 16_384
_COARSEST_GRID, _FINEST_GRID = 4, 20_000
# A method that looks unpromising has its work counted this many times over.
_HANDICAP = 5
# A box of less than this share of the domain is given up once it is seen to fail throughout.
_NEGLIGIBLE = 1e-3

# Gives, for (points, sides), a number that is at most 0 where a trial from that point fails.
Probe = Callable[[Array], Array]
# The work that a method did, and whether it looks promising.
Turn = tuple[int, bool]


@dataclass(frozen=True)
class Claim:
    """That nothing fails from moment 0, which `begin` gives, to `last`, from any point of `domain`.

    The tapes are as `cases.Step` describes.
    """

    domain: Domain
    begin: Tape
    step: Tape
    late: int = 0
    last: int = 0
    # Whether a state must be told apart from the same state at another moment.
    timed: bool = False


def enclosure(tape: Tape, box: Array) -> Array:
    """Bounds on a tape's outputs over a (2, inputs) box, as (2, outputs). NaN if they may be."""
    step = cases.Step.of(tape.code, tape.inputs, tape.ranges, tape.outputs, _START_SYMBOLS)
    cases.enclose_box(step, np.ascontiguousarray(box, np.float64))
    forms = step.forms[tape.outputs]
    return np.where(forms[:, enclosing.NAN], np.nan, forms[:, [enclosing.LOW, enclosing.HIGH]].T)


class Prover:
    def __init__(self, claim: Claim, probe: Probe, budget: Budget) -> None:
        self.claim, self.domain, self.probe, self.budget = claim, claim.domain, probe, budget
        self.open, self.lost = self.domain.box[None], self.domain.box[None][:0]
        self.proved = [self.lost]
        # Points at which a trial failed.
        self.suspects = self.domain.box[:0]
        self.for_ever, self.work, self._most_work = False, 0, 0
        # Set it once the whole cannot be proved: sweeps then take on the most promising part.
        self.in_part = False
        self._methods = {self._follow(): 0}
        if claim.last:
            self._methods |= {self._sweep(index): 0 for index in range(2)}

    @property
    def is_complete(self) -> bool:
        return not (len(self.open) or len(self.lost))

    def advance(self, most_work: int) -> bool:
        """Give a turn to the method that has worked least. False if there is nothing to be done."""
        if not self._methods or self.work >= most_work or not len(self.open):
            return False
        self._most_work = most_work
        method = min(self._methods, key=self._methods.__getitem__)
        if (turn := next(method, None)) is None:
            del self._methods[method]
        else:
            work, is_promising = turn
            self._methods[method] += work * (1 if is_promising else _HANDICAP)
            self.work += work
        return True

    def narrowest(self, count: int) -> Array:
        """The centres of the smallest boxes that resist proof, where a thin failure would hide."""
        boxes = np.concatenate([self.lost, self.open])
        return self.domain.centres(boxes[np.argsort(self.domain.volumes(boxes))[:count]])

    def _steps(self, symbols: int) -> list[cases.Step]:
        tapes = self.claim.begin, self.claim.step
        return [cases.Step.of(t.code, t.inputs, t.ranges, t.outputs, symbols) for t in tapes]

    def _follow(self) -> Iterator[Turn]:
        count = 1
        while len(self.open) < _MOST_BOXES:
            boxes, waiting = self.open[:count], self.open[count:]
            parts = np.array_split(boxes, min(len(boxes), self.budget.threads))
            verdicts, blames, works = zip(*self.budget.map(self._follow_some, parts), strict=True)
            proved = np.concatenate(verdicts)
            self.proved.append(boxes[proved])
            halves = self._split(boxes[~proved], np.concatenate(blames)[~proved])
            self.open = np.concatenate([waiting, halves])
            count = max(16, len(boxes) * _PORTION // sum(works))
            yield sum(works) + _OVERHEAD, bool(proved.any()) or self.work < _PORTION

    def _follow_some(self, boxes: Array) -> tuple[Array, Array, int]:
        claim, sides = self.claim, boxes.shape[2]
        variables, kept = claim.step.inputs - 1, min(sides, _START_SYMBOLS)
        symbols = min(kept + _ERROR_SYMBOLS_PER_VARIABLE * variables, enclosing.MOST_SYMBOLS)
        columns = enclosing.SYMBOLS + symbols
        trail = following.Trail(
            np.zeros((_WAITING_SETS, variables, columns)),
            np.zeros(_WAITING_SETS, np.int64),
            np.zeros(variables),
            np.zeros(columns),
        )
        proved, blame = np.zeros(len(boxes), bool), np.zeros((len(boxes), kept))
        begin, step = self._steps(symbols)
        boxes = np.ascontiguousarray(boxes)
        work = following.follow(begin, step, trail, boxes, claim.late, claim.last, proved, blame)
        return proved, np.pad(blame, ((0, 0), (0, sides - kept))), work

    def _split(self, boxes: Array, blame: Array) -> Array:
        if not len(boxes):
            return boxes
        points = np.concatenate([self.domain.centres(boxes), boxes[:, 0], boxes[:, 1]])
        fails = self.probe(points) <= 0
        self.suspects = np.concatenate([self.suspects, points[fails]])[-_WAITING_SETS:]
        hopeless = fails.reshape(3, -1).all(axis=0) & (self.domain.volumes(boxes) < _NEGLIGIBLE)
        # Every side keeps some weight, so that one which is wrongly excused is still cut in time.
        weights = 0.02 + blame / (blame.sum(axis=1, keepdims=True) + 1e-300)
        halves, smallest = self.domain.halves(boxes[~hopeless], weights[~hopeless])
        self.lost = np.concatenate([self.lost, boxes[hopeless], smallest])
        return halves

    @cached_property
    def _frames(self) -> list[Frame]:
        claim = self.claim
        return frames_for(claim.begin, claim.step, claim.domain, claim.late, claim.last)

    def _sweep(self, index: int) -> Iterator[Turn]:
        # Following settles an easy claim before a grid has even been laid out.
        yield _FIRST_PORTION, True
        if index >= len(self._frames):
            return
        frame, fineness, allowed = self._frames[index], float(_COARSEST_GRID), _PORTION
        while fineness < _FINEST_GRID:
            count = min(int(fineness) ** len(self.domain.sides), _MOST_START_BOXES)
            starts, rest = self._starts_to_sweep(count)
            outcome, work = self._sweep_once(frame, fineness, starts, allowed)
            if outcome == sweeping.OUT_OF_WORK:
                allowed *= 8
            elif outcome == sweeping.TOO_COARSE:
                fineness *= frame.refinement
                allowed = max(allowed, 8 * work)
            elif self.in_part:
                self.proved.append(starts)
                self.open = rest
            else:
                self.proved, self.open, self.lost = [self.domain.box[None]], rest, rest
                self.for_ever = outcome == sweeping.FOR_EVER
            yield work + _OVERHEAD, index == len(self._frames) - 1 or frame.moving.sum() < 3

    def _starts_to_sweep(self, count: int) -> tuple[Array, Array]:
        if not self.in_part:
            return self.domain.divided(self.domain.box[None], count), self.open[:0]
        boxes = self.domain.divided(self.open, count)
        margins = self.probe(self.domain.centres(boxes))
        order, taken = np.argsort(-margins, kind="stable"), (np.sum(margins > 0) + 1) // 2 or 1
        return boxes[order[:taken]], boxes[order[taken:]]

    def _sweep_once(
        self, frame: Frame, fineness: float, starts: Array, allowed: int
    ) -> tuple[int, int]:
        claim = self.claim
        most_work = np.array([min(allowed, self._most_work - self.work)])
        symbols = max(len(frame.axes), min(len(self.domain.sides), _START_SYMBOLS))
        cells = min(int(most_work[0]) // 8 + 8192, _MOST_CELLS)
        grid = sweeping.Grid.of(frame.axes, frame.places, frame.widths(fineness), cells, symbols)
        lasting, (begin, step) = claim.last + 1 if claim.timed else claim.late, self._steps(symbols)
        starts = np.ascontiguousarray(starts)

        def job() -> tuple[int, int]:
            moments = claim.late, claim.last, lasting
            return sweeping.sweep(begin, step, grid, starts, *moments, frame.stride, most_work)

        return self.budget.watch(job, cancel=lambda: most_work.fill(-1))
