"""Tunes constants on return where episodes are dear, by natural-gradient ascent.

A few hundred noisy episodes cannot teach an evolution strategy the shape of the landscape. But the
shape of the *program* is free to measure: probes are drawn so that each changes the actions about
equally much, which takes long strides along valleys and short ones across them.
"""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.arenas import Arena
from synth_engine.search.imitation import Imitation

# Four probes, two of them mirror images of the others, share each seed.
SEEDS_PER_STEP = 8
STEP_SIZE, MOMENTUM = 1.4, 0.4
# What a probe changes: this share of the choices, or the outputs by this much on average.
PROBE_CHANGE = 0.11
_SAMPLES, _REFINEMENTS = 96, 5
# Bounds on a probe's standard deviation, in the logarithm of a constant.
_NARROWEST, _WIDEST = 0.01, 0.5


def ascend(
    genes: Array,
    rounds: int,
    arena: Arena,
    imitation: Imitation,
    inputs: Array,
    rng: np.random.Generator,
    settling: bool = False,
) -> Array:
    """The program after that many gradient steps. `inputs` are states like those it visits.

    Near a peak, full steps only wander with the noise, so `settling` makes them ever shorter.
    """
    places = np.flatnonzero(genes["symbol"] == CONSTANT)
    if not len(places):
        return genes
    axes = _probe_axes(genes, places, imitation, inputs, rng)
    step = np.zeros(len(places))
    for left in range(rounds, 0, -1):
        probes, gains = [], []
        for seeds in arena.draw(rng, SEEDS_PER_STEP):
            probe = rng.standard_normal((2, len(places)))
            probes.append(np.concatenate([probe, -probe]))
            earned = arena.means(_scaled(genes, places, probes[-1] @ axes), seeds[None, :1])
            if arena.pool.stopped():
                return genes
            gains.append(earned - earned.mean())
        design, gain = np.concatenate(probes), np.concatenate(gains)
        # A failure must count for more than a small loss, but not drown out everything else.
        gain = np.sign(gain) * np.abs(gain) ** 0.65
        slope = np.linalg.solve(design.T @ design + 4 * np.eye(len(places)), design.T @ gain)
        step = MOMENTUM * step + STEP_SIZE * slope / (gain.std() + 1e-12)
        genes = _scaled(genes, places, (left / rounds if settling else 1.0) * step[None] @ axes)[0]
    return genes


def _scaled(genes: Array, places: Array, logarithms: Array) -> Array:
    variants = np.repeat(genes[None], len(logarithms), axis=0)
    variants["value"][:, places] *= np.exp(logarithms)
    return variants


def _probe_axes(
    genes: Array, places: Array, imitation: Imitation, inputs: Array, rng: np.random.Generator
) -> Array:
    """A matrix that turns standard normal rows into probes."""
    axes = 0.2 * np.eye(len(places))
    for _ in range(_REFINEMENTS):
        probes = rng.standard_normal((_SAMPLES, len(places))) @ axes
        changes = imitation.changes(genes, _scaled(genes, places, probes), inputs)
        probes *= (PROBE_CHANGE / (changes + 1e-9)).clip(0.3, 3)[:, None]
        variances, directions = np.linalg.eigh(probes.T @ probes / _SAMPLES)
        axes = (directions * np.sqrt(variances.clip(_NARROWEST**2, _WIDEST**2))).T
    return axes
