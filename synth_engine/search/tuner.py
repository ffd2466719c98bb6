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

# A probe alters the outputs by this share of their spread, or twice this share of the choices: at a
# run's start and at its end. Wide probes smooth over chance failures, and narrow ones find the top.
_FIRST_CHANGE, _LAST_CHANGE = 0.18, 0.04
# It is at least this, times the root of the share of the lead that the program lacks.
_SMOOTHING = 0.15
# Each step has this many mirrored pairs of probes, in groups that share their scenarios.
_PAIRS, _GROUPS, _FEWEST_STEPS, _MOST_STEPS = 8, 4, 5, 24
# Where episodes are dear there are few steps to get anywhere, so each is this many times as long.
_STRIDE = 1.4
# A probe moves no constant by much more than this share, however little that changes.
_WIDEST, _DAMPING = 0.5, 0.01
_ROWS = 512
# Noisy steps drift in every direction that return ignores, so each call first goes this share of
# the way back to the constants that fit the labels.
_PULL = 0.05


def tune(
    front: Front,
    size: int,
    genes: Array,
    rows: Dataset,
    evaluator: Evaluator,
    work: float,
    progress: float,
    rng: np.random.Generator,
) -> Array:
    """The genes, which earn about what that member of the front does, after their last steps.

    The first is the mean of those steps, and the second is where to go on from.
    """
    validation, score = front.validation, front.score
    places = np.flatnonzero(genes["symbol"] == CONSTANT)
    if not len(places):
        return genes[None][:0]
    length, stretch = front.telling(size)
    if score.is_capped and validation.block == 1:
        fitted = genes[None].copy()
        evaluator.measure(fitted, rows.tiles, fitting_rounds=1 + len(places) // 12)
        genes = _moved(genes, places, _PULL * (fitted["value"] - genes["value"])[:, places])[0]
    # Where each probe plays many scenarios, a step is no luck and any stride is worth a try.
    progress = progress if validation.block == 1 else rng.uniform(-0.3, 1.7)
    change = _FIRST_CHANGE * (_LAST_CHANGE / _FIRST_CHANGE) ** progress
    change = max(change, _SMOOTHING * np.clip(-front.gaps[size], 0, 1) ** 0.5)
    axes, path = _probe_axes(genes, places, rows, evaluator, change, rng), [genes]
    end = evaluator.work + work
    weights = np.log(_PAIRS + 0.5) - np.log(np.arange(1, _PAIRS + 1))
    # The best constants differ between scenarios, so a step needs several.
    groups, stride = (_GROUPS, _STRIDE) if validation.block == 1 else (1, 1.0)
    while len(path) <= _FEWEST_STEPS or (evaluator.work < end and len(path) <= _MOST_STEPS):
        half = rng.standard_normal((groups, _PAIRS // groups, len(places))) @ axes
        steps = np.concatenate([half, -half], axis=1).reshape(-1, len(places))
        probes = _moved(path[0], places, steps)
        grouped, scenarios = probes.reshape(groups, -1, len(genes)), fresh_blocks(rng, groups, 1)
        earned = evaluator.play(grouped, scenarios, validation.segments[length])[:, :, -1].mean(2)
        if evaluator.pool.stopped():
            break
        ahead = stretch * (earned - np.median(earned, axis=1, keepdims=True)) / validation.lead
        gains = score.worth(front.gaps[size] + ahead, front.errors[size])
        gains = gains - score.costs(probes, evaluator).reshape(gains.shape)
        best = np.argsort((gains.mean(axis=1, keepdims=True) - gains).ravel(), kind="stable")
        step = stride * weights @ steps[best[:_PAIRS]] / weights.sum()
        path.insert(0, _moved(path[0], places, step[None])[0])
    # Probes visit much the same states, which must not swamp those of other programs.
    del evaluator.visited[:-2]
    # Steps wander about the best place, so the mean of the last few may beat them all.
    found = np.array([path[0], *path[:-1]])
    found["value"][0] = found["value"][1 : 2 + len(path) // 2].mean(axis=0) if path[1:] else 0
    return found[: 4 * (len(path) > 1)]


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
    spread = 1.0 if is_choice else rows.targets.std(axis=0) + 1e-3 * rows.spread**0.5
    # A share of choices grows with the step, and a squared error with its square.
    power, nudge, change = (1.0, 0.15, 2 * change) if is_choice else (0.5, 0.03, change)

    def differences(steps: Array) -> Array:
        """Half of what each step and its mirror image change, between them."""
        outputs = evaluator.outputs(_moved(genes, places, np.vstack([steps, -steps])), rows, _ROWS)
        gaps = outputs[: len(steps)] - outputs[len(steps) :]
        gaps = np.nan_to_num(np.sign(gaps) / 2**0.5 if is_choice else gaps / spread / 2)
        return np.asarray(gaps.clip(-9, 9).reshape(len(steps), -1), np.float64)

    effects, each = differences(nudge * np.diag(sizes)), change / len(places) ** 0.5
    own = np.maximum(np.mean(effects**2, axis=1) ** power / nudge, each / _WIDEST)
    effects /= (own[:, None] * nudge) ** (0.5 / power)
    sensitivities, directions = np.linalg.eigh(effects @ effects.T / effects.shape[1])
    axes = (
        (directions / (sensitivities + _DAMPING ** (0.5 / power)) ** power).T * sizes / own * each
    )
    found = np.mean(differences(rng.standard_normal((8, len(places))) @ axes) ** 2) ** power
    return np.asarray(axes * np.clip(change / (found + 1e-9), 0.1, 1.3))
