"""What a Stable-Baselines3 agent shows of how it was trained, in its file and in memory alike."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from synth_engine.envs.spaces import Space, leaves
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.fitting import MisfitError, check_fit, rescaled_tasks
from synth_engine.oracles.network import Wiring
from synth_engine.oracles.normalizer import Normalizer, Statistics, normalizer_for
from synth_engine.oracles.shape import Spaces

_VOUCH = "If it was not, say that it was trained on raw observations (--raw-observations)."


def check_unmasked(policy_module: str, name: str) -> None:
    if "maskable" in policy_module:
        raise PolicyscopeError(
            f"{name} is a MaskablePPO agent. It acts on masks that are not in its observations, "
            "so a program could not see them. Pass a function that applies the masks to "
            "synth_engine.extract."
        )


def was_normalized(spaces: Spaces, is_off_policy: bool, last: Any, last_original: Any) -> bool:
    """Whether it ran under VecNormalize, going by the last observations that it kept."""
    boxes = [leaf for leaf in leaves(spaces.observations) if isinstance(leaf.space, Box)]
    if last_original is None or not boxes:
        return False
    if not is_off_policy:
        return True

    # Off-policy algorithms keep an original with or without VecNormalize. What gives them away is
    # a last observation that the environment cannot have produced, beside an original that it can.
    def is_possible(batch: Any) -> bool:
        for leaf in boxes:
            values: Any = (
                batch.get(leaf.path[0]) if leaf.path and isinstance(batch, dict) else batch
            )
            if np.shape(values)[1:] != leaf.space.shape:
                continue
            low, high = leaf.space.low.astype(np.float64), leaf.space.high.astype(np.float64)
            slack = 0.01 * (high - low)
            if ((values < low - slack) | (values > high + slack)).any():
                return False
        return True

    return is_possible(last_original) and not is_possible(last)


def with_statistics(spaces: Spaces, statistics: Statistics | None) -> Spaces:
    """Statistics of fewer numbers than the agent takes were kept before frames were stacked."""
    is_shorter = isinstance(statistics, Normalizer) and len(statistics.mean) < spaces.inputs
    return replace(spaces, stacked=True) if is_shorter else spaces


def wire(
    task: Task,
    name: str,
    spaces: Spaces,
    normalized: bool,
    statistics: Statistics | None,
    vouched: bool,
    one_hot: bool = True,
) -> Wiring:
    """How to join the agent to the task, unless it would then act otherwise than it did.

    `vouched` is that statistics were given, if only of rewards, or said not to be needed.
    """
    spaces = with_statistics(spaces, statistics)
    check_fit(spaces, task, name)
    if not vouched:
        _check_unscaled(task, name, spaces, normalized)
    normalizer = normalizer_for(statistics, task.observation_space, one_hot)
    if normalizer and spaces.from_gym:
        normalizer = normalizer.without_dead_tail()
    starts = map(_has_start, (spaces.observations, spaces.actions))
    return Wiring(normalizer, spaces.frames(task), *starts)


def _check_unscaled(task: Task, name: str, spaces: Spaces, normalized: bool) -> None:
    if normalized:
        raise PolicyscopeError(
            f"{name} was trained with VecNormalize and needs its statistics. Add the .pkl file "
            "that VecNormalize.save() wrote (--normalize FILE on the command line, normalize= in "
            "Python)."
        )
    wrapper = spaces.sign_of_scaling(task)
    sign = f"The saved bounds of {name} show that it was trained under Gymnasium's {wrapper}."
    if wrapper == "NormalizeObservation":
        raise PolicyscopeError(
            f"{sign} Add its statistics: a .pkl file of the wrapper's obs_rms. {_VOUCH}"
        )
    if wrapper:
        raise MisfitError(f"{sign} {_VOUCH}", rescaled_tasks(spaces, task))


def _has_start(space: Space) -> bool:
    parts = [leaf.space for leaf in leaves(space)]
    return any(np.any(part.start) for part in parts if isinstance(part, Discrete | MultiDiscrete))
