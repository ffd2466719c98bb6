"""Tunes constants on return where episodes are cheap, by an evolution strategy."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.arenas import Arena

POPULATION = 16


def tune_on_return(
    programs: Array,
    arena: Arena,
    rng: np.random.Generator,
    spread: float,
    generations: int,
    heats: int = 1,
) -> Array:
    """Tune all the programs at once, first trying changes of `spread` times each constant.

    Each generation plays fresh episodes, moves to a weighted mean of its better half, and
    stretches its covariance along their steps, as CMA-ES's rank-μ update does.
    """
    is_constant = programs["symbol"] == CONSTANT
    counts = is_constant.sum(axis=1)
    if not counts.any():
        return programs
    places = np.argsort(~is_constant, axis=1, kind="stable")[:, : counts.max()]
    real = np.take_along_axis(is_constant, places, axis=1)
    mean = np.take_along_axis(programs["value"], places, axis=1).astype(np.float64)
    scale = np.where(mean == 0, 0.1, np.abs(mean)) * spread * real
    identity = np.eye(places.shape[1])
    covariance = np.tile(identity, (len(programs), 1, 1))
    weights = np.log(POPULATION / 2 + 0.5) - np.log(np.arange(1, POPULATION // 2 + 1))
    weights /= weights.sum()
    rate = np.minimum(0.5, 1 / (weights**2).sum() / (2 + 3 * counts))[:, None, None]
    trials = np.repeat(programs[:, None], POPULATION, axis=1)
    rows = np.arange(len(programs))[:, None]
    for _ in range(generations):
        if arena.pool.stopped():
            break
        noise = rng.standard_normal((len(programs), POPULATION // 2, places.shape[1]))
        steps = np.concatenate([noise, -noise], axis=1) @ np.linalg.cholesky(covariance).mT
        values = mean[:, None] + steps * scale[:, None]
        trials["value"][rows, :, places] = values.mT
        scores = arena.means(trials.reshape(-1, programs.shape[1]), arena.draw(rng, heats))
        order = np.argsort(-scores.reshape(len(programs), -1), axis=1, kind="stable")
        best = steps[rows, order[:, : len(weights)]]
        mean += weights @ best * scale
        stretch = best.mT @ (best * weights[:, None])
        covariance = (1 - rate) * covariance + rate * stretch + 1e-9 * identity
    tuned = programs.copy()
    np.put_along_axis(tuned["value"], places, mean, axis=1)
    return tuned
