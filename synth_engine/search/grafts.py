"""A graft makes one constant `c` of a program depend on an input, as `w * x + c`.

Tuning soon gets all that a shape can give, and imitation proposes only what the oracle does. Grafts
differ so little from their parent that a few paired episodes tell them apart.
"""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT, END, GENE
from synth_engine.machine.grammar import trim
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator

# On a typical state, a graft moves its constant by this share.
_REACH = 0.7
# One that changes less than this share of the choices or the spread is not worth an episode.
_LEAST_CHANGE = 0.02
_GENES, _MOST, _ROWS = 4, 256, 512


def grafts(genes: Array, rows: Dataset, evaluator: Evaluator, rng: np.random.Generator) -> Array:
    """Those that the DSL allows and that change the program's actions, in a random order."""
    space, typical = evaluator.space, np.sqrt(np.mean(rows.inputs**2, axis=0))
    add, multiply = space.productions.add, space.productions.multiply
    places = np.flatnonzero((genes["symbol"] == CONSTANT) & (genes["value"] != 0))
    inputs = np.array([column for column in space.offered_inputs if typical[column]], int)
    if END in (add, multiply) or len(trim(genes)) + _GENES >= space.width:
        return genes[None][:0]
    shape = len(places), len(inputs), 2
    place, column, sign = np.unravel_index(rng.permutation(np.prod(shape))[:_MOST], shape)
    place, column, steps = places[place, None], inputs[column], np.arange(len(genes))
    found = genes.take(np.where(steps < place, steps, steps - _GENES), mode="clip")
    term = np.zeros((len(found), _GENES), GENE)
    term["symbol"][:, :3], term["symbol"][:, 3] = (add, multiply, CONSTANT), CONSTANT + 1 + column
    term["value"][:, 2] = (2 * sign - 1) * _REACH * genes["value"][place[:, 0]] / typical[column]
    np.put_along_axis(found, place + np.arange(_GENES), term, axis=1)
    outputs = evaluator.outputs(np.concatenate([genes[None], found]), rows, _ROWS)
    gaps = np.abs(outputs[1:] - outputs[0])
    changes = gaps > 0 if rows.output.is_choice else gaps / rows.spread**0.5
    return found[changes.mean(axis=(1, 2)) > _LEAST_CHANGE]
