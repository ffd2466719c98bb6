"""CartPole: keep a pole upright by pushing its cart left (0) or right (1).

Observations are (x, ẋ, θ, θ̇), each starting within ±0.05. Each step earns 1, until the cart leaves
±2.4 or the pole leans past 12°.
"""

from __future__ import annotations

import math
from typing import Any

from synth_engine.envs.simulators.base import Parameters, Simulator, State

TIME_STEP = 0.02
GRAVITY = 9.8
PUSH = 10.0
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
FARTHEST, STEEPEST = 2.4, math.radians(12)


def _step(xp: Any, state: State, action: Any, parameters: Parameters) -> tuple[State, Any, Any]:
    position, velocity, angle, spin = state
    sine, cosine = xp.sin(angle), xp.cos(angle)
    force = xp.where(action > 0.5, PUSH, -PUSH)
    drive = (force + POLE_MASS * HALF_LENGTH * spin * spin * sine) * (1 / TOTAL_MASS)
    inertia = HALF_LENGTH * (4 / 3 - POLE_MASS / TOTAL_MASS * cosine * cosine)
    turning = (GRAVITY * sine - cosine * drive) / inertia
    acceleration = drive - POLE_MASS * HALF_LENGTH / TOTAL_MASS * turning * cosine
    position, angle = position + TIME_STEP * velocity, angle + TIME_STEP * spin
    state = position, velocity + TIME_STEP * acceleration, angle, spin + TIME_STEP * turning
    fallen = xp.where((xp.abs(position) > FARTHEST) | (xp.abs(angle) > STEEPEST), 1.0, 0.0)
    return state, 1.0 - parameters["sutton_barto_reward"] * (1.0 + fallen), fallen


CARTPOLE = Simulator(
    state_names=("x", "ẋ", "θ", "θ̇"),
    state_low=(-FARTHEST, -3.0, -STEEPEST, -3.0),
    state_high=(FARTHEST, 3.0, STEEPEST, 3.0),
    periodic=(False,) * 4,
    starts={"gymnasium": ((-0.05,) * 4, (0.05,) * 4)},
    step=_step,
    parameters={"sutton_barto_reward": 0.0},
    best_reward=1.0,
)
