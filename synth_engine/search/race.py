"""The race: successive halving, with every program paired against a rival on the same scenarios.

Each rung doubles the episodes. A candidate drops out once it is unlikely to beat the score that
its size needs, and of the others only as many go on as the rung's work can pay for.
"""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Candidates, Front
from synth_engine.search.validation import SHORT, WHOLE

# A candidate goes on while it is within this many standard errors of its bar.
_DOUBT = 1.3
# One that clears it by this many need not play as many episodes as its rival.
_CLEAR = 3.0
# Short episodes are played on at most this share of the required scenarios.
_SHORT_SHARE = 1 / 4
# Far behind the reference, a gain below this share of the lead is not worth its episodes.
_WORTH_RACING = 0.05
# So many siblings play the very first rung, whatever that costs.
_SIBLINGS = 56
# After it they must clear their bar by this share of their rival's standard error.
_SIBLING_LUCK = 0.7
# What Python spends on ranking a rung.
_RUNG_WORK = 50_000


def hopeful(
    front: Front, programs: Array, evaluator: Evaluator, texts: list[str] | None = None
) -> Candidates:
    """Those that could join the front, as far as can be told with no episode. Order is kept."""
    space, score = evaluator.space, front.score
    sizes = (
        np.array([len(text.split()) for text in texts], int)
        if texts
        else space.grammar.count_tokens(programs)
    )
    fitting = np.flatnonzero((sizes <= front.most) & (programs["symbol"][:, 0] > 0))
    programs, sizes = programs.take(fitting, axis=0), sizes[fitting]
    most = front.most_costs()[sizes]
    costs = score.costs(programs, evaluator, most)
    shown = np.array(texts, object)[fitting] if texts else np.zeros(0, object)
    return Candidates(programs, sizes, costs, shown).take(np.flatnonzero(costs < most))


def shortlist(
    front: Front,
    candidates: Candidates,
    evaluator: Evaluator,
    work: float,
    rng: np.random.Generator,
    are_siblings: bool = False,
) -> Candidates:
    """The first rungs, on short episodes if they tell. Gives those left, the best first.

    Siblings are slight changes to one program, and are compared with each other.
    """
    race = (_SiblingRace if are_siblings else _Race)(front, candidates, evaluator, work, rng)
    blocks = min(max(int(_SHORT_SHARE * front.validation.required), 1), race.least)
    if front.validation.required and len(candidates) > 1:
        length, stretch = front.telling(front.best())
        fewest = _SIBLINGS if are_siblings else 1
        while race.run_rung(length, blocks, stretch, fewest) and not race.is_short_enough():
            fewest = 1
    return race.candidates


def race(
    front: Front,
    candidates: Candidates,
    evaluator: Evaluator,
    work: float,
    rng: np.random.Generator,
) -> None:
    """Whole episodes. A candidate joins the front once it has played as many as its rival has."""
    if not len(candidates):
        return
    race = _Race(front, candidates, evaluator, work, rng)
    race.finish()
    while race.run_rung(WHOLE, len(front.validation.blocks)):
        race.finish()


