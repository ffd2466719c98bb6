"""Compiled trials of a closed loop. They find and count failures; only Gymnasium confirms one."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain
from synth_engine.checking.budget import Budget
from synth_engine.checking.circuits import CERTAIN, Tape, Value
from synth_engine.checking.judging import signed, with_time_to_spare
from synth_engine.checking.kernels.playing import Lanes, play
from synth_engine.checking.loops import Loop, Moment
from synth_engine.machine.lanes import LANES, registers

# One job's draws take at most so many floats, and its episodes so many lines times steps.
_MOST_DRAWS, _MOST_WORK = 4_000_000, 2_000_000_000
_MOST_TILES = 256


class Sampler:
    def __init__(self, loop: Loop, budget: Budget, rng: np.random.Generator) -> None:
        self.loop, self.budget, self.rng = loop, budget, rng
        self.domain = Domain([side for side, _ in loop.sides])

    @property
    def work(self) -> int:
        """Of one episode, at most."""
        return len(self._counting[1].code) * max(self.loop.last, 1)

    def failures(self, points: Array) -> Array:
        """Whether an episode from each of (points, sides) fails."""
        return self._play(self._counting, points)[:, 1] > 0

    def margins(self, points: Array, harsh: bool = False) -> Array:
        """As `judging` defines them. If `harsh`, every draw is at one of its bounds."""
        _, failed, moments, margins = np.nan_to_num(self._play(self._measuring, points, harsh)).T
        if self.loop.requirement.form == "within":
            return with_time_to_spare(failed == 0, margins, self.loop.last - moments)
        return signed(failed == 0, margins)

    def starts(self, points: Array) -> list[tuple[dict[str, float], tuple[float, ...]]]:
        """For each point: what a scenario must set to start there, by name, and what it shows."""
        loop, model = self.loop, self.loop.plant.model
        drawn = [k for k in model.axes if loop.xp.number(loop.start[k]) is None]
        outputs = [*(loop.start[k] for k in drawn), *loop.first_observation]
        tape = loop.xp.tape([value for _, value in loop.sides], outputs, loop.ranges())
        middles = tape.ranges[: len(tape.draws)].mean(axis=1)
        rows = tape.at_points(points, np.tile(middles, (len(points), 1))).tolist()
        names, varied = [model.variables[k].name for k in drawn], loop.plant.variation.domain.sides
        places = {side.name: k for k, side in enumerate(self.domain.sides) if side in varied}
        return [
            (
                dict(zip(names, row, strict=False))
                | {name: point[k] for name, k in places.items()},
                tuple(row[len(names) :]),
            )
            for point, row in zip(points.tolist(), rows, strict=True)
        ]

    @cached_property
    def _counting(self) -> tuple[Tape, Tape]:
        return self._tapes(with_margin=False)

    @cached_property
    def _measuring(self) -> tuple[Tape, Tape]:
        return self._tapes(with_margin=True)

    def _tapes(self, with_margin: bool) -> tuple[Tape, Tape]:
        """Their outputs are: running, failed, the last moment, its margin so far, and the state."""
        loop, xp = self.loop, self.loop.xp
        is_within = loop.requirement.form == "within"
        state = loop.carried([loop.step.holds, loop.step.ended])

        def outputs(
            at: Moment, running: Value, failed: Value, now: Value, margin: Value
        ) -> list[Value]:
            late = now >= loop.late if loop.late else xp.constant(1)
            failed = failed | (running & loop.fails(at, late))
            going = running & ~loop.over(at) & (now < loop.last)
            if not with_margin:
                going = going & ~failed
            elif is_within:
                margin = xp.where(running, xp.maximum(margin, xp.margin(at.holds)), margin)
            else:
                counts = running & (late | at.ended)
                margin = xp.where(counts, xp.minimum(margin, xp.margin(at.holds)), margin)
            return [going, failed, now, margin, *(at.state[each.at] for each in state)]

        running, failed, now, margin = xp.input(True), xp.input(True), xp.input(), xp.input()
        initial = map(xp.constant, (1, 0, 0, -CERTAIN if is_within else CERTAIN))
        starts = [running, *(value for _, value in loop.sides)]
        later = outputs(loop.step, running, failed, now + running, margin)
        return (
            xp.tape(starts, outputs(loop.begin, *initial), loop.ranges()),
            xp.tape([running, failed, now, margin, *state], later, loop.ranges()),
        )

    def _play(self, tapes: tuple[Tape, Tape], points: Array, harsh: bool = False) -> Array:
        draws = max(1, len(tapes[1].draws) * self.loop.last)
        tiles = min(_MOST_TILES, _MOST_DRAWS // (draws * LANES), _MOST_WORK // (self.work * LANES))
        size = max(tiles, 1) * LANES
        parts = [points[first : first + size] for first in range(0, len(points), size)]
        jobs, found = list(zip(parts, self.rng.spawn(len(parts)), strict=True)), []
        for first in range(0, len(jobs), batch := 2 * self.budget.threads):
            some = jobs[first : first + batch]
            found += self.budget.map(lambda job: self._play_some(tapes, harsh, *job), some)
        return np.concatenate(found)

    def _play_some(
        self, tapes: tuple[Tape, Tape], harsh: bool, points: Array, rng: np.random.Generator
    ) -> Array:
        begin, step = tapes
        tiles = -(-len(points) // LANES)
        state = registers(tiles, max(begin.inputs, step.inputs))
        padded = np.resize(np.c_[np.ones(len(points)), points], (tiles, LANES, begin.inputs))
        state[:, : begin.inputs] = padded.swapaxes(1, 2)
        for tape, steps in ((begin, 1), (step, self.loop.last)):
            draws = np.empty((tiles, steps, len(tape.draws), LANES), np.float32)
            for k, draw in enumerate(tape.draws):
                kind, shape = self.loop.draws[draw.at], (tiles, steps, LANES)
                sample = rng.random if kind == "uniform" else rng.standard_normal
                draws[:, :, k] = (
                    _at_bounds(rng, shape, *tape.ranges[k]) if harsh else sample(shape, np.float32)
                )
            values = registers(len(tape.code))
            with np.errstate(over="ignore"):
                values[tape.inputs : tape.first] = tape.ranges[:, :1]
            lanes = Lanes(tape.code, tape.first, tape.inputs, len(tape.draws), tape.outputs, values)
            play(lanes, state, draws, steps)
        return state[:, :4].swapaxes(1, 2).reshape(-1, 4)[: len(points)].astype(np.float64)


def _at_bounds(rng: np.random.Generator, shape: tuple[int, ...], low: float, high: float) -> Array:
    """(tiles, steps, lanes) draws. Some lanes change bounds at every step, and some hardly ever."""
    chance = 2.0 ** -rng.integers(0, 8, (shape[0], 1, shape[2]))
    changes = rng.random(shape, np.float32) < chance
    changes[:, 0] = rng.random((shape[0], shape[2])) < 0.5
    # Inside the bounds even in single precision, where a uniform draw's would round up to 1.
    inner = np.nextafter(np.float32(high), np.float32(low))
    return np.where(np.logical_xor.accumulate(changes, axis=1), inner, np.float32(low))
