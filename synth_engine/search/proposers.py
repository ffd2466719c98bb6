"""The ways to come by new programs. Each gives candidates to race, the most promising first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT, END, GENE
from synth_engine.machine.grammar import trim
from synth_engine.search import tuner
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.imitation import imitations
from synth_engine.search.kernels.evolution import propose
from synth_engine.search.validation import SHORT

_PARENTS, _MOST_CHILDREN, _EDITING_WORK = 32, 256, 10_000_000
# Parents are the best at up to this many times the price of tokens, so short ones get their turn.
_MOST_THRIFT = 12.0
# This share of parents is drawn from all sizes, whatever they score.
_STEPPING_STONES = 0.3
# One fresh population for each this much work, and the most of them.
_POPULATION_WORK, _MOST_POPULATIONS = 12_000_000, 15
# However much episodes cost, tuning needs this many blocks, and a race of grafts' rung this many.
_TUNING_BLOCKS, _GRAFTING_BLOCKS = 128, 48
# The range of `change` in tuning. It narrows as scenarios grow many and noise falls.
_WIDEST_CHANGE, _NARROWEST_CHANGE = 0.2, 0.12
# On a typical state, a graft moves its constant by this share.
_REACH = 0.45
_GRAFT_TOKENS, _GRAFTS = 4, 64


@dataclass
class Context:
    """What a proposer works from."""

    front: Front
    dataset: Dataset
    evaluator: Evaluator
    # The last imitations. They go on improving even while they lose their races.
    imitations: Array
    # About how much to spend.
    work: float
    rng: np.random.Generator

    def parents(self, count: int) -> Array:
        """Sizes on the front."""
        thrift = _MOST_THRIFT ** self.rng.uniform(-0.3, 1, (count, 1))
        return np.asarray(np.argmax(self.front.scores - thrift * self.front.prices, axis=1))


class Proposal(NamedTuple):
    programs: Array
    # What each rung of their race may cost, in blocks of short episodes, if more than is usual.
    blocks: int = 0


Proposer = Callable[[Context], Proposal]


def imitate(context: Context) -> Proposal:
    """Fit the labels, going on from earlier imitations and the front, or starting afresh."""
    front, evaluator, rng = context.front, context.evaluator, context.rng
    known = np.concatenate([context.imitations, front.genes[front.sizes()]])
    if front.validation.required:
        is_fresh = not len(known) or rng.random() < 0.1
        known, fresh = (known[:0], 1) if is_fresh else (known, 0)
    else:
        fresh = int(np.clip(context.work / _POPULATION_WORK, 4, _MOST_POPULATIONS))
    work = context.work * (1 + (fresh == 1))
    found = imitations(known, context.dataset, evaluator, work, rng, fresh, front.most)
    context.imitations = found
    return Proposal(_by_promise(found, context.dataset, context))


def shrink(context: Context) -> Proposal:
    """Shorter programs that imitate a parent, and so keep what its tuning gained."""
    size, evaluator = context.parents(1)[0], context.evaluator
    parent = context.front.genes[[size]]
    own = context.dataset.labelled(evaluator.outputs(parent, context.dataset, 1024)[0])
    found = imitations(parent, own, evaluator, context.work / 2, context.rng, 0, size)
    found = found[evaluator.space.grammar.count_tokens(found) < size]
    return Proposal(_by_promise(found, own, context))


def _by_promise(programs: Array, rows: Dataset, context: Context) -> Array:
    """By loss and size alone, at a price of tokens that is in some doubt."""
    losses, _ = context.evaluator.measure(programs, rows.tiles)
    sizes = context.evaluator.space.grammar.count_tokens(programs)
    prices = context.front.score.price(sizes) * 4 ** context.rng.uniform(-1, 1)
    return np.asarray(
        programs[
            np.argsort(context.front.score.weight * losses / rows.spread + prices, kind="stable")
        ]
    )


def edit(context: Context) -> Proposal:
    """Random edits of programs on the front, among those faithful enough to have a chance."""
    front, evaluator, rng = context.front, context.evaluator, context.rng
    anywhere = rng.random(_PARENTS) < _STEPPING_STONES
    sizes = np.where(anywhere, rng.choice(front.held(), _PARENTS), context.parents(_PARENTS))
    parents = front.genes.take(sizes, axis=0)
    affordable = context.work / 2 / front.validation.block_work[SHORT]
    children = np.zeros((int(np.clip(affordable, 4, _MOST_CHILDREN)), parents.shape[1]), GENE)
    tiles = context.dataset.tiles, front.score.rows.tiles
    bounds, budget = (
        front.score.most_losses(front.most_costs()),
        int(min(context.work, _EDITING_WORK)),
    )
    kept, scored, work = propose(
        evaluator.scratch, *tiles, bounds, parents, children, budget, int(rng.integers(2**31))
    )
    evaluator.work, evaluator.scored = evaluator.work + work, evaluator.scored + scored - kept
    return Proposal(children[:kept])


def tune(context: Context) -> Proposal:
    """The same shape, with constants that score more."""
    front, rng, size = context.front, context.rng, context.parents(1)[0]
    blocks = max(_TUNING_BLOCKS, int(context.work / 2 / front.validation.block_work[SHORT]))
    narrowest = _NARROWEST_CHANGE / front.validation.block**0.5
    change = narrowest * (_WIDEST_CHANGE / narrowest) ** rng.random()
    gap = front.gaps[size] - front.errors[size]
    return Proposal(
        tuner.tune(front.genes[size], gap, front, context.evaluator, blocks, change, rng)
    )


def refit(context: Context) -> Proposal:
    """The same shapes, with constants fitted to the labels."""
    programs = context.front.genes[context.front.held()]
    context.evaluator.measure(programs, context.dataset.tiles, fitting_rounds=10)
    return Proposal(programs)


def graft(context: Context) -> Proposal:
    """Make one constant `c` depend on an input, as `w * x + c`.

    Tuning soon gets all that a shape can give, and imitation proposes only what the oracle does.
    Grafts differ so little from their parent that a few paired episodes tell them apart.
    """
    space, rng = context.evaluator.space, context.rng
    genes = context.front.genes[context.parents(1)[0]]
    add, multiply = space.productions.add, space.productions.multiply
    places = np.flatnonzero((genes["symbol"] == CONSTANT) & (genes["value"] != 0))
    sizes = np.sqrt(np.mean(context.dataset.inputs**2, axis=0))
    inputs = [column for column in space.offered_inputs if sizes[column]]
    if END in (add, multiply) or len(trim(genes)) + _GRAFT_TOKENS >= space.width:
        return Proposal(genes[None][:0])
    shape = len(places), len(inputs), 2
    place, column, sign = np.unravel_index(rng.permutation(np.prod(shape))[:_GRAFTS], shape)
    place, column = places[place, None], np.array(inputs, int)[column]
    steps = np.arange(len(genes))
    grafts = genes.take(np.where(steps < place, steps, steps - _GRAFT_TOKENS), mode="clip")
    term = np.zeros((len(grafts), _GRAFT_TOKENS), GENE)
    term["symbol"][:, :3], term["symbol"][:, 3] = (add, multiply, CONSTANT), CONSTANT + 1 + column
    term["value"][:, 2] = (2 * sign - 1) * _REACH * genes["value"][place[:, 0]] / sizes[column]
    np.put_along_axis(grafts, place + np.arange(_GRAFT_TOKENS), term, axis=1)
    return Proposal(grafts, _GRAFTING_BLOCKS)


def proposers_for(plays: bool, free_constants: bool, constants_only: bool) -> list[Proposer]:
    """The first one needs nothing on the front, unless it only changes constants."""
    if constants_only:
        return [tune if plays else refit]
    if not plays:
        return [imitate]
    return [imitate, edit, shrink, *([tune, graft] if free_constants else [])]
