"""Acrobot: swing the tip of a two-link arm above the bar, with a motor at the elbow only.

Observations are (cos θ₁, sin θ₁, cos θ₂, sin θ₂, θ̇₁, θ̇₂), from a start within ±0.1 of hanging at
rest. Actions 0, 1 and 2 are the torques −1, 0 and 1. Each step costs 1, except the one that ends
the episode. Both links have length, mass and inertia 1, which the constants below take in.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.simulators.base import Parameters, Simulator, State, wrap

TIME_STEP = 0.2
GRAVITY = 9.8
TOP_SHOULDER_SPEED, TOP_ELBOW_SPEED = 4 * math.pi, 9 * math.pi


def _rates(xp: Any, state: State, torque: Any) -> State:
    shoulder, elbow, shoulder_speed, elbow_speed = state
    cosine, half_sine = xp.cos(elbow), 0.5 * xp.sin(elbow)
    lightness, coupling = 1.0 / (3.5 + cosine), 1.25 + 0.5 * cosine
    on_elbow = 0.5 * GRAVITY * xp.sin(shoulder + elbow)
    whirl = half_sine * elbow_speed * (elbow_speed + 2.0 * shoulder_speed)
    on_shoulder = 1.5 * GRAVITY * xp.sin(shoulder) + on_elbow - whirl
    share = coupling * lightness
    drive = torque + share * on_shoulder - half_sine * shoulder_speed * shoulder_speed - on_elbow
    bending = drive / (1.25 - coupling * share)
    return shoulder_speed, elbow_speed, -(coupling * bending + on_shoulder) * lightness, bending


def _step(xp: Any, state: State, action: Any, parameters: Parameters) -> tuple[State, Any, Any]:
    def moved(rates: State, time: float) -> State:
        return tuple(value + time * rate for value, rate in zip(state, rates, strict=True))

    # One step of fourth-order Runge-Kutta.
    stages = [_rates(xp, state, action - 1.0)]
    for time in (TIME_STEP / 2, TIME_STEP / 2, TIME_STEP):
        stages.append(_rates(xp, moved(stages[-1], time), action - 1.0))
    blend = tuple(a + 2.0 * (b + c) + d for a, b, c, d in zip(*stages, strict=True))
    shoulder, elbow, shoulder_speed, elbow_speed = moved(blend, TIME_STEP / 6)
    state = (
        wrap(xp, shoulder),
        wrap(xp, elbow),
        xp.clip(shoulder_speed, -TOP_SHOULDER_SPEED, TOP_SHOULDER_SPEED),
        xp.clip(elbow_speed, -TOP_ELBOW_SPEED, TOP_ELBOW_SPEED),
    )
    above = xp.where(xp.cos(state[0]) + xp.cos(state[0] + state[1]) < -1.0, 1.0, 0.0)
    return state, above - 1.0, above


def _observe(xp: Any, state: State) -> State:
    shoulder, elbow, *speeds = state
    return xp.cos(shoulder), xp.sin(shoulder), xp.cos(elbow), xp.sin(elbow), *speeds


def _state_of(observations: Array) -> State:
    cos_1, sin_1, cos_2, sin_2, *speeds = np.asarray(observations, np.float64).T
    return np.arctan2(sin_1, cos_1), np.arctan2(sin_2, cos_2), *speeds


ACROBOT = Simulator(
    state_names=("θ₁", "θ₂", "θ̇₁", "θ̇₂"),
    state_low=(-math.pi, -math.pi, -TOP_SHOULDER_SPEED, -TOP_ELBOW_SPEED),
    state_high=(math.pi, math.pi, TOP_SHOULDER_SPEED, TOP_ELBOW_SPEED),
    periodic=(True, True, False, False),
    starts={"gymnasium": ((-0.1,) * 4, (0.1,) * 4)},
    step=_step,
    observe=_observe,
    state_of=_state_of,
    work=90,
)
