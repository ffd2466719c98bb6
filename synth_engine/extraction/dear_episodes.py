"""An iteration of the search on return, where a run can afford about a thousand episodes.

Imitation does the searching, in many short rounds of DAgger, and the episodes that gather states
also pick among what it finds. Later on, every other iteration goes to return alone: to tuning
constants, and then to grafting a term on.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.extraction.states import thinned
from synth_engine.search.ascent import ascend
from synth_engine.search.dataset import Dataset
from synth_engine.search.grafting import GRAFT_TOKENS, best_graft
from synth_engine.search.ladder import Ladder
from synth_engine.search.rounding import rounded

if TYPE_CHECKING:
    from synth_engine.extraction.run import Extraction

# Shares of the oracle's return. Effort goes to the champion that earns most after paying
# `TOKEN_PRICE` a token; a shorter one is validated if it trails by under `HANDICAP` a token.
TOKEN_PRICE, HANDICAP = 0.012, 0.03
# A program this near the oracle's return is fair: the search turns from growing to shrinking.
FAIR = 0.1
# From then on, the limit on size is up to this many times the favourite's.
HEADROOM = 1.35
# Before that, the limit on size starts here, and grows each iteration.
TOKENS_PER_OUTPUT, TOKENS_PER_CHOICE, GROWTH = 10, 7, 1.2
EXPLORING_ITERATIONS = 3
# The rounds of DAgger in one exploration, and what each takes of an iteration's work.
ROUNDS, ROUND_WORK = 6, 0.2
# States kept of a round's episodes, so that a program that never finishes cannot swamp the rest.
STATES_PER_ROUND = 400
PROGRAM_SHARES = (0.5, 0.9)
RESTART_CHANCE = 0.25
# The best rounds' programs play this many more heats, and the winner is validated.
FINALISTS, FINAL_HEATS = 3, 2
ASCENT_STEPS = 4
# Before tuning, a graft must earn this share of its tokens' price.
GRAFT_EARNS = 0.75
# So few episodes cannot tell a third digit from noise.
DIGITS = 2
ROWS = 512


def improve(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    plan, done = Plan(run, champions, rng), run.state.done
    if not len(champions.held()):
        champions.challenge(run.space.smallest())
    if run.pool.stopped():
        return
    # More actions make for more to get right, above all before there is a fair program.
    repeats = run.settings.effort * run.action_scale ** (0.4 if plan.is_fair else 1.0)
    if done >= EXPLORING_ITERATIONS and done % 2 and run.space.dsl.free_constants:
        repeats /= 1 if plan.is_fair else 2
        plan.refine(plan.favourite(), dataset, math.ceil(ASCENT_STEPS * repeats))
        if plan.is_fair:
            return
    for _ in range(max(1, round(repeats))):
        plan.validate(plan.explore())


def tune(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    """Tune the best champion's constants, and leave its shape alone."""
    if len(champions.held()):
        Plan(run, champions, rng).tune(
            champions.genes[champions.front()[-1]], dataset, ASCENT_STEPS
        )


