"""The tuner: an evolution strategy on the score, over a program's constants.

A few noisy episodes cannot teach an evolution strategy the shape of the landscape. But the shape of
the *program* is free to measure: probes are drawn so that each changes the actions about equally
much, which takes long strides along valleys and short ones across them.
"""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.validation import fresh_blocks

# A probe alters the outputs by this share of their spread, or twice this share of the choices.
FIRST_CHANGE, _LEAST_CHANGE = 0.06, 0.01
# Each step has this many mirrored pairs of probes.
_PAIRS, _FEWEST_STEPS, _MOST_STEPS = 8, 4, 12
# `change` settles where the mean probe trails the program by so many standard deviations, up to a
# limit. Both are lower where a probe plays one episode, since then a step is partly luck.
_ON_ONE, _ON_MANY = (0.4, 0.15), (0.8, 0.4)
# It is at least this, times the root of the share of the lead that the program lacks.
_SMOOTHING = 0.15
# The widest standard deviation of a probe, as a share of its constant.
_WIDEST = 0.5
_ROWS, _NUDGE = 512, 0.15


def tune(
    front: Front,
    size: int,
    genes: Array,
    rows: Dataset,
    evaluator: Evaluator,
    work: float,
    change: float,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """The genes, which earn about what that member of the front does, after their last steps.

    The likeliest come first. Also gives the next `change`.
    """
    validation, score = front.validation, front.score
    places = np.flatnonzero(genes["symbol"] == CONSTANT)
    if not len(places):
        return genes[None][:0], change
    length, stretch = front.telling(size)
    # Far from the reference, wide probes smooth over the chance failures that narrow ones meet.
    least = max(_SMOOTHING * np.clip(-front.gaps[size], 0, 1) ** 0.5, _LEAST_CHANGE)
    change = max(change, least)
    axes = _probe_axes(genes, places, rows, evaluator, change, rng) / change
    affordable = work / validation.block_work[length] / 2 / _PAIRS
    steps = min(max(affordable, _FEWEST_STEPS + len(places) / 12), _MOST_STEPS)
    # A group of probes shares its scenarios with the program itself.
    groups, path = 1 + (validation.block == 1), [genes]
    wanted, most = _ON_ONE if validation.block == 1 else _ON_MANY
    weights = np.log(_PAIRS + 0.5) - np.log(np.arange(1, _PAIRS + 1))
    for _ in range(int(steps)):
        half = rng.standard_normal((groups, _PAIRS // groups, len(places)))
        design = np.concatenate([0 * half[:, :1], half, -half], axis=1)
        probes = _moved(path[0], places, change * design.reshape(-1, len(places)) @ axes)
        grouped, scenarios = probes.reshape(groups, -1, len(genes)), fresh_blocks(rng, groups, 1)
        earned = evaluator.play(grouped, scenarios, validation.segments[length])[:, :, -1].mean(2)
        if evaluator.pool.stopped():
            break
        ahead = stretch * (earned - np.median(earned, axis=1, keepdims=True)) / validation.lead
        gains = score.worth(front.gaps[size] + ahead, front.errors[size])
        gains = gains - score.costs(probes, evaluator).reshape(gains.shape)
        gains -= gains[:, 1:].mean(axis=1, keepdims=True)
        best = np.argsort(-gains[:, 1:].ravel(), kind="stable")[:_PAIRS]
        step = weights @ design[:, 1:].reshape(-1, len(places))[best] / weights.sum()
        path.insert(0, _moved(path[0], places, change * step[None] @ axes)[0])
        trailing = gains[:, 0].mean() / (gains[:, 1:].std() + 1e-12)
        change *= np.exp(0.25 * np.clip(wanted - trailing, -1.5, 0.5))
        change = float(np.clip(change, least, most))
    # Steps wander about the best place, so the mean of the last few may beat them all.
    found = np.array([path[0], *path[:-1]])
    found["value"][0] = found["value"][1 : 2 + len(path) // 3].mean(axis=0) if path[1:] else 0
    return found[: min(len(path) - 1, 2 * validation.block, 4)], change


def _moved(genes: Array, places: Array, steps: Array) -> Array:
    variants = np.repeat(genes[None], len(steps), axis=0)
    variants["value"][:, places] += steps
    return variants


def _probe_axes(
    genes: Array,
    places: Array,
    rows: Dataset,
    evaluator: Evaluator,
    change: float,
    rng: np.random.Generator,
) -> Array:
    """A matrix that turns standard normal rows into probes."""
    values = genes["value"][places].astype(np.float64)
    sizes = np.where(values == 0, 0.1, np.abs(values))
    is_choice = rows.output.is_choice or rows.units.whole
    change *= 1 + is_choice
    spread = 1.0 if is_choice else rows.targets.std(axis=0) + 1e-3 * rows.spread**0.5

    def differences(steps: Array) -> Array:
        """What each step and its mirror image change, between them."""
        outputs = evaluator.outputs(_moved(genes, places, np.vstack([steps, -steps])), rows, _ROWS)
        gaps = outputs[: len(steps)] - outputs[len(steps) :]
        gaps = np.nan_to_num(np.sign(gaps) if is_choice else gaps / spread)
        return np.asarray(gaps.clip(-9, 9).reshape(len(steps), -1))

    effects = differences(_NUDGE * np.diag(sizes)).astype(np.float64)
    sensitivities, directions = np.linalg.eigh(effects @ effects.T / effects.shape[1])
    # A share of choices grows with the step, and a squared error with its square.
    reach = (sensitivities.clip(1e-9) / 4) ** (-1.0 if is_choice else -0.5) * _NUDGE
    scale, widest = change / len(places) ** 0.5, min(_WIDEST, 3 * change)
    for _ in range(2):
        axes = (directions * np.minimum(scale * reach, widest)).T * sizes
        squares = np.mean(differences(rng.standard_normal((8, len(places))) @ axes) ** 2)
        scale *= np.clip(change / (1e-9 + (squares if is_choice else squares**0.5) / 2), 0.1, 10)
    return np.asarray((directions * np.minimum(scale * reach, widest)).T * sizes)
