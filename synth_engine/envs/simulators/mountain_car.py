"""MountainCar: rock a weak car out of a valley, up to the flag on the right.

Observations are (position, velocity); the car starts at rest in [−0.6, −0.4]. The discrete task
pushes left (0), not at all (1) or right (2), and each step costs 1. The continuous task takes a
force in [−1, 1], pays 0.1 force² a step, and earns 100 at the flag.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from synth_engine.envs.simulators.base import Parameters, Simulator, State

LEFT_WALL, RIGHT_WALL, TOP_SPEED = -1.2, 0.6, 0.07
PRIZE = 100.0


def _roll(xp: Any, state: State, push: Any, flag: float, least_speed: Any) -> tuple[State, Any]:
    position, velocity = state
    velocity = xp.clip(velocity + (push - 0.0025 * xp.cos(3.0 * position)), -TOP_SPEED, TOP_SPEED)
    position = xp.clip(position + velocity, LEFT_WALL, RIGHT_WALL)
    velocity = xp.where((position <= LEFT_WALL) & (velocity < 0.0), 0.0, velocity)
    return (position, velocity), xp.where((position >= flag) & (velocity >= least_speed), 1.0, 0.0)


def _choose(xp: Any, state: State, action: Any, parameters: Parameters) -> tuple[State, Any, Any]:
    state, arrived = _roll(xp, state, (action - 1.0) * 0.001, 0.5, parameters["goal_velocity"])
    return state, xp.zeros_like(arrived) - 1.0, arrived


def _drive(xp: Any, state: State, force: Any, parameters: Parameters) -> tuple[State, Any, Any]:
    push = xp.clip(force, -1.0, 1.0) * 0.0015
    state, arrived = _roll(xp, state, push, 0.45, parameters["goal_velocity"])
    return state, PRIZE * arrived - 0.1 * force * force, arrived


MOUNTAIN_CAR = Simulator(
    state_names=("position", "velocity"),
    state_low=(LEFT_WALL, -TOP_SPEED),
    state_high=(RIGHT_WALL, TOP_SPEED),
    periodic=(False, False),
    starts={"gymnasium": ((-0.6, 0.0), (-0.4, 0.0))},
    step=_choose,
    parameters={"goal_velocity": 0.0},
)
MOUNTAIN_CAR_CONTINUOUS = replace(MOUNTAIN_CAR, step=_drive, best_bonus=PRIZE)
