"""Moves an oracle's labels to the nearest actions that meet the `everywhere` requirements."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.judging import on_observations
from synth_engine.checking.requirements import Requirement
from synth_engine.envs import spaces
from synth_engine.envs.task import Task

_LEVELS, _RANDOM_TRIES, _HALVINGS = 33, 64, 16
# A label is moved this share of its range past the boundary, so that a good fit stays inside.
CLEARANCE = 0.005


def nearest_allowed(
    task: Task, requirements: Sequence[Requirement], observations: Array, actions: Array
) -> Array:
    """The actions, in the environment's units and the shape given, each moved as little as can be.

    Other forms of requirement are ignored. Where no action is found to do, the label stays.
    """
    wanted = [each for each in requirements if each.form == "everywhere" and each.reads_actions]

    def allowed(rows: Array, tried: Array) -> Array:
        margins = [on_observations(task, each, rows, tried) for each in wanted]
        return np.asarray(np.all(np.greater(margins, 0), axis=0))

    result = np.array(actions)
    if not (wanted and len(observations)):
        return result
    labels = result.reshape(len(observations), -1)
    at_fault = np.flatnonzero(~allowed(observations, labels))
    if not len(at_fault):
        return result
    rows, given = observations[at_fault], labels[at_fault].astype(np.float64)
    low, high = spaces.bounds(task.action_space)
    reach = 4 * np.abs(labels).max(axis=0) + 1
    low, high = np.where(np.isfinite(low), low, -reach), np.where(np.isfinite(high), high, reach)
    whole, scale = task.action_type.kind != "f", np.where(high > low, high - low, 1.0)
    best, distances = given.copy(), np.full(len(given), np.inf)
    for tried in _candidates(given, low, high, whole):
        distance = np.square((tried - given) / scale).sum(axis=1)
        nearer = np.flatnonzero(distance < distances)
        if len(nearer):
            nearer = nearer[allowed(rows[nearer], tried[nearer])]
            best[nearer], distances[nearer] = tried[nearer], distance[nearer]
    if not whole and (found := np.isfinite(distances)).any():
        best[found] = _drawn_back(
            lambda tried: allowed(rows[found], tried), best[found], given[found], low, high
        )
    labels[at_fault] = best
    return labels.reshape(result.shape)


def _candidates(given: Array, low: Array, high: Array, whole: bool) -> Iterator[Array]:
    """Each action changed alone, then all drawn towards the middle, then all at random."""
    finish = np.rint if whole else np.asarray
    for k in range(len(low)):
        count = min(int(high[k] - low[k]) + 1, 8 * _LEVELS) if whole else _LEVELS
        for level in np.linspace(low[k], high[k], count):
            yield finish(np.where(np.arange(len(low)) == k, level, given))
    if len(low) > 1:
        for share in np.linspace(0, 1, _LEVELS)[1:]:
            yield finish(given + share * ((low + high) / 2 - given))
        for point in np.random.default_rng(0).uniform(low, high, (_RANDOM_TRIES, len(low))):
            yield finish(np.broadcast_to(point, given.shape))


def _drawn_back(
    allowed: Callable[[Array], Array], good: Array, given: Array, low: Array, high: Array
) -> Array:
    """Bisect each action in turn between its allowed value and its label."""
    for k in range(good.shape[1]):
        start, tried, bad = good[:, k].copy(), good.copy(), given[:, k]
        tried[:, k] = bad
        free = allowed(tried)
        good[free, k] = bad[free]
        for _ in range(_HALVINGS):
            tried[:, k] = (good[:, k] + bad) / 2
            fine = allowed(tried)
            good[fine, k], bad = tried[fine, k], np.where(fine, bad, tried[:, k])
        inward = np.sign(start - given[:, k]) * ~free * CLEARANCE * (high[k] - low[k])
        tried[:, k] = np.clip(good[:, k] + inward, low[k], high[k])
        fine = allowed(tried)
        good[fine, k] = tried[fine, k]
    return good
