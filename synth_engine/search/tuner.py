"""The tuner: natural-gradient ascent on the score, over a program's constants.

A few noisy episodes cannot teach an evolution strategy the shape of the landscape. But the shape of
the *program* is free to measure: probes are drawn so that each changes the actions about equally
much, which takes long strides along valleys and short ones across them.
"""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.validation import SHORT, fresh_blocks

STEPS = 4
STEP_SIZE, MOMENTUM = 1.4, 0.4
# Probes come in mirrored pairs, and a group of them shares its scenarios.
_SMALLEST_GROUP, _LARGEST_GROUP = 4, 32
# A step's episodes are spread over at least this many scenarios, as far as they reach.
_SCENARIOS = 8
# The widest standard deviation of a probe, as a share of its constant.
_WIDEST = 0.5
_ROWS, _NUDGE = 512, 0.15


def tune(
    genes: Array,
    gap: float,
    front: Front,
    evaluator: Evaluator,
    blocks: int,
    change: float,
    rng: np.random.Generator,
) -> Array:
    """The program after each step, the last first. All steps together play that many blocks.

    `gap` is how far the program is ahead of the reference. A probe alters the share `change` of
    the choices, or the outputs by that share of their spread.
    """
    validation, score = front.validation, front.score
    places = np.flatnonzero(genes["symbol"] == CONSTANT)
    if not len(places):
        return genes[None][:0]
    axes = _probe_axes(genes, places, front, evaluator, change, rng)
    count = max(blocks // STEPS, _SMALLEST_GROUP)
    group = int(np.clip(count * validation.block // _SCENARIOS, _SMALLEST_GROUP, _LARGEST_GROUP))
    groups = max(count // group, 1)
    step, path = np.zeros(len(places)), [genes]
    for _ in range(STEPS):
        half = rng.standard_normal((groups, group // 2, len(places)))
        design = np.concatenate([half, -half], axis=1).reshape(-1, len(places))
        probes = _moved(path[0], places, design @ axes)
        grouped, scenarios = probes.reshape(groups, group, -1), fresh_blocks(rng, groups, 1)
        earned = evaluator.play(grouped, scenarios, validation.segments[SHORT])[:, :, -1]
        if evaluator.pool.stopped():
            break
        earned = earned.mean(axis=2) / validation.lead
        gains = score.worth(gap + earned - np.median(earned, axis=1, keepdims=True))
        gains = gains - score.costs(probes, evaluator).reshape(gains.shape)
        gains = (gains - gains.mean(axis=1, keepdims=True)).ravel()
        # A failure must count for more than a small loss, but not drown out everything else.
        gains = np.sign(gains) * np.abs(gains) ** 0.65
        slope = np.linalg.solve(design.T @ design + 4 * np.eye(len(places)), design.T @ gains)
        step = MOMENTUM * step + STEP_SIZE * slope / (gains.std() + 1e-9)
        path.insert(0, _moved(path[0], places, step[None] @ axes)[0])
    return np.array(path)[:-1]


def _moved(genes: Array, places: Array, steps: Array) -> Array:
    variants = np.repeat(genes[None], len(steps), axis=0)
    variants["value"][:, places] += steps
    return variants


def _probe_axes(
    genes: Array,
    places: Array,
    front: Front,
    evaluator: Evaluator,
    change: float,
    rng: np.random.Generator,
) -> Array:
    """A matrix that turns standard normal rows into probes."""
    rows, values = front.score.rows, genes["value"][places].astype(np.float64)
    sizes = np.where(values == 0, 0.1, np.abs(values))
    is_choice = rows.output.is_choice or rows.units.whole
    spread = 1.0 if is_choice else rows.targets.std(axis=0) + 1e-3 * rows.spread**0.5

    def differences(steps: Array) -> Array:
        """What each step and its mirror image change, between them."""
        outputs = evaluator.outputs(_moved(genes, places, np.vstack([steps, -steps])), rows, _ROWS)
        gaps = (outputs[: len(steps)] - outputs[len(steps) :]).reshape(
            len(steps), -1, outputs.shape[2]
        )
        return (
            np.nan_to_num(np.sign(gaps) if is_choice else gaps / spread)
            .clip(-9, 9)
            .reshape(len(steps), -1)
        )

    effects = differences(_NUDGE * np.diag(sizes)).astype(np.float64)
    sensitivities, directions = np.linalg.eigh(effects @ effects.T / effects.shape[1])
    # A share of choices grows with the step, and a squared error with its square.
    reach = (sensitivities.clip(1e-9) / 4) ** (-1.0 if is_choice else -0.5) * _NUDGE
    scale = change / len(places) ** 0.5
    for _ in range(2):
        axes = (directions * np.minimum(scale * reach, _WIDEST)).T * sizes
        squares = np.mean(differences(rng.standard_normal((8, len(places))) @ axes) ** 2)
        scale *= np.clip(change / (1e-9 + (squares if is_choice else squares**0.5) / 2), 0.1, 10)
    return np.asarray((directions * np.minimum(scale * reach, _WIDEST)).T * sizes)
