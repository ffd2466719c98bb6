"""Where kernels can play episodes, islands search on loss and return together.

Each keeps the best program of every size at several prices of return, from none up to the score's
own. So a faithful program can be mended until it works, and one that works be made more faithful.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.lanes import LANES, registers
from synth_engine.rollout.base import segment_ends
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.imitation import pareto
from synth_engine.search.kernels import evolution
from synth_engine.search.kernels.population import Population
from synth_engine.search.kernels.trial import Trial
from synth_engine.search.regression import first_programs
from synth_engine.search.space import ProgramSpace

# Of every four islands one follows the run's front, and of the others the worst starts afresh.
_FOLLOWING, _RESTARTING = 4, 4
# The chances that a new island starts from others' imitations, or else from a regression; and that
# its loss is on DAgger's rows, where programs fail, rather than on those that fidelity is.
_MENDING, _REGRESSING, _CORRECTING = 0.5, 0.3, 0.6
# Islands draw their limit on size, down to this share of the run's, and keep so many of each level.
_LOWEST_LIMIT, _KEPT = 0.4, 4
# An island plays enough blocks, up to so many, for this standard error in shares of the lead.
_MOST_BLOCKS, _PRECISION = 6, 0.003
# It aims this many standard errors above the oracle or, for return alone, this far above the best.
_MARGIN, _AHEAD = 0.5, 0.01
# There, a shortfall of one lead outweighs the loss of so many constant programs.
_RETURN_FIRST = 3000
# Between none and that price there are so many levels, the first with a price in this range.
_LOWEST_PRICE, _LEVELS = (0.2, 2), 3


@dataclass
class Island:
    programs: Array
    # Its limit on size, and whether its loss is on DAgger's rows.
    most: int
    corrects: bool
    # The rounds since it started afresh, and how it did in the last.
    age: int = 0
    merit: float = 0.0


class News(NamedTuple):
    # An island's best programs, what they may score once their tokens are paid for, and its most
    # faithful ones.
    programs: Array
    scores: Array
    imitations: Array


def renewed(
    islands: list[Island],
    count: int,
    front: Front,
    imitations: Array,
    rows: Dataset,
    space: ProgramSpace,
    rng: np.random.Generator,
) -> list[Island]:
    def new(follows: bool) -> Island:
        most = max(round(front.most * _LOWEST_LIMIT ** rng.random()), min(front.most, 12))
        programs = imitations[rng.random(len(imitations)) < 0.3 * (rng.random() < _MENDING)]
        if follows:
            others = (each.programs for each in islands if rng.random() < 0.15)
            programs = np.concatenate([front.genes[front.sizes()], *others])
        elif not len(programs) and space.outputs == 1 and rng.random() < _REGRESSING:
            terms = first_programs(rows, 0, space.offered_inputs, space.dsl, most)
            programs = space.stacked(map(space.grammar.encode, terms))
        return Island(programs, most, not follows and rng.random() < _CORRECTING)

    own = [k for k, island in enumerate(islands) if k % _FOLLOWING]
    grown = sorted((k for k in own if islands[k].age > 1), key=lambda k: islands[k].merit)
    staying = set(own) - set(grown[: -(-len(grown) // _RESTARTING)])
    return [islands[k] if k in staying else new(not k % _FOLLOWING) for k in range(count)]


def climb(
    island: Island,
    front: Front,
    dataset: Dataset,
    donors: Array,
    evaluator: Evaluator,
    work: float,
    rng: np.random.Generator,
) -> News:
    """One round, on scenarios of its own."""
    space, score, lead = evaluator.space, front.score, front.validation.lead
    rows = dataset if island.corrects or not score.is_capped else score.fewer_rows
    top = 1 / score.weight if score.is_capped else _RETURN_FIRST
    prices = np.append(0, np.geomspace(np.exp(rng.uniform(*np.log(_LOWEST_PRICE))), top, _LEVELS))
    trial, aim = _trial(front, evaluator, rng)
    least, most = space.smallest(), island.most - (space.outputs > 1)
    population = Population.of(
        least[0], most, space.width, prices * rows.spread / lead, len(trial.aim)
    )
    tiles = dataset.tiles, rows.tiles
    programs = np.concatenate([least, island.programs]), donors
    scored, spent = evolution.evolve(
        evaluator.scratch, *tiles, trial, population, *programs, int(work), int(rng.integers(2**31))
    )
    evaluator.scored, evaluator.work = evaluator.scored + scored, evaluator.work + spent
    kept, thrifts = [], np.array([[0], [1], [4], [16]])
    for genes, losses, price in zip(population.genes, population.losses, prices, strict=True):
        # Those that come nearest to being the best at some price of tokens.
        sizes = pareto(losses)
        priced = losses[sizes] / rows.spread / max(price, 1 / score.weight)
        priced = priced + thrifts * front.prices[sizes]
        behind = (priced - priced.min(axis=1, keepdims=True)).min(axis=0)
        kept.append(genes[sizes[np.argsort(behind, kind="stable")[:_KEPT]]])
    lacked = population.lacked[-1, sizes, len(trial.aim) // 2 :].mean(axis=(1, 2), dtype=float)
    gaps = aim - np.nan_to_num(lacked / lead, nan=1e9, posinf=1e9, neginf=1e9)
    scores = score.worth(gaps) - score.costs(genes[sizes], evaluator)
    priced = scores - thrifts[1:3] * front.prices[sizes]
    island.merit, island.age = float(priced.max(axis=1).mean()), island.age + 1
    island.programs = distinct(np.concatenate(kept[::-1]))
    return News(genes[sizes], priced[0], kept[0])


def _trial(front: Front, evaluator: Evaluator, rng: np.random.Generator) -> tuple[Trial, float]:
    """On a few of the validation's blocks. Also gives how far above the reference it aims."""
    validation, rollout, best = front.validation, evaluator.rollout, front.best()
    spread = front.errors[best] ** 2 * front.returns_of(best).shape[1]
    count = int(np.clip(spread / _PRECISION**2 / LANES, 1, _MOST_BLOCKS))
    places = rng.permutation(len(validation.blocks))[:count]
    courses = rollout and rollout.courses(validation.blocks[places])
    assert rollout and courses
    aim = max(front.gaps[best], 0) + _AHEAD
    if front.score.is_capped:
        aim = front.score.headroom + _MARGIN * front.errors[best]
    aims = registers(2 * len(places))
    aims[:] = validation.reference[:, validation.scenarios(places)].reshape(-1, LANES)
    aims += aim * validation.lead
    short, whole = segment_ends(rollout.task.horizon)[np.array(validation.segments) - 1].tolist()
    return Trial(*courses, (short, whole), aims, registers(len(aims))), aim


def distinct(programs: Array) -> Array:
    firsts = {genes.tobytes(): row for row, genes in reversed(list(enumerate(programs)))}
    return programs[sorted(firsts.values())]
