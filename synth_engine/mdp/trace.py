"""What a solve looked like on its way, thinned so that it stays small however long it ran."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp.operators import Estimates, Step

# Frames are limited by their cells in all, within these bounds on their number.
CELL_BUDGET = 160_000
FEWEST_FRAMES, MOST_FRAMES = 30, 500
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
    """A watcher for `solve`. It keeps every sweep, or of a long solve the most telling ones.

    To be shown beside another, it keeps the sweeps in `beside` for as long as they last.
    """

    def __init__(self, states: Array, beside: Collection[int] = (0,)) -> None:
        self._beside, self._last_beside = set(beside), max(beside)
        self._matched: list[Frame] = []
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
        if self._latest:
            self._keep(self._latest)
        values, policy = estimates.values[self._states], estimates.policy[self._states]
        self._latest = Frame(sweep, done + 1, of_round, step, values, policy)

    @property
    def frames(self) -> list[Frame]:
        return [*self._matched, *self._kept, self._latest] if self._latest else []

    def errors(self) -> tuple[list[int], list[float], list[int]]:
        """Sweeps, their errors, and which of those sweeps were improvements."""
        count = len(self._errors)
        improvements = self._improvements[:: len(self._improvements) // MOST_POINTS + 1]
        evenly = range(1, count + 1, count // MOST_POINTS + 1)
        sweeps = sorted({*evenly, *improvements, *(frame.sweep for frame in self.frames)} - {0})
        return sweeps, [self._errors[sweep - 1] for sweep in sweeps], improvements

    def _keep(self, frame: Frame) -> None:
        if frame.sweep > self._last_beside:
            self._kept.append(frame)
        elif frame.sweep in self._beside:
            self._matched.append(frame)
        if len(self._kept) > self._most - 2:
            self._thin()

    def _thin(self) -> None:
        """Keep each improvement with the values that it saw, if they are few, and a spread of the
        rest on a scale that favours early sweeps, since later ones differ less and less."""
        few = len(self._improvements) <= self._most // 8
        turns = {sweep - back for sweep in self._improvements for back in (0, 1)} if few else set()
        sweeps = np.array([frame.sweep for frame in self._kept])
        places = (np.sqrt(sweeps / sweeps[-1]) * (self._most // 2)).astype(int)
        spread = set(sweeps[np.unique(places, return_index=True)[1]].tolist())
        self._kept = [
            frame for frame in self._kept if frame.sweep in spread or frame.sweep in turns
        ]
