"""The best program of each size, and what a newcomer must score to join them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.score import FAITHFUL_ENOUGH, KEEPS_RETURN, Score
from synth_engine.search.validation import SHORT, WHOLE, Validation

RULES = {
    "match": "The most faithful program that keeps the oracle's return, once its tokens are paid "
    "for. Return above the oracle's counts for nothing.",
    "return": "The program with the highest validation return, once its tokens are paid for.",
    "fidelity": "The shortest program whose held-out loss is within 10% of the best, and that "
    "makes at least 98% of the front's improvement on its first program.",
}
# To join, a program must gain this share of the price of the tokens that it adds to a shorter one.
_PRICE_TO_JOIN = 0.4
# Nor may it trail a longer one by more than this times the logarithm of their sizes' ratio.
_TRAILING = 0.3
# A program fails late if its gap is this many times what its start foretells, and that is small.
_LATE, _STARTS_WELL = 1.3, 0.2
_HOPELESS = -1e9
# A gain below this is rounding, which differs with the unit of reward and so must decide nothing.
ROUNDING = 1e-9
# A program is near the reference if it lacks less than the first share of the lead, so that rare
# failures matter, and far behind if it lacks the second.
NEAR, FAR_BEHIND = 0.1, 0.3


@dataclass
class Candidates:
    genes: Array
    sizes: Array
    costs: Array
    # What each is shown as, once that is settled.
    texts: Array = field(default_factory=lambda: np.zeros(0, object))

    def __len__(self) -> int:
        return len(self.genes)

    def take(self, rows: Array) -> Candidates:
        texts = self.texts[rows] if len(self.texts) else self.texts
        return Candidates(self.genes.take(rows, axis=0), self.sizes[rows], self.costs[rows], texts)


class Front:
    """Row `k` of each array is for `k` tokens. Row 0 is the reference, which anything beats."""

    def __init__(self, score: Score, validation: Validation, most: int, width: int) -> None:
        self.score, self.validation, self.most = score, validation, most
        self.genes = np.zeros((most + 1, width), GENE)
        self.texts: dict[int, str] = {}
        self.returns: dict[int, Array] = {}
        self.costs, self.gaps, self.errors = np.zeros((3, most + 1))
        self.scores = np.full(most + 1, -np.inf)
        self.scores[0] = _HOPELESS
        self.prices = score.price(np.arange(most + 1))
        self._bars: tuple[Array, Array] | None = None

    def held(self) -> Array:
        return np.flatnonzero(self.scores[1:] > -np.inf) + 1

    def sizes(self) -> Array:
        """Of the programs that beat every shorter one."""
        return np.flatnonzero(self.scores[1:] > np.maximum.accumulate(self.scores[:-1])) + 1

    def returns_of(self, size: int) -> Array:
        """(SHORT | WHOLE, scenarios), on the leading scenarios."""
        return self.returns[size] if size else self.validation.reference

    def measures(self, returns: Array, length: int = WHOLE) -> tuple[float, float]:
        """The mean gap from the reference, scenario by scenario, and its standard error."""
        count, validation = returns.shape[-1], self.validation
        if not count:
            return 0.0, 0.0
        gaps = (returns[length] - validation.reference[length, :count]) / validation.lead
        return float(gaps.mean()), float(gaps.std()) / count**0.5

    def telling(self, size: int) -> tuple[int, float]:
        """The episodes that show that program's shortfall most cheaply, and by how much a gap on
        those understates it. A program that only fails late needs whole ones."""
        validation, returns = self.validation, self.returns_of(size)
        if validation.is_paced:
            return self.score.length, 1.0
        early = min(self.measures(returns, SHORT)[0], -KEEPS_RETURN)
        ratio = validation.block_work[WHOLE] / validation.block_work[SHORT]
        if -_STARTS_WELL < early * ratio > self.gaps[size] / _LATE:
            return WHOLE, 1.0
        return SHORT, float(np.clip(self.gaps[size] / early, 1, ratio))

    def reweigh(self, score: Score, evaluator: Evaluator) -> None:
        if score == self.score:
            return
        self.score, self.prices, held = score, score.price(np.arange(self.most + 1)), self.held()
        self.costs[held] = score.costs(self.genes[held], evaluator)
        for size in held:
            self.record(size, self.returns[size])

    def offer(self, candidates: Candidates, row: int, returns: Array) -> None:
        """Keep a candidate that has played all it must, if it is the best of its size."""
        size, cost = candidates.sizes[row], candidates.costs[row]
        gap, error = self.measures(returns, self.score.length)
        if self.score.worth(np.array(gap), error) - cost > self.scores[size] + ROUNDING:
            self.genes[size], self.costs[size] = candidates.genes[row], cost
            if len(candidates.texts):
                self.texts[size] = candidates.texts[row]
            self.record(size, returns)

    def record(self, size: int, returns: Array) -> None:
        self.returns[size], self._bars = returns.astype(np.float64), None
        self.gaps[size], self.errors[size] = self.measures(self.returns[size], self.score.length)
        self.scores[size] = self.score.worth(self.gaps[size], self.errors[size]) - self.costs[size]

    def saved(self) -> tuple[tuple[tuple[str, int], ...], Array]:
        """Each program with the number of its returns, and all those side by side."""
        held = self.held()
        returns = np.concatenate([np.zeros((2, 0)), *(self.returns[k] for k in held)], axis=1)
        return tuple((self.texts[k], self.returns[k].shape[1]) for k in held), returns

    def restore(
        self, members: Sequence[tuple[str, int]], returns: Array, evaluator: Evaluator
    ) -> None:
        for text, count in members:
            own, returns = returns[:, :count], returns[:, count:]
            genes, sizes = evaluator.space.genes([text]), np.array([len(text.split())])
            if sizes[0] <= self.most and len(genes):
                costs = self.score.costs(genes, evaluator)
                self.offer(Candidates(genes, sizes, costs, np.array([text], object)), 0, own)

    def bars(self) -> tuple[Array, Array]:
        """For each size, the score to beat, and the size of the rival that sets it."""
        if self._bars is None:
            rivals, sizes = np.append(0, self.sizes()), np.arange(self.most + 1)[:, None]
            dearer = _PRICE_TO_JOIN * (self.prices[:, None] - self.prices[rivals])
            trailing = _TRAILING * np.log((rivals + 1) / (sizes + 1))
            if not self.validation.required:
                dearer, trailing = 0 * dearer, np.full(trailing.shape, np.inf)
            needed = self.scores[rivals] + np.where(sizes >= rivals, dearer, -trailing)
            self._bars = needed.max(axis=1) + ROUNDING, rivals[needed.argmax(axis=1)]
        return self._bars

    def most_costs(self) -> Array:
        """For each size, the cost at which no return could save a program."""
        is_bounded = self.score.is_capped or not self.validation.required
        return -self.bars()[0] if is_bounded else np.full(self.most + 1, np.inf)

    def best(self, thrift: float = 1.0) -> int:
        """The size that scores most at that many times the price of tokens; 0 if there is none."""
        return int(np.argmax(self.scores - thrift * self.prices))

    def is_far_behind(self) -> bool:
        return bool(self.gaps[self.best()] < -FAR_BEHIND)

    def merit(self) -> float:
        """What the front offers, at the usual price of tokens and to a user who wants few."""
        return float(np.mean([(self.scores - each * self.prices).max() for each in (1, 6)]))

    def keeps_return(self, errors: float = 1.0) -> Array:
        return np.asarray(self.gaps + errors * self.errors >= -KEEPS_RETURN)

    def is_matched(self) -> bool:
        """Whether the recommended program is all but exact, so that only a shorter could win."""
        best, score = self.recommended(), self.score
        is_close = self.costs[best] < 1.08 * score.weight * FAITHFUL_ENOUGH
        return bool(best and score.is_capped and is_close and self.keeps_return()[best])

    def recommended(self) -> int:
        priced = self.scores - self.prices
        keeping = [size for size in self.sizes() if self.keeps_return()[size]]
        if not (self.score.is_capped and keeping):
            return self.best()
        best, worth = max(keeping, key=priced.__getitem__), self.scores + self.costs
        # A slight gain in return that may be luck pays for no tokens, and for no loss of fidelity.
        enough = worth[best] - min(self.errors[best], KEEPS_RETURN)
        return int(max(keeping, key=lambda size: priced[size] - max(worth[size] - enough, 0)))
