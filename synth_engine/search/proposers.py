"""The ways to come by new programs. Each gives candidates to race, the most promising first."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.search import islands, tuner
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import FAR_BEHIND, NEAR, Front
from synth_engine.search.grafts import grafts
from synth_engine.search.imitation import imitations
from synth_engine.search.kernels.evolution import propose
from synth_engine.search.networks import Network
from synth_engine.search.score import longness
from synth_engine.search.validation import SHORT, WHOLE

_PARENTS, _MOST_CHILDREN, _EDITING_WORK = 32, 256, 10_000_000
# Parents are the best at up to this many times the price of tokens, so short ones get their turn.
_MOST_THRIFT = 12.0
# This share of parents is drawn from all sizes, whatever they score.
_STEPPING_STONES = 0.3
# The most work for imitation between two races, and the chance that it starts afresh.
_ROUND_WORK, _AFRESH = 9_000_000, 0.05
# One fresh population for each this much work, and the most of them.
_POPULATION_WORK, _MOST_POPULATIONS = 12_000_000, 15
# One proposal's networks, where they are raced and where they are only shrunk.
_NETWORKS, _NETWORKS_BY_LOSS, _NETWORK_ROWS = 2, 14, 1024
# Their tokens for each output. More take longer to tune, so are for oracles hard to imitate.
_NETWORK_TOKENS = 38
# The chance that a run of networks starts again.
_NEW_RUN = 0.2
# Islands share this many datasets and this much of the work. A rung after them has so many blocks.
_DATASETS, _EVOLVING_SHARE, _ISLAND_RUNG = 4, 0.9, 400
# The most work for one island's round.
_ISLAND_WORK = 15_000_000
# A program that leaves this share unexplained is unlike the oracle.
_UNLIKE = 0.3
# Tuning goes on with its last parent if that is among so many drawn.
_TUNING_DRAWS = 4
# However much episodes cost, each rung of grafts has so many blocks.
_GRAFT_RUNG = 20

Sample = Callable[[np.random.Generator], Dataset]


@dataclass
class Habits:
    """What proposers keep between their turns."""

    # The last imitations. They go on improving even while they lose their races.
    imitations: Array
    # None, or the program being tuned: as it is on the front, before any tuning, and by now.
    tuning: Array
    islands: list[islands.Island] = field(default_factory=list)


@dataclass
class Context:
    """What a proposer works from."""

    front: Front
    dataset: Dataset
    # Gives other rows, weighted in another way.
    sample: Sample
    evaluator: Evaluator
    # About how much to spend, and what is left of the iteration's work.
    work: float
    left: float
    # The share of the run's iterations that is done, and how many islands it has.
    progress: float
    islands: int
    rng: np.random.Generator
    habits: Habits

    def parents(self, count: int) -> Array:
        """Sizes on the front. Shorter ones get their turn once a short program does well."""
        front = self.front
        if front.is_matched():
            return self.rng.choice(front.sizes()[front.sizes() <= front.recommended()][-3:], count)
        is_near = np.clip(1 + front.gaps[front.best()] / FAR_BEHIND, 0, 1)
        variety = is_near * (1 - longness(front.best()))
        thrift = _MOST_THRIFT ** (variety * self.rng.uniform(-0.3, 1, (count, 1)))
        return np.asarray(np.argmax(front.scores - thrift * front.prices, axis=1))


class Proposal(NamedTuple):
    programs: Array
    # What each rung of their race may cost, and programs that are ready to be shown.
    work: float = 0.0
    texts: Sequence[str] = ()
    # What each of their first rungs may cost, in blocks of short episodes, if more than is usual.
    blocks: int = 0
    # The program that they are all slight changes to, if there is one. Tuning it goes on from the
    # best of them, as a new term seldom pays before the other constants have made way for it.
    parent: Array | None = None
    # Whether it has had the rest of the iteration's work.
    is_last: bool = False
    # Whether tuning should go on from where it is, should this program take its parent's place.
    goes_on: bool = False


Proposer = Callable[[Context], Proposal]


def imitate(context: Context) -> Proposal:
    """Fit the labels, going on from earlier imitations and the front, or starting afresh."""
    front, rng, most, work = context.front, context.rng, context.front.most, context.work
    known = np.concatenate([context.habits.imitations, front.genes[front.sizes()]])
    fresh = int(np.clip(work / _POPULATION_WORK, 4, _MOST_POPULATIONS))
    if front.validation.required:
        fresh = int(not len(known) or rng.random() < _AFRESH)
        known, work = known[: 0 if fresh else None], min(work, _ROUND_WORK) * (1 + fresh)
        most = int(np.clip(_likely_size(context) * rng.uniform(0.8, 1.2), min(most, 12), most))
    found = imitations(known, context.dataset, context.evaluator, work, rng, fresh, most)
    earlier = context.habits.imitations
    longer = earlier[context.evaluator.space.grammar.count_tokens(earlier) > most]
    context.habits.imitations = np.concatenate([longer, found])
    return _by_promise(found, context.dataset, context)


def _is_unlike(front: Front) -> bool:
    return front.score.is_capped and front.costs[front.best()] > _UNLIKE * front.score.weight


def _likely_size(context: Context) -> float:
    """It starts small and grows, as short programs are hard to come by from long ones.

    Once a program is near the reference's return and as faithful as asked, it stays about there,
    but for every other try at the usual size: a short one may lack a term that no tuning can give.
    """
    front, best, score = context.front, context.front.best(), context.front.score
    usual = score.usual_size * (0.9 if score.is_capped else 0.7)
    if front.is_matched():
        return 0.85 * front.recommended()
    if best and front.gaps[best] > -NEAR and not _is_unlike(front):
        size = min(context.parents(1)[0], usual * (1 + context.progress / 4))
        return max(best if score.is_capped else size, usual * context.rng.integers(2))
    return max(usual * (1 + context.progress**2), best)


def shrink(context: Context) -> Proposal:
    """Shorter programs that imitate a parent, and so keep what its tuning gained."""
    size, evaluator = context.parents(1)[0], context.evaluator
    parent = context.front.genes[[size]]
    own = context.dataset.labelled(evaluator.outputs(parent, context.dataset, 1024)[0])
    found = imitations(
        parent, own, evaluator, min(context.work / 2, _ROUND_WORK), context.rng, 0, size
    )
    found = found[evaluator.space.grammar.count_tokens(found) < size]
    return _by_promise(found, own, context)


def _by_promise(programs: Array, rows: Dataset, context: Context) -> Proposal:
    """By loss and size alone, at a price of tokens that is in some doubt."""
    losses, _ = context.evaluator.measure(programs, rows.tiles)
    front, sizes = context.front, context.evaluator.space.grammar.count_tokens(programs)
    prices = front.score.price(sizes) * _MOST_THRIFT ** context.rng.uniform(-1.2, 0)
    order = np.argsort(front.score.weight * losses / rows.spread + prices, kind="stable")
    # Imitating again costs less than many episodes, and learns from these few.
    few = _ROUND_WORK / max(front.validation.block_work[WHOLE], 1) / 2
    return Proposal(programs[order[: max(int(few), 2)]])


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
    front, habits, rng = context.front, context.habits, context.rng
    sizes = context.parents(_TUNING_DRAWS)
    # A parent may owe its place to luck, so a lost race does not undo the steps taken from it.
    tuned = [size for size in sizes if np.array_equal(habits.tuning[:1], front.genes[[size]])]
    size = [*tuned, *sizes][0]
    parent, origin, latest = habits.tuning if tuned else front.genes[[size] * 3]
    work = context.work if context.islands else max(context.work, context.left)
    rest = context.dataset, context.evaluator, work, context.progress, rng
    if len(found := tuner.tune(front, size, latest, origin, *rest)):
        habits.tuning = np.array([parent, origin, found[1]])
    block = front.validation.block
    return Proposal(found[:block], goes_on=len(found) > 0 and block == 1)


def graft(context: Context) -> Proposal:
    """One more term, for return to choose."""
    parent = context.front.genes[context.parents(1)[0]]
    found = grafts(parent, context.dataset, context.evaluator, context.rng)
    return Proposal(found, blocks=_GRAFT_RUNG, parent=parent.copy())


def regress(context: Context) -> Proposal:
    """The next of a run of sparse networks, each a few weights from the last and on new rows.

    Equally faithful ones differ widely in return, so it pays to race many. A run starts afresh or
    from a parent, whose own actions are mixed into the labels to keep some of what tuning gained.
    """
    front, evaluator, rng, habits = context.front, context.evaluator, context.rng, context.habits
    space, rows, plays = evaluator.space, context.dataset, front.validation.required
    network, found, parent = Network(space, rows, rng), [], front.genes[context.parents(1)]
    goes_on = len(habits.imitations) and rng.random() > _NEW_RUN
    goes_on = goes_on and network.adopt(habits.imitations[-1], rows)
    has_parent = not goes_on and front.best() and rng.random() < 0.6
    has_parent = has_parent and network.adopt(parent[0], rows)
    is_plain = plays and not (_is_unlike(front) or space.settings.max_tokens)
    room = min(front.most, _NETWORK_TOKENS * space.outputs) if is_plain else front.most
    most = min(network.size() * rng.uniform(0.95, 1.15), room * rng.uniform(0.9, 1))
    for _ in range(_NETWORKS if plays else _NETWORKS_BY_LOSS):
        if has_parent and plays:
            own = evaluator.outputs(parent, rows, len(rows))[0, : len(rows)]
            rows = replace(rows, targets=own + rng.random() * (rows.targets - own))
        network.refit(rows.take(slice(_NETWORK_ROWS)), round(most))
        found.append(space.grammar.encode(network.term()))
        rows, most = context.sample(rng), most if plays else 0.88 * most
    evaluator.work += network.work
    programs = space.stacked(found)
    others = habits.imitations[: len(habits.imitations) - bool(goes_on)][-_MOST_CHILDREN:]
    habits.imitations = np.concatenate([others, programs[-1:] if plays else programs[:1]])
    return Proposal(programs)


def refit(context: Context) -> Proposal:
    """The same shapes, with constants fitted to the labels."""
    programs = context.front.genes[context.front.held()]
    context.evaluator.measure(programs, context.dataset.tiles, fitting_rounds=10)
    return Proposal(programs)


def evolve(context: Context) -> Proposal:
    """A round on every island, each a job for a thread."""
    front, evaluator, rng, habits = context.front, context.evaluator, context.rng, context.habits
    count = context.islands
    datasets = [context.dataset, *(context.sample(rng) for _ in range(min(count, _DATASETS) - 1))]
    rounds = math.ceil(context.left / count / _ISLAND_WORK)
    work = max(_EVOLVING_SHARE * context.left / count / rounds, _ISLAND_WORK / 100)
    known = habits.islands, count, front, habits.imitations, context.dataset
    habits.islands = islands.renewed(*known, evaluator.space, rng)
    donors = np.concatenate([front.genes[front.sizes()], *(i.programs for i in habits.islands)])

    def climb(job: tuple[islands.Island, np.random.Generator]) -> tuple[Evaluator, islands.News]:
        (island, own), fork = job, evaluator.fork()
        rows, given = datasets[own.integers(len(datasets))], work * (not fork.pool.stopped())
        return fork, islands.climb(island, front, rows, donors, fork, given, own)

    jobs = zip(habits.islands, rng.spawn(count), strict=True)
    results = evaluator.pool.map(climb, jobs, evaluator.do_chores)
    for fork, _ in results:
        evaluator.join(fork)
    news = zip(*(each for _, each in results), strict=True)
    programs, scores, habits.imitations = map(np.concatenate, news)
    programs = islands.distinct(programs[np.argsort(-scores, kind="stable")])
    return Proposal(programs, blocks=_ISLAND_RUNG, is_last=rounds == 1)
