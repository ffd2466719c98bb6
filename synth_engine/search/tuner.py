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
from synth_engine.search.front import ROUNDING, Front
from synth_engine.search.validation import fresh_blocks

# A probe alters the outputs by this share of their spread, or this share of the choices: at a run's
# start and at its end. Wide probes smooth over chance failures, and narrow ones find the top.
_FIRST_CHANGE, _LAST_CHANGE = 0.18, 0.04
# It is at least this, times the root of the share of the lead that the program lacks.
_SMOOTHING = 0.1
# Each step has this many mirrored pairs of probes, in groups that share their scenarios.
_PAIRS, _GROUPS, _FEWEST_STEPS, _MOST_STEPS = 8, 4, 5, 24
# Where episodes are dear there are few steps to get anywhere, so each is this many times as long.
_STRIDE = 1.4
# A gait's steps are mostly noise, so they shorten over a run, or it would never settle.
_FIRST_STRIDE, _LAST_STRIDE = 1.7, 0.5
# Such steps drift in every direction that return ignores, so under `match` each also goes this
# share of the way back to the origin, and the first probes are narrower.
_PULL, _PULLED_CHANGE = 0.01, 0.13
# A probe moves no constant by much more than this share, however little that changes.
_WIDEST, _DAMPING = 0.5, 0.01
# Gains count to this power, so that a failure outweighs a small loss but does not drown it out.
_TEMPER = 0.65
_ROWS = 512


def tune(
    front: Front,
    size: int,
    genes: Array,
    origin: Array,
    rows: Dataset,
    evaluator: Evaluator,
    work: float,
    progress: float,
    rng: np.random.Generator,
) -> Array:
    """From genes that earn about what that member of the front does, for about that much work.

    `origin` has the same shape, as it was before any tuning. Gives the mean of the last steps,
    then where those led, the latest first.
    """
    validation, score, is_dear = front.validation, front.score, front.validation.block == 1
    constants, end = _Constants(genes, rows, evaluator), evaluator.work + work
    if not len(constants.places):
        return genes[None][:0]
    # Where each probe plays many scenarios, a step is no luck and any stride is worth a try.
    progress = progress**1.5 if is_dear else rng.uniform(-0.3, 1.7)
    pull, back = _PULL * (score.is_capped and is_dear), constants.step_to(origin)
    first = _PULLED_CHANGE if pull else _FIRST_CHANGE
    change = first * (_LAST_CHANGE / first) ** progress
    change = max(change, _SMOOTHING * np.clip(-front.gaps[size], 0, 1) ** 0.5)
    axes, (length, stretch) = constants.probe_axes(change, rng), front.telling(size)
    path = [0 * back]
    # The best constants differ between scenarios, but a gait meets much the same in all.
    groups, stride = (_GROUPS, _STRIDE) if is_dear else (1, 1.0)
    if validation.is_paced:
        groups, stride = 1, _FIRST_STRIDE * (_LAST_STRIDE / _FIRST_STRIDE) ** progress
    while len(path) <= _FEWEST_STEPS or (evaluator.work < end and len(path) <= _MOST_STEPS):
        half = rng.standard_normal((groups, _PAIRS // groups, len(axes))) @ axes
        steps = np.concatenate([half, -half], axis=1).reshape(-1, len(axes))
        probes = constants.moved(path[0] + steps)
        grouped, scenarios = probes.reshape(groups, -1, len(genes)), fresh_blocks(rng, groups, 1)
        earned = evaluator.play(grouped, scenarios, validation.segments[length])[:, :, -1].mean(2)
        if evaluator.pool.stopped():
            return genes[None][:0]
        ahead = stretch * (earned - np.median(earned, axis=1, keepdims=True)) / validation.lead
        gains = score.worth(front.gaps[size] + ahead, front.errors[size])
        gains = gains - score.costs(probes, evaluator).reshape(gains.shape)
        step = stride * _slope(gains) @ steps
        path.insert(0, path[0] + step + pull * (back - path[0]))
    # Probes visit much the same states, which must not swamp those of other programs.
    del evaluator.visited[:-2]
    # Steps wander about the best place, so the mean of the last few may beat them all.
    return constants.moved(np.array([np.mean(path[: 1 + len(path) // 2], axis=0), *path[:3]]))


def _slope(gains: Array) -> Array:
    """Each probe's weight in a step, from (groups, probes). Luck alone makes a short one."""
    leads = (gains - gains.mean(axis=1, keepdims=True)).ravel()
    leads = np.sign(leads) * np.abs(leads) ** _TEMPER * (np.abs(leads) > ROUNDING)
    return np.asarray(leads / len(leads) / (leads.std() or 1))


class _Constants:
    """A step moves each by a share of its size."""

    def __init__(self, genes: Array, rows: Dataset, evaluator: Evaluator) -> None:
        self.genes, self.rows, self.evaluator = genes, rows, evaluator
        # Between choices, a threshold that changes its sign often swallows a whole branch.
        self.keep_signs = rows.output.is_choice
        is_free = (genes["value"] != 0) | (not self.keep_signs)
        self.places = np.flatnonzero((genes["symbol"] == CONSTANT) & is_free)
        self.values = genes["value"][self.places].astype(np.float64)
        self.sizes = np.where(self.values == 0, 0.1, self.values)

    def moved(self, steps: Array) -> Array:
        variants = np.repeat(self.genes[None], len(steps), axis=0)
        shares = np.expm1(steps.clip(-9, 9)) if self.keep_signs else steps
        variants["value"][:, self.places] = self.values + shares * self.sizes
        return variants

    def step_to(self, other: Array) -> Array:
        shares = (other["value"][self.places] - self.values) / self.sizes
        return np.asarray(np.log1p(shares.clip(-0.99, None)) if self.keep_signs else shares)

    def probe_axes(self, change: float, rng: np.random.Generator) -> Array:
        """A matrix that turns standard normal rows into probes."""
        rows, count = self.rows, len(self.places)
        is_choice = rows.output.is_choice or rows.units.whole
        spread = 1.0 if is_choice else rows.targets.std(axis=0) + 1e-3 * rows.spread**0.5
        # A share of choices grows with the step, and a squared error with its square.
        power, nudge = (1.0, 0.15) if is_choice else (0.5, 0.03)

        def differences(steps: Array) -> Array:
            """Half of what each step and its mirror image change, between them."""
            outputs = self.evaluator.outputs(self.moved(np.vstack([steps, -steps])), rows, _ROWS)
            gaps = outputs[: len(steps)] - outputs[len(steps) :]
            gaps = np.nan_to_num(np.sign(gaps) / 2**0.5 if is_choice else gaps / spread / 2)
            return np.asarray(gaps.clip(-9, 9).reshape(len(steps), -1), np.float64)

        effects, each = differences(nudge * np.eye(count)), change / count**0.5
        own = np.maximum(np.mean(effects**2, axis=1) ** power / nudge, each / _WIDEST)
        effects /= (own[:, None] * nudge) ** (0.5 / power)
        # A constant that changes little lies along every valley, and would be flung far.
        tethers = np.diag((each / _WIDEST / own) ** (1 / power))
        sensitivities, directions = np.linalg.eigh(effects @ effects.T / effects.shape[1] + tethers)
        axes = (directions / (sensitivities + _DAMPING ** (0.5 / power)) ** power).T / own * each
        found = np.mean(differences(rng.standard_normal((8, count)) @ axes) ** 2) ** power
        return np.asarray(axes * np.clip(change / (found + 1e-9), 0.1, 1.3 if is_choice else 1.0))
