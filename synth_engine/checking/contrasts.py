"""What a return does not show: how hard a policy works its actuators, and where two disagree."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import LARGEST, Domain
from synth_engine.checking.everywhere import as_observed, first_actions, observation_domain
from synth_engine.envs import spaces
from synth_engine.envs.episodes import AnyPolicy, Episodes
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task

_SAMPLES, _CANDIDATES, _NEIGHBOURS, _SHOWN = 8192, 256, 16, 5
# In shares of each side: how far a point's neighbours lie, and how far apart the points shown do.
_NEIGHBOURHOOD, _APART = 0.05, 0.3


@dataclass(frozen=True)
class Effort:
    """The mean change from one step to the next. For a choice, how often it changes."""

    overall: float
    # In the second half of each episode, by when most have settled.
    late: float


@dataclass(frozen=True)
class Movement:
    action: str
    # None for a choice, or without bounds.
    range: float | None
    is_choice: bool
    program: Effort
    oracle: Effort | None = None

    def __str__(self) -> str:
        def told(effort: Effort) -> str:
            if self.is_choice:
                return (
                    f"changes at {effort.overall:.0%} of steps ({effort.late:.0%} in second halves)"
                )
            return f"moves by {effort.overall:.3g} a step ({effort.late:.3g} in second halves)"

        of_range = f", of a range of {self.range:.4g}" if self.range else ""
        beside = f" The oracle's {told(self.oracle)}." if self.oracle else ""
        return f"The program's {self.action} {told(self.program)}{of_range}.{beside}"


@dataclass(frozen=True)
class Disagreement:
    observation: tuple[float, ...]
    inputs: dict[str, float]
    program: str
    oracle: str

    def __str__(self) -> str:
        place = ", ".join(f"{name} = {value:.4g}" for name, value in self.inputs.items())
        return f"{place}: the program gives {self.program}, the oracle {self.oracle}"


def movements(task: Task, *played: Episodes) -> tuple[Movement, ...]:
    """For each action, from recorded episodes of the program and, if given, of the oracle."""
    names = ("action",) if task.discrete else task.signature.output.names
    low, high = spaces.bounds(task.action_space)
    ranges = [None if task.discrete or np.isinf(each) else float(each) for each in high - low]
    efforts = [_efforts(task, episodes) for episodes in played]
    return tuple(
        Movement(name, ranges[k], task.discrete, *(each[k] for each in efforts))
        for k, name in enumerate(names)
    )


def _efforts(task: Task, episodes: Episodes) -> list[Effort]:
    actions = episodes.actions.reshape(episodes.lengths.sum(), -1).astype(np.float64)
    changes = np.abs(np.diff(actions, axis=0, prepend=actions[:1]))
    steps = np.concatenate([np.arange(length) for length in episodes.lengths])
    late = (steps > 0) & (2 * steps >= np.repeat(episodes.lengths, episodes.lengths))
    changes = changes > 0 if task.discrete else changes
    means = [changes[rows].sum(axis=0) / max(rows.sum(), 1) for rows in (steps > 0, late)]
    return [Effort(*pair) for pair in np.transpose(means).tolist()]


def disagreements(
    policy: ProgramPolicy, oracle: AnyPolicy, seen: Array
) -> tuple[Disagreement, ...]:
    """The worst places in the declared range, well apart. Where it has no bound, `seen` gives one.

    A place counts by its neighbourhood, so that a slightly shifted threshold does not top the list.
    """
    task, rng = policy.task, np.random.default_rng(0)
    domain = _bounded(observation_domain(task), seen)
    low, high = spaces.bounds(task.action_space)
    scale = np.where(np.isfinite(high - low) & (high > low), high - low, 1.0)

    def answers(shares: Array) -> tuple[Array, Array, Array]:
        rows = as_observed(task, domain.at(shares.clip(0, 1)))
        return rows, first_actions(policy, rows), first_actions(oracle, rows)

    def gaps(shares: Array) -> Array:
        _, ours, theirs = answers(shares)
        apart = ours != theirs if task.discrete else np.abs(1.0 * ours - theirs) / scale
        return np.asarray(np.nan_to_num(apart).mean(axis=1))

    shares = rng.random((_SAMPLES, len(domain.sides)))
    own = gaps(shares)
    worst = np.argsort(-own, kind="stable")[: min(_CANDIDATES, np.count_nonzero(own))]
    if not len(worst):
        return ()
    shares = shares[worst]
    around = shares + rng.normal(0, _NEIGHBOURHOOD, (_NEIGHBOURS, *shares.shape))
    nearby = gaps(around.reshape(-1, shares.shape[1])).reshape(_NEIGHBOURS, -1).mean(axis=0)
    chosen: list[Array] = []
    for point in shares[np.argsort(-nearby - own[worst], kind="stable")]:
        if len(chosen) < _SHOWN and all(np.abs(point - other).max() > _APART for other in chosen):
            chosen.append(point)
    names = [each.name for each in task.signature.inputs]
    return tuple(
        Disagreement(
            tuple(row.tolist()),
            dict(zip(names, task.inputs(row[None])[0].tolist(), strict=True)),
            _action_text(task, ours),
            _action_text(task, theirs),
        )
        for row, ours, theirs in zip(*answers(np.array(chosen)), strict=True)
    )


def _bounded(domain: Domain, seen: Array) -> Domain:
    least, most = seen.min(axis=0).tolist(), seen.max(axis=0).tolist()
    return Domain(
        [
            replace(
                side,
                low=side.low if side.low > -LARGEST else low - (high - low) / 2,
                high=side.high if side.high < LARGEST else high + (high - low) / 2,
            )
            for side, low, high in zip(domain.sides, least, most, strict=True)
        ]
    )


def _action_text(task: Task, action: Array) -> str:
    output = task.signature.output
    if task.discrete:
        return output.names[int(action[0]) - output.first]
    return ", ".join(f"{value:.4g}" for value in action)
