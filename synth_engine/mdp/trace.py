"""What a solve looked like on its way, thinned so that it stays small however long it ran."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp.operators import Estimates, Step

# Frames are limited by their cells in all, within these bounds on their number.
CELL_BUDGET = 160_000
FEWEST_FRAMES, MOST_FRAMES = 30, 200
MOST_POINTS = 1_000


@dataclass(frozen=True, eq=False)
class Frame:
    """The shown states' values and actions after so many sweeps. `step` is None at the start."""

    sweep: int
    # Which round of evaluation and improvement this is, and which sweep of its evaluation.
    round: int
    sweep_of_round: int
    step: Step | None
    values: Array
    policy: Array


class Trace:
    """A watcher for `solve`. It keeps every improvement and some sweeps of each evaluation."""

    def __init__(self, states: Array) -> None:
        self._states = states
        self._most = min(max(CELL_BUDGET // len(states), FEWEST_FRAMES), MOST_FRAMES)
        self._kept: list[Frame] = []
        self._latest: Frame | None = None
        self._errors: list[float] = []
        self._improvements: list[int] = []

    def __call__(self, step: Step | None, estimates: Estimates) -> None:
        improving = step is not None and step.phase == "improvement"
        done = len(self._improvements)
        if step:
            self._errors.append(step.error)
        sweep = len(self._errors)
        of_round = sweep - (self._improvements[-1] if done else 0)
        if improving:
            self._improvements.append(sweep)
        # Only now is it known whether the sweep before was the last of its evaluation.
        if self._latest and (improving or self._is_landmark(self._latest)):
            self._keep(self._latest)
        values, policy = estimates.values[self._states], estimates.policy[self._states]
        self._latest = Frame(sweep, done + 1, of_round, step, values, policy)

    @property
    def frames(self) -> list[Frame]:
        return [*self._kept, self._latest] if self._latest else []

    def errors(self) -> tuple[list[int], list[float], list[int]]:
        """Sweeps, their errors, and which of those sweeps were improvements."""
        count = len(self._errors)
        improvements = self._improvements[:: len(self._improvements) // MOST_POINTS + 1]
        evenly = range(1, count + 1, count // MOST_POINTS + 1)
        sweeps = sorted({*evenly, *improvements, *(frame.sweep for frame in self.frames)} - {0})
        return sweeps, [self._errors[sweep - 1] for sweep in sweeps], improvements

    @staticmethod
    def _is_landmark(frame: Frame) -> bool:
        """Sweeps 1, 2, 4, 8, … of an evaluation: the later ones differ less and less."""
        evaluating = frame.step is not None and frame.step.phase == "evaluation"
        return not evaluating or frame.sweep_of_round.bit_count() == 1

    def _keep(self, frame: Frame) -> None:
        self._kept.append(frame)
        if len(self._kept) >= self._most:
            # Drop the frame whose neighbours are closest, on a scale that favours early sweeps.
            places = np.sqrt([kept.sweep for kept in self._kept])
            del self._kept[1 + int((places[2:] - places[:-2]).argmin())]
