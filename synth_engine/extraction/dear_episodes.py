"""An iteration of the search on return, where a run can afford about a thousand episodes.

Imitation does the searching, under varied weights, and a few episodes pick among what it finds.
Once there is a fair program, every other iteration goes to tuning its constants instead.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.extraction.states import thinned
from synth_engine.search.ascent import ascend
from synth_engine.search.dataset import Dataset
from synth_engine.search.ladder import Ladder
from synth_engine.search.rounding import rounded

if TYPE_CHECKING:
    from synth_engine.extraction.run import Extraction

# Shares of the oracle's return. Effort goes to the champion that earns most after paying
# `TOKEN_PRICE` a token; a shorter one is validated if it trails by under `HANDICAP` a token.
TOKEN_PRICE, HANDICAP = 0.015, 0.03
# A program this near the oracle's return is fair: the search turns from growing to shrinking.
FAIR = 0.1
# Until then the limit on size starts here, and grows each iteration.
TOKENS_PER_OUTPUT, TOKENS_PER_CHOICE, GROWTH = 10, 7, 1.2
EXPLORING_ITERATIONS = 3
IMITATIONS, PICKS = 2, 3
# Each stage of screening: heats to play, and programs to keep.
STAGES = ((1, 3), (2, 1))
# So few episodes cannot tell a third digit from noise.
DIGITS = 2
ROWS = 512


def improve(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    plan, done = _Plan(run, champions, rng), run.state.done
    # More actions make for more to get right.
    repeats = max(1, round(run.settings.effort * run.breadth))
    if not len(champions.held()):
        champions.challenge(run.space.smallest())
    for _ in range(repeats):
        if run.pool.stopped():
            return
        if done > EXPLORING_ITERATIONS and done % 2 and run.space.dsl.free_constants:
            plan.tune(plan.favourite(), dataset)
        else:
            plan.explore()


def tune(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    """Tune the best champion's constants, and leave its shape alone."""
    if len(champions.held()):
        _Plan(run, champions, rng).tune(champions.genes[champions.front()[-1]], dataset)


class _Plan:
    def __init__(self, run: Extraction, champions: Ladder, rng: np.random.Generator) -> None:
        self.run, self.space, self.champions, self.rng = run, run.space, champions, rng
        assert run.state.oracle_validation is not None
        self.target = run.state.oracle_validation.mean

    @property
    def scale(self) -> float:
        """The size of the oracle's return, or of its lead where that return is near zero."""
        least = self.champions.means[self.champions.held()[0]]
        return float(max(abs(self.target), abs(self.target - least) / 4, 1e-9))

    @property
    def price(self) -> float:
        return TOKEN_PRICE * self.scale / self.run.breadth

    @property
    def is_fair(self) -> bool:
        return bool(self.champions.means.max() > self.target - FAIR * self.scale)

    def favourite(self, doubt: float = 0.7) -> Array:
        """The champion that is best for its size, at a price per token that is in some doubt."""
        front = self.champions.front()
        price = self.price * np.exp(doubt * self.rng.standard_normal())
        return np.asarray(
            self.champions.genes[front[np.argmax(self.champions.means[front] - price * front)]]
        )

    def tune(self, genes: Array, dataset: Dataset) -> None:
        run = self.run
        tuned = ascend(genes, 4, run.arena, run.imitation, dataset.inputs[:ROWS], self.rng)
        self._validate(self._neat(tuned[None]))

    def explore(self) -> None:
        space, state = self.space, self.run.state
        most = self._ceiling()
        fronts = [self._imitate(most) for _ in range(IMITATIONS)]
        if state.done:
            fronts.append(self._repair(most))
        picks = self._neat(
            space.stacked(self._pick(front) for front in fronts for _ in range(PICKS))
        )
        by_text = {space.text(genes): genes for genes in picks}
        untried = [text for text in by_text if text not in state.raced]
        state.raced += tuple(untried)
        self._validate(self._screen(space.stacked(by_text[text] for text in untried)))

    def _ceiling(self) -> int:
        space = self.space
        if self.is_fair:
            most = 1.05 * max(space.grammar.count_tokens(self.favourite(0)), 5 * space.outputs)
        else:
            first = max(
                TOKENS_PER_OUTPUT * space.outputs, TOKENS_PER_CHOICE * space.grammar.choices
            )
            most = first * GROWTH ** min(self.run.state.done, 100)
        return min(int(most), space.max_tokens)

    def _imitate(self, most: int) -> Array:
        run, state = self.run, self.run.state
        known = self.space.genes([*state.imitations, *state.champions])
        work = 0.25 * run.work_per_repeat
        front = run.imitation.search(known, run.label(self.rng), work, self.rng, fresh=1, most=most)
        state.imitations = tuple(map(self.space.text, front))
        return front

    def _repair(self, most: int) -> Array:
        """Edits of one champion: like the oracle where it goes, and like itself elsewhere.

        Its own states are not thinned, so wherever it gets stuck is what counts most.
        """
        run, space, rng, parent = self.run, self.space, self.rng, self.favourite()
        policy = run.policy(space.text(parent))
        seen = run.arena.visit(policy, run.arena.draw(rng, 2))[1]
        run.states.aggregate(seen, keep_earlier=True)
        own = seen[rng.integers(len(seen), size=ROWS)]
        elsewhere = thinned(rng.permutation(run.states.from_oracle), ROWS)
        actions = np.concatenate([run.oracle.act(own), policy(elsewhere)])
        dataset = run.labeller.with_actions(np.concatenate([own, elsewhere]), actions)
        room = 0 if self.is_fair else 5
        most = min(max(most, int(space.grammar.count_tokens(parent)) + room), space.max_tokens)
        shuffled, work = dataset.take(rng.permutation(len(dataset))), 0.1 * run.work_per_repeat
        return run.imitation.search(parent[None], shuffled, work, rng, fresh=0, most=most)

    def _pick(self, front: Array) -> Array:
        """One of the longer programs of a front, or just one output of it in the favourite."""
        grammar, rng = self.space.grammar, self.rng
        sizes = grammar.count_tokens(front)
        wanted = rng.uniform(0.7, 1.05) * sizes[-1]
        genes = front[max(int(np.searchsorted(sizes, wanted, "right")) - 1, 0)]
        if self.space.outputs == 1 or not self.is_fair or rng.random() < 0.5:
            return np.asarray(genes)
        parts, output = grammar.split(self.favourite(0)), rng.integers(self.space.outputs)
        parts[output] = grammar.split(genes)[output]
        return np.concatenate(parts)

    def _screen(self, programs: Array) -> Array:
        arena = self.run.arena
        totals = np.zeros(len(programs))
        for heats, kept in STAGES:
            costs = self.price * self.space.grammar.count_tokens(programs)
            totals += heats * (arena.means(programs, arena.draw(self.rng, heats)) - costs)
            best = np.argsort(-totals, kind="stable")[:kept]
            programs, totals = programs[best], totals[best]
        return programs

    def _neat(self, programs: Array) -> Array:
        space = self.space
        programs = space.simplified(programs)
        return space.simplified(rounded(programs, DIGITS)) if space.dsl.free_constants else programs

    def _validate(self, programs: Array) -> None:
        self.champions.challenge(programs, handicap=HANDICAP * self.scale)
