"""Lets return change a program's shape where episodes are dear.

Tuning soon gets all that a shape can give, and imitation proposes only what the oracle does. A
*graft* makes one constant `c` depend on an input, as `w * x + c`. Grafts differ so little that on
the same episode their returns can be compared, so a race finds a good one in a few episodes each.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT, END, GENE
from synth_engine.search.arenas import Arena
from synth_engine.search.imitation import Imitation
from synth_engine.search.space import Space

GRAFT_TOKENS = 4
# On a typical state, a graft moves its constant by this share.
REACH = 0.45
# Of each round of the race: the grafts that start it, and the episodes that they play.
ROUNDS = ((56, 1), (20, 1), (8, 2), (3, 4))
# A graft that changes fewer choices than this, or the outputs by less, is not worth an episode.
LEAST_CHANGE = 0.02
# A wide task has thousands, and a race takes only a few dozen.
MOST_GRAFTS = 256


def grafts(genes: Array, space: Space, inputs: Array, rng: np.random.Generator) -> Array:
    """The grafts that the DSL and the limit on size allow. `inputs` are typical states."""
    add, multiply = map(space.grammar.symbol_of, ("add", "mul"))
    has_room = space.grammar.count_tokens(genes) + GRAFT_TOKENS <= space.max_tokens
    if END in (add, multiply) or not has_room:
        return space.stacked([])
    sizes = np.sqrt(np.mean(np.square(inputs), axis=0))
    places = np.flatnonzero((genes["symbol"] == CONSTANT) & (genes["value"] != 0))
    choices = list(product(places, np.flatnonzero(sizes), (1, -1)))
    if len(choices) > MOST_GRAFTS:
        choices = [choices[at] for at in rng.choice(len(choices), MOST_GRAFTS, replace=False)]
    found = []
    for place, column, sign in choices:
        weight = sign * REACH * genes["value"][place] / sizes[column]
        term = [(add, 0), (multiply, 0), (CONSTANT, weight), (CONSTANT + 1 + column, 0)]
        found.append(np.insert(genes, place, np.array(term, GENE)))
    return space.stacked(found)


def best_graft(
    genes: Array,
    least_gain: float,
    arena: Arena,
    imitation: Imitation,
    inputs: Array,
    rng: np.random.Generator,
) -> Array | None:
    """The race's winner, if it usually earns `least_gain` more than `genes`."""
    racing = grafts(genes, imitation.space, inputs, rng)
    racing = rng.permutation(racing[imitation.changes(genes, racing, inputs) > LEAST_CHANGE])
    if not len(racing):
        return None
    # The parent is row 0, and runs in every round.
    racing = np.concatenate([genes[None], racing])
    leads = np.empty((len(racing), 0))
    for count, episodes in ROUNDS:
        racing, leads = racing[: 1 + count], leads[: 1 + count]
        earned = arena.race(racing, arena.draw(rng, episodes)[:, :1])[:, :, 0]
        if arena.pool.stopped():
            return None
        leads = np.column_stack([leads, earned - np.median(earned, axis=0)])
        # Any program has bad episodes, so one of them must not end a graft's race.
        usual, gains = np.quantile([leads, leads - leads[0]], 0.5, axis=2, method="higher")
        hopeful = np.flatnonzero(gains > least_gain / 2)
        if not len(hopeful):
            return None
        order = [0, *hopeful[np.argsort(-usual[hopeful], kind="stable")]]
        racing, leads = racing[order], leads[order]
    return np.asarray(racing[1]) if np.median(leads[1] - leads[0]) > least_gain else None
