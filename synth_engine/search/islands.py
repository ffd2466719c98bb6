"""Islands share out a run's work among proposers, by what each has lately gained for its cost.

Where episodes cost little there are many islands. Each races its own candidates on a few scenarios,
so that a new shape can mature before it meets the run's front. Where they cost much, one island
proposes straight to that front.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from synth_engine.arrays import Array
from synth_engine.search.front import Front
from synth_engine.search.proposers import Context, Habits, Proposal, Proposer
from synth_engine.search.race import hopeful, race

# This share of the work goes by promise alone, so that no proposer is forgotten.
_EVEN_SHARE = 0.4
# What is left of an iteration's gains and costs after the next.
_MEMORY = 0.7
# Gains count by their logarithm from here up, or the first program would outweigh all later ones.
_SMALL_GAIN, _LARGE_GAIN = 0.0002, 0.1
# An island keeps this many programs from one round to the next.
_KEPT = 8
# What Python spends on any proposal.
_PROPOSAL_WORK = 150_000


@dataclass
class Ledger:
    """For each proposer, its recent gains and costs."""

    gains: Array
    costs: Array

    @classmethod
    def empty(cls, proposers: int) -> Ledger:
        return cls(np.zeros(proposers), np.zeros(proposers))

    def note(self, proposer: int, gain: float, cost: float) -> None:
        self.gains[proposer] += math.log1p(min(max(gain, 0.0), _LARGE_GAIN) / _SMALL_GAIN)
        self.costs[proposer] += cost

    def add(self, other: Ledger) -> None:
        self.gains, self.costs = self.gains + other.gains, self.costs + other.costs

    def fade(self) -> None:
        self.gains, self.costs = _MEMORY * self.gains, _MEMORY * self.costs

    def shares(self, promise: Array) -> Array:
        # One that has hardly been tried is taken to do as well as the others together.
        tried = self.costs.sum() / len(self.costs) / 4 + 1
        usual = (self.gains.sum() + 1e-3) / (self.costs.sum() + 1)
        rates = (self.gains + usual * tried) / (self.costs + tried)
        earned = promise * rates / (promise @ rates)
        return np.asarray(_EVEN_SHARE * promise / promise.sum() + (1 - _EVEN_SHARE) * earned)


@dataclass
class Island:
    programs: Array
    habits: Habits
    # The work that each proposer is owed.
    credit: Array
    # Its limit on size.
    most: int
    # Its `Score.ceiling`.
    ceiling: float
    # The rounds since it started afresh, and its front's `merit` after the last.
    age: int = 0
    merit: float = 0.0
    ledger: Ledger = field(init=False)

    def __post_init__(self) -> None:
        self.ledger = Ledger.empty(len(self.credit))

    def genes(self) -> tuple[Array, Array, Array]:
        return self.programs, self.habits.imitations, self.habits.tuning

    def propose(self, proposers: list[Proposer], context: Context) -> tuple[int, Proposal]:
        """From the proposer that is owed most."""
        turn = int(np.argmax(self.credit)) if len(context.front.held()) else 0
        proposal = proposers[turn](context)
        context.evaluator.work += _PROPOSAL_WORK
        return turn, proposal

    def settle(self, turn: int, shares: Array, gain: float, cost: float) -> None:
        self.credit += shares * cost
        self.credit[turn] -= cost
        self.ledger.note(turn, gain, cost)

    def evolve(
        self, proposers: list[Proposer], shares: Array, context: Context, work: float
    ) -> Array:
        """Propose and race on the context's front, which is this island's own. Gives its news."""
        front, evaluator, rng = context.front, context.evaluator, context.rng
        race(front, hopeful(front, self.programs, evaluator), evaluator, math.inf, rng)
        before = front.genes.copy()
        while evaluator.work < work and not evaluator.pool.stopped():
            merit, spent, is_new = front.merit(), evaluator.work, not len(front.held())
            turn, proposal = self.propose(proposers, context)
            candidates = hopeful(front, proposal.programs, evaluator)
            race(front, candidates, evaluator, context.work / 2, rng)
            if not is_new:
                self.settle(turn, shares, front.merit() - merit, evaluator.work - spent)
        self.programs, self.merit, self.age = best_programs(front), front.merit(), self.age + 1
        sizes = front.sizes()
        return np.asarray(front.genes[sizes[(front.genes != before)[sizes].any(axis=1)]])


def best_programs(front: Front, most: int | None = None) -> Array:
    """The few on the front, within that size, that come nearest to being the best at some price."""
    sizes = front.sizes()
    sizes = sizes[sizes <= (most or front.most)]
    priced = front.scores[sizes] - np.array([[0], [1], [4], [16]]) * front.prices[sizes]
    behind = (priced.max(axis=1, keepdims=True, initial=-np.inf) - priced).min(axis=0)
    return np.asarray(front.genes[sizes[np.argsort(behind, kind="stable")[:_KEPT]]])
