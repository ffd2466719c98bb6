"""The tile world of the policy iteration article: a row of tiles, one of which is the goal."""

from __future__ import annotations

import numpy as np

from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.model import check_size
from synth_engine.mdp.transitions import Transitions

NAME = "five-tiles"
GAMMA = 0.9


def tile_world(
    length: int = 5,
    goal: int | None = None,
    slip: float = 0.1,
    move_reward: float = -1.0,
    goal_reward: float = 10.0,
) -> Transitions:
    """A move earns `move_reward` and goes the wrong way with probability `slip`; walls clamp.

    The goal, by default the middle tile, is terminal and worth `goal_reward`.
    """
    if length < 2:
        raise PolicyscopeError(f"A tile world needs at least 2 tiles, not {length}.")
    check_size(length, 2, 4 * length)
    goal = length // 2 if goal is None else goal
    if not 0 <= goal < length:
        raise PolicyscopeError(f"The goal must be a tile from 0 to {length - 1}, not {goal}.")
    if not 0 <= slip <= 1:
        raise PolicyscopeError(f"The slip is a probability from 0 to 1, not {slip}.")
    if not np.isfinite(goal_reward):
        raise PolicyscopeError(f"The goal's reward must be a finite number, not {goal_reward}.")
    tiles = np.arange(length, dtype=np.int32)
    is_goal = tiles == goal
    state = np.repeat(tiles[~is_goal], 4)
    action = np.tile(np.array([0, 0, 1, 1], np.int32), length - 1)
    move = np.tile(np.array([-1, 1, 1, -1], np.int32), length - 1)
    return Transitions(
        state=state,
        action=action,
        successor=np.clip(state + move, 0, length - 1),
        probability=np.tile([1.0 - slip, slip], 2 * (length - 1)),
        reward=np.full(len(state), float(move_reward)),
        ends=np.zeros(len(state), bool),
        state_names=tiles.astype(f"U{len(str(length))}"),
        action_names=np.array(["left", "right"]),
        start=~is_goal / (length - 1),
        terminal_values=is_goal * float(goal_reward),
    )
