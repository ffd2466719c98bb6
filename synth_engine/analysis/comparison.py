"""How two policies differ: in return on the same episodes, and in action on the same states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.records import Agreement, Estimate


@dataclass(frozen=True)
class Gap:
    """A mean difference in return, with its 95% interval and the episodes on either side."""

    mean: float
    low: float
    high: float
    wins: int
    losses: int


def paired_gap(returns: Array, reference: Array) -> Gap:
    """Student's interval of the differences, from which the luck of each start cancels."""
    differences = returns - reference
    estimate = Estimate.of(differences)
    reach = estimate.margin
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return Gap(estimate.mean, estimate.mean - reach, estimate.mean + reach, wins, losses)


def fidelity(task: Task, given: Array, wanted: Array) -> float:
    """The share of the oracle's choices that are matched, or of its variance that is explained.

    Each action counts by its own range, so that its unit does not matter.
    """
    output = task.signature.output
    given, wanted = (np.reshape(rows, (-1, output.width)).astype(float) for rows in (given, wanted))
    if task.discrete:
        return float(np.mean(given == wanted))
    ranges = np.subtract(output.high, output.low)
    scale = np.where(np.isfinite(ranges) & (ranges > 0), ranges / 2, 1.0)
    error, spread = np.mean(((given - wanted) / scale) ** 2), np.mean((wanted / scale).var(axis=0))
    return float(1 - error / spread) if spread else float(error == 0)


def agreement(task: Task, given: Array, wanted: Array) -> list[Agreement]:
    """For each choice that the oracle makes, how often the other policy makes it too."""
    if not task.discrete:
        return []
    output, matches = task.signature.output, np.ravel(given) == np.ravel(wanted)
    rows = {name: np.ravel(wanted) == output.first + at for at, name in enumerate(output.names)}
    return [
        Agreement(name, float(chosen.mean()), float(matches[chosen].mean()))
        for name, chosen in rows.items()
        if chosen.any()
    ]
