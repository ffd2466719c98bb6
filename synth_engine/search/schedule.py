"""Which proposers a search has, and the share of its work that each gets."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.search import proposers as ways
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.proposers import Proposer
from synth_engine.search.score import longness
from synth_engine.search.space import ProgramSpace
from synth_engine.search.validation import WHOLE, Validation

# An island needs work for this many blocks of whole episodes in an iteration.
MOST_ISLANDS, _ISLAND_BLOCKS = 16, 130
# Islands get so many times the work. So much more goes to a run that is late and behind.
_ON_ISLANDS, _CATCHING_UP = 1.5, 2
# The fewest inputs times outputs that networks are tried on.
_FEWEST_WEIGHTS = 24
# A run explores for about this share of its iterations, and then refines what it has.
# Long programs take longest to tune, so they explore this much less.
_EXPLORING, _HASTE = 0.3, 0.5
# Tuning and grafts get so many times their shares: where only return counts, and once it is kept.
_RETURN_ALONE, _RETURN_KEPT = 2.0, 0.25
# For a short program and for a long one: while exploring, and after.
_SHARES: dict[Proposer, tuple[tuple[float, float], tuple[float, float]]] = {
    ways.imitate: ((1.0, 0.25), (0.05, 0.01)),
    ways.regress: ((0.2, 0.05), (1.0, 0.02)),
    ways.edit: ((0.1, 0.1), (0.0, 0.0)),
    ways.shrink: ((0.25, 0.15), (0.0, 0.02)),
    ways.tune: ((0.0, 1.0), (0.0, 1.0)),
    ways.graft: ((0.0, 0.4), (0.0, 0.0)),
    ways.refit: ((1.0, 1.0), (1.0, 1.0)),
    ways.evolve: ((6.0, 6.0), (1.0, 1.0)),
}


def count_islands(evaluator: Evaluator, validation: Validation, work: float) -> int:
    """None unless kernels can play the episodes, and cheaply."""
    settings, rollout = evaluator.space.settings, evaluator.rollout
    if settings.constants_only or settings.search == "exact":
        return 0
    if not (validation.required and rollout and rollout.courses(validation.blocks[:1])):
        return 0
    return min(int(work / _ISLAND_BLOCKS / validation.block_work[WHOLE]), MOST_ISLANDS)


def effort(front: Front, islands: int, progress: float) -> float:
    """What to multiply an iteration's work by."""
    # Episodes in Gymnasium are dear, so there only a large shortfall is worth more of them.
    is_behind = not front.keeps_return(2)[front.recommended()] if islands else front.is_far_behind()
    return (_ON_ISLANDS if islands else 1) * (_CATCHING_UP if is_behind and progress >= 0.25 else 1)


def _weights(space: ProgramSpace) -> int:
    return len(space.signature.inputs) * space.outputs


def proposers_for(space: ProgramSpace, plays: bool, islands: int) -> list[Proposer]:
    """The first needs nothing on the front, unless it only changes constants."""
    if space.settings.constants_only:
        return [ways.tune if plays else ways.refit]
    is_free, weights = space.dsl.free_constants, _weights(space)
    has_sums = is_free and {"add", "sub", "mul", "tanh"} <= set(space.dsl.primitives)
    is_wide = has_sums and space.grammar.root_type == "Float" and weights >= _FEWEST_WEIGHTS
    fitting = [ways.imitate, *[ways.regress] * is_wide]
    if islands:
        # Islands imitate too, but not one output at a time.
        return (
            [*fitting, ways.evolve, *[ways.tune] * is_wide] if space.outputs > 1 else [ways.evolve]
        )
    return [*fitting, *[ways.edit, ways.shrink, *[ways.tune, ways.graft] * is_free] * plays]


def shares(proposers: list[Proposer], front: Front, space: ProgramSpace, progress: float) -> Array:
    best = front.best()
    is_long = longness(max(best, 2 * _weights(space) * (ways.regress in proposers)))
    is_late = np.clip(0.5 + 6 * (progress / (1 - _HASTE * is_long) - _EXPLORING), 0, 1) * bool(
        front.validation.required
    )
    if front.is_far_behind():
        # A short program that is far behind needs more imitation before it is worth refining.
        is_late *= max(is_long, progress)
    found = np.array([_SHARES[each] for each in proposers]) @ [1 - is_late, is_late]
    found = found @ [1 - is_long, is_long] + 1e-6
    is_for_return = np.array([each in (ways.tune, ways.graft) for each in proposers])
    if not front.score.is_capped:
        found[is_for_return] *= _RETURN_ALONE
    elif front.keeps_return(-1)[best] and not front.is_matched():
        found[is_for_return] *= _RETURN_KEPT
    return np.asarray(found / found.sum())
