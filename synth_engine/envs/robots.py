"""Names for a MuJoCo environment's observations and actions, from its joints and actuators.

An environment may observe any part of MuJoCo's data, in any order. So each observation is named
after the quantity that it turns out to equal.
"""

from __future__ import annotations

import copy
import logging
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from synth_engine.arrays import Array

logger = logging.getLogger(__name__)

_SAMPLES = 12
_FEWEST_MATCHES = 3
_XYZ = ("x", "y", "z")
_TURN, _SPIN = ("qw", "qx", "qy", "qz"), ("spin_x", "spin_y", "spin_z")
_SPEED, _FORCE = ("speed_x", "speed_y", "speed_z"), ("force_x", "force_y", "force_z")
_TORQUE = ("torque_x", "torque_y", "torque_z")
# By MuJoCo's number for the type (free, ball, slide, hinge): positions, speeds and forces.
_JOINT_PARTS = (
    (_XYZ + _TURN, _SPEED + _SPIN, _FORCE + _TORQUE),
    (_TURN, _SPIN, _TORQUE),
    (("position",), ("speed",), ("force",)),
    (("angle",), ("speed",), ("torque",)),
)
_BODY_PARTS = {
    "xpos": _XYZ,
    "cvel": _SPIN + _SPEED,
    "cfrc_ext": tuple(f"contact_{part}" for part in _TORQUE + _FORCE),
    "cinert": tuple(f"inertia{index}" for index in range(10)),
}


def is_robot(env: Any) -> bool:
    mujoco = sys.modules.get("mujoco")
    return bool(mujoco) and all(
        isinstance(getattr(env, name, None), getattr(mujoco, kind))
        for name, kind in (("model", "MjModel"), ("data", "MjData"))
    )


def quieten() -> None:
    """Left alone, MuJoCo prints its warnings, and adds them to a file in the current folder."""
    if (mujoco := sys.modules.get("mujoco")) and not mujoco.get_mju_user_warning():
        mujoco.set_mju_user_warning(logger.debug)


def observation_names(env: Any) -> list[str]:
    """One for each observation; empty where it is none of MuJoCo's quantities. Spoils `env`."""
    fields = dict(_fields(env.model))
    labels = [label for names in fields.values() for label in names]
    labels += [f"{wave}_{label}" for wave in ("cos", "sin") for label in fields["qpos"]]
    observations, quantities = [], []
    for observation in _observations(env, list(fields)):
        values = [getattr(env.data, field) for field in fields]
        quantities.append(np.concatenate([*values, np.cos(values[0]), np.sin(values[0])], None))
        observations.append(np.array(observation, np.float64).ravel())
    seen, held = np.array(observations), np.array(quantities)
    names = []
    for column in seen.T:
        # A value that repeats, such as a contact force of 0, could be any of many.
        telling = (column[:, None] == column).sum(axis=1) == 1
        matches = np.isclose(held[telling], column[telling, None], 2e-7, 0).sum(axis=0)
        names.append(labels[matches.argmax()] if matches.max() >= _FEWEST_MATCHES else "")
    return names


def action_names(env: Any) -> list[str]:
    """One for each action; empty where it is no one actuator's control. Spoils `env`."""
    actions, controls = [], []
    for action, _ in _random_steps(env):
        actions.append(np.ravel(action))
        controls.append(env.data.ctrl.copy())
    names = [_actuator(env.model, index) for index in range(env.model.nu)]
    alike = correlations(np.array(actions), np.array(controls))
    return [names[row.argmax()] if row.max(initial=0) > 0.999 else "" for row in alike]


def correlations(left: Array, right: Array) -> Array:
    """Of each column of `left` with each of `right`; 0 for one that is constant."""
    with np.errstate(all="ignore"):
        a, b = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (left * 1.0, right * 1.0))
    a, b = (np.nan_to_num(x, posinf=0, neginf=0) for x in (a, b))
    return np.asarray(
        (a * (np.ptp(left, axis=0) > 0)).T @ (b * (np.ptp(right, axis=0) > 0)) / len(a)
    )


def _observations(env: Any, fields: list[str]) -> Iterator[Any]:
    if not hasattr(env, "_get_obs"):
        yield from (observation for _, observation in _random_steps(env))
        return
    # Gymnasium's robots, and those modelled on them, can be shown data in which nothing is equal.
    rng = np.random.default_rng(0)
    for _ in range(_SAMPLES):
        for field in fields:
            values = getattr(env.data, field)
            values[:] = rng.uniform(0.05, 0.95, values.shape)
        yield env._get_obs()


def _random_steps(env: Any) -> Iterator[tuple[Any, Any]]:
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    for seed in range(_SAMPLES):
        env.reset(seed=seed)
        action = actions.sample()
        yield action, env.step(action.copy())[0]


def _fields(model: Any) -> Iterator[tuple[str, list[str]]]:
    """Arrays of `MjData`, each with a name for every number in it."""
    joints = [(_joint(model, k), _JOINT_PARTS[kind]) for k, kind in enumerate(model.jnt_type)]
    for field, column, word in (
        ("qpos", 0, ""),
        ("qvel", 1, ""),
        ("qfrc_actuator", 2, "actuator_"),
        ("qfrc_constraint", 2, "constraint_"),
    ):
        yield field, [f"{name}_{word}{part}" for name, parts in joints for part in parts[column]]
    sensors = [(model.sensor(k).name or f"sensor{k}", n) for k, n in enumerate(model.sensor_dim)]
    yield "sensordata", [f"{name}_{k}" if n > 1 else name for name, n in sensors for k in range(n)]
    bodies = [model.body(index).name or f"body{index}" for index in range(model.nbody)]
    for field, parts in _BODY_PARTS.items():
        yield field, [f"{body}_{part}" for body in bodies for part in parts]
    sites = [model.site(index).name or f"site{index}" for index in range(model.nsite)]
    yield "site_xpos", [f"{site}_{part}" for site in sites for part in _XYZ]


def _joint(model: Any, index: int) -> str:
    return str(model.joint(index).name.removesuffix("_joint") or f"joint{index}")


def _actuator(model: Any, index: int) -> str:
    name, drives_joint = model.actuator(index).name, model.actuator_trntype[index] == 0
    return str(name or (_joint(model, model.actuator_trnid[index, 0]) if drives_joint else ""))