class _Race:
    def __init__(
        self,
        front: Front,
        candidates: Candidates,
        evaluator: Evaluator,
        work: float,
        rng: np.random.Generator,
    ) -> None:
        """`work` is for each rung, and `candidates` come with the most promising first."""
        self.front, self.evaluator, self.work = front, evaluator, work
        self.validation = validation = front.validation
        self.candidates, self.played = candidates, 0
        bars, rivals = front.bars()
        bars = bars + _WORTH_RACING * front.gaps[rivals].clip(-1, 0) ** 2
        self.bars, self.rivals = bars[candidates.sizes], rivals[candidates.sizes]
        self.known = {int(size): front.returns_of(size) for size in set(self.rivals.tolist())}
        self.gaps, self.errors = front.gaps.copy(), front.errors.copy()
        self.returns = np.zeros((len(candidates), 2, 0))
        # The blocks that each candidate must play.
        played = np.full(front.most + 1, validation.least)
        for size in self.known.keys() - {0}:
            played[size] = self.known[size].shape[1] // validation.block
        self.needed = played[self.rivals]
        # A new order each time, so that no few scenarios decide every first rung.
        self.least, self.order = (
            self.needed.min(initial=validation.required),
            validation.blocks.copy(),
        )
        rng.shuffle(self.order[: self.least])

    def _keep(self, rows: Array) -> None:
        self.candidates, self.returns = self.candidates.take(rows), self.returns[rows]
        self.bars, self.rivals, self.needed = self.bars[rows], self.rivals[rows], self.needed[rows]

    def is_short_enough(self) -> bool:
        """Whether those left have shown enough, and are few enough, to be worth whole episodes."""
        cost = len(self.candidates) * self.played * self.validation.block_work[SHORT]
        return cost <= self.work / 2 and self.played * self.validation.block > 1

    def run_rung(self, length: int, most_blocks: int, stretch: float = 1, fewest: int = 1) -> bool:
        """False if there was nothing to run."""
        validation, evaluator = self.validation, self.evaluator
        if not len(self.candidates) or self.played >= most_blocks or evaluator.pool.stopped():
            return False
        until = min(max(2 * self.played, 1), most_blocks, self.needed.min())
        places = self.order[self.played : until]
        affordable = max(self.work / (len(places) * validation.block_work[length]), fewest)
        if affordable < len(self.candidates):
            self._keep(np.arange(int(affordable)))
        blocks, segments = validation.blocks[places], validation.segments[length]
        earned = validation.ends(evaluator.play(self.candidates.genes, blocks, segments))
        if evaluator.pool.stopped():
            self._keep(np.arange(0))
            return False
        evaluator.work += _RUNG_WORK
        evaluator.scored += 0 if self.played else len(earned)
        self.returns, self.played = np.concatenate([self.returns, earned], axis=2), until
        self._rank(length, stretch)
        return True

    def _rivals_returns(self, length: int) -> Array:
        """For each candidate, on the scenarios that it has played."""
        scenarios = self.validation.scenarios(self.order[: self.played])
        theirs = {size: self.known[size][length, scenarios] for size in set(self.rivals.tolist())}
        return np.array([theirs[size] for size in self.rivals.tolist()])

    def _rank(self, length: int, stretch: float) -> None:
        """Drop the hopeless. Put the best of each size first, by how far it clears its bar."""
        validation, score, candidates = self.validation, self.front.score, self.candidates
        is_whole, length = length == WHOLE, min(length, score.length)
        scenarios = validation.scenarios(self.order[: self.played])
        own, count = self.returns[:, length], len(scenarios)
        gains = (own - self._rivals_returns(length)) * stretch / validation.lead
        needed = self.needed * validation.block
        # One episode says nothing of its own error, so the rival's counts as one more.
        usual = self.errors[self.rivals] ** 2 * needed
        variances = (count * gains.var(axis=1) + usual) / (count + 1)
        doubt = _DOUBT * np.sqrt(variances * (1 / count - 1 / needed))
        gaps = self.gaps[self.rivals] + gains.mean(axis=1)
        errors = (own - validation.reference[length, scenarios]).std(axis=1) / validation.lead
        worth = score.worth(np.array([gaps, gaps + doubt]), errors / np.sqrt(needed))
        likely, at_best = worth - candidates.costs - self.bars
        is_clear = likely > _CLEAR * np.sqrt(variances / count)
        self.needed[is_clear & is_whole] = max(self.played, self.least)
        rows = np.flatnonzero(at_best > 0)
        rows = rows[np.argsort(-likely[rows], kind="stable")]
        is_first = np.zeros(len(rows), bool)
        is_first[np.unique(candidates.sizes[rows], return_index=True)[1]] = True
        self._keep(np.concatenate([rows[is_first], rows[~is_first]]))

    def finish(self) -> None:
        """Offer the front those that have played all they must."""
        if not (is_done := self.needed <= self.played).any():
            return
        in_order = np.argsort(self.validation.scenarios(self.order[: self.played]))
        for row in np.flatnonzero(is_done).tolist():
            self.front.offer(self.candidates, row, self.returns[row][:, in_order])
        self._keep(np.flatnonzero(~is_done))


class _SiblingRace(_Race):
    """Siblings fail by chance about equally often, and in a few episodes one failure would outweigh
    all that sets them apart. So the better half goes on, by the median of its leads."""

    def _rank(self, length: int, stretch: float) -> None:
        score, length = self.front.score, min(length, self.front.score.length)
        own, errors = self.returns[:, length], self.errors[self.rivals]

        def likely(others: Array, luck: float) -> Array:
            leads = np.quantile(own - others, 0.5, axis=1, method="higher")
            gaps = self.gaps[self.rivals] + leads * stretch / self.validation.lead - luck * errors
            return np.asarray(score.worth(gaps, errors) - self.candidates.costs)

        rows = np.argsort(-likely(np.median(own, axis=0), 0), kind="stable")[: -(-len(own) // 2)]
        # The best of so many owes some of its lead to luck, and would distract the tuner.
        is_ahead = likely(self._rivals_returns(length), _SIBLING_LUCK) > self.bars
        self._keep(rows[is_ahead[rows]] if self.played > 1 else rows)
