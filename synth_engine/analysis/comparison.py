"""How two policies differ: in return on the same episodes, and in action on the same states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.language.units import units
from synth_engine.records import Agreement, Estimate
from synth_engine.search.dataset import Dataset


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


def likeness(task: Task, given: Array, wanted: Array) -> tuple[float, tuple[Agreement, ...]]:
    """The fidelity of some actions to the oracle's, and their agreement, as a search has them."""
    output = task.signature.output
    given, wanted = map(units(output).outputs, (given, wanted))
    rows = Dataset.of(output, np.empty((len(wanted), 0)), wanted)
    return rows.fidelity(given), rows.agreement(given)