class Plan:
    def __init__(self, run: Extraction, champions: Ladder, rng: np.random.Generator) -> None:
        self.run, self.space, self.champions, self.rng = run, run.space, champions, rng
        assert run.state.oracle_validation is not None
        self.target = run.state.oracle_validation.mean
        self.tuning_arena, self.round_work = run.arena, ROUND_WORK * run.work_per_repeat

    @property
    def scale(self) -> float:
        """The size of the oracle's return, or of its lead where that return is near zero."""
        least = self.champions.means[self.champions.held()[:1]].sum()
        return float(max(abs(self.target), abs(self.target - least) / 4, 1e-9))

    @property
    def price(self) -> float:
        """Of a token. More actions need a longer program, so there each token costs less."""
        return TOKEN_PRICE * self.scale / self.run.action_scale

    @property
    def handicap(self) -> float:
        return HANDICAP * self.scale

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

    def refine(self, genes: Array, dataset: Dataset, steps: int) -> None:
        """Graft only once tuning has failed, or new tokens would do the old constants' job."""
        state, text = self.run.state, self.space.text(genes)
        if self.is_fair and text in state.tuned:
            genes, steps = self._grown(genes, dataset), math.ceil(steps / 2)
        elif self.is_fair:
            state.tuned += (text,)
        self.tune(genes, dataset, steps)

    def tune(self, genes: Array, dataset: Dataset, steps: int, settling: bool = False) -> None:
        arena, inputs = self.tuning_arena, dataset.inputs[:ROWS]
        tuned = ascend(genes, steps, arena, self.run.imitation, inputs, self.rng, settling)
        self.validate(self._neat(tuned[None]))

    def _grown(self, genes: Array, dataset: Dataset) -> Array:
        """The program with its best graft, or as it is if none pays."""
        run, least_gain = self.run, GRAFT_EARNS * GRAFT_TOKENS * self.price
        grown = best_graft(genes, least_gain, run.arena, run.imitation, dataset.inputs, self.rng)
        if grown is None:
            return genes
        self.validate(self._neat(grown[None]))
        return grown

    def explore(self) -> Array:
        """Some rounds of DAgger. Gives their most promising program as one row, if any."""
        run, space, state, rng = self.run, self.space, self.run.state, self.rng
        most = self.ceiling()
        afresh = state.done and rng.random() < RESTART_CHANCE
        front = space.genes(() if afresh else (*state.imitations, *state.champions))
        earned: dict[str, float] = {}
        # With few actions and a fair program in hand, there is less left to find.
        for _ in range(round(ROUNDS * (min(run.action_scale / 2, 1) if self.is_fair else 1))):
            if run.pool.stopped():
                return front[:0]
            dataset = run.labeller.for_return(run.states, rng, PROGRAM_SHARES)
            front = run.imitation.search(
                front, dataset, self.round_work, rng, fresh=int(not len(front)), most=most
            )
            earned |= self._try(self._pick(front))
        state.imitations = tuple(map(space.text, front))
        if self.is_fair:
            earned |= self._try(self._pick(self._shrink()))
        return self._final(earned)

    def _try(self, genes: Array) -> dict[str, float]:
        """Play one heat with a program not yet tried, keeping its states. Gives its worth."""
        run, space = self.run, self.space
        for neat in self._neat(space.stacked([genes])):
            if (text := space.text(neat)) not in run.state.raced:
                run.state.raced += (text,)
                returns, seen = run.arena.visit(run.policy(text), run.arena.draw(self.rng, 1))
                run.states.aggregate(thinned(seen, STATES_PER_ROUND), keep_earlier=True)
                return {text: returns.mean() - self.price * space.grammar.count_tokens(neat)}
        return {}

    def _final(self, earned: dict[str, float]) -> Array:
        arena = self.run.arena
        texts = sorted(earned, key=earned.__getitem__, reverse=True)[:FINALISTS]
        programs = self.space.genes(texts)
        worth = arena.means(programs, arena.draw(self.rng, FINAL_HEATS))
        worth -= self.price * self.space.grammar.count_tokens(programs)
        totals = FINAL_HEATS * worth + [earned[text] for text in texts]
        return np.asarray(programs[np.argsort(-totals, kind="stable")[:1]])

    def ceiling(self) -> int:
        space = self.space
        if self.is_fair:
            most = self.rng.uniform(1.0, HEADROOM) * max(
                int(space.grammar.count_tokens(self.favourite(0))), 5 * space.outputs
            )
        else:
            first = max(
                TOKENS_PER_OUTPUT * space.outputs, TOKENS_PER_CHOICE * space.grammar.choices
            )
            most = first * GROWTH ** np.clip(self.run.state.done - 1, 0, 100)
        return min(int(most), space.max_tokens)

    def _shrink(self) -> Array:
        """Shorter programs that imitate a champion, and so keep what its tuning gained."""
        run, parent = self.run, self.favourite()
        seen = thinned(np.concatenate([run.states.from_oracle, run.states.from_programs]), 2 * ROWS)
        seen = self.rng.permutation(seen)
        dataset = run.labeller.with_actions(seen, run.policy(self.space.text(parent))(seen))
        size = int(self.space.grammar.count_tokens(parent))
        return run.imitation.search(
            parent[None], dataset, self.round_work, self.rng, fresh=0, most=size
        )

    def _pick(self, front: Array) -> Array:
        """One of the longer programs of a front, or just one output of it in the favourite."""
        grammar, rng = self.space.grammar, self.rng
        sizes = grammar.count_tokens(front)
        wanted = rng.uniform(0.75 if self.is_fair else 0.85, 1.05) * sizes[-1]
        genes = front[max(int(np.searchsorted(sizes, wanted, "right")) - 1, 0)]
        if self.space.outputs == 1 or not self.is_fair or rng.random() < 0.5:
            return np.asarray(genes)
        parts, output = grammar.split(self.favourite(0)), rng.integers(self.space.outputs)
        parts[output] = grammar.split(genes)[output]
        return np.concatenate(parts)

    def _neat(self, programs: Array) -> Array:
        space = self.space
        programs = space.simplified(programs)
        return space.simplified(rounded(programs, DIGITS)) if space.dsl.free_constants else programs

    def validate(self, programs: Array) -> None:
        self.champions.challenge(programs, handicap=self.handicap)
