"""Pendulum: swing a rod upright and hold it there.

Observations are (cos θ, sin θ, θ̇) with θ = 0 upright. The action is a torque in [−2, 2]. Each step
earns −(θ² + 0.1 θ̇² + 0.001 torque²). Gymnasium starts at any angle, the paper below horizontal.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.simulators.base import Parameters, Simulator, State, wrap

TIME_STEP = 0.05
TOP_SPEED = 8.0


def _step(xp: Any, state: State, torque: Any, parameters: Parameters) -> tuple[State, Any, Any]:
    angle, speed = state
    torque = xp.clip(torque, -2.0, 2.0)
    offset = wrap(xp, angle)
    cost = offset * offset + 0.1 * speed * speed + 0.001 * torque * torque
    acceleration = 1.5 * parameters["g"] * xp.sin(angle) + 3.0 * torque
    speed = xp.clip(speed + acceleration * TIME_STEP, -TOP_SPEED, TOP_SPEED)
    return (offset + speed * TIME_STEP, speed), -cost, xp.zeros_like(cost)


def _observe(xp: Any, state: State) -> State:
    angle, speed = state
    return xp.cos(angle), xp.sin(angle), speed


def _state_of(observations: Array) -> State:
    cosine, sine, speed = np.asarray(observations, np.float64).T
    return np.arctan2(sine, cosine), speed


PENDULUM = Simulator(
    state_names=("θ", "θ̇"),
    state_low=(-math.pi, -TOP_SPEED),
    state_high=(math.pi, TOP_SPEED),
    periodic=(True, False),
    starts={
        "gymnasium": ((-math.pi, -1.0), (math.pi, 1.0)),
        "paper": ((math.pi / 2, -1.0), (3 * math.pi / 2, 1.0)),
    },
    step=_step,
    observe=_observe,
    state_of=_state_of,
    parameters={"g": 10.0},
)
