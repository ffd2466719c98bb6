"""The shapes of a MuJoCo model and their poses, from which a browser draws it without OpenGL."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_engine.arrays import Array

# MuJoCo's own viewer hides the groups from here on, which hold shapes used only for contact.
FIRST_HIDDEN_GROUP = 3


@dataclass(frozen=True)
class Shape:
    # plane, sphere, capsule, ellipsoid, cylinder or box. A mesh is given as the box around it.
    kind: str
    # Radii and half lengths, as MuJoCo's `geom_size`.
    size: tuple[float, ...]
    moves: bool


def has_bodies(env: Any) -> bool:
    # An environment that uses MuJoCo has imported it.
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(getattr(env.unwrapped, "data", None), mujoco.MjData)


class Bodies:
    def __init__(self, env: Any) -> None:
        import mujoco

        self._model, self._data = model, _ = env.unwrapped.model, env.unwrapped.data
        self._posed = mujoco.MjData(model)
        is_visible = (model.geom_group < FIRST_HIDDEN_GROUP) & (model.geom_rgba[:, 3] > 0)
        self._shown = np.flatnonzero(is_visible)
        kinds = {
            int(getattr(mujoco.mjtGeom, f"mjGEOM_{name.upper()}")): name
            for name in ("plane", "sphere", "capsule", "ellipsoid", "cylinder")
        } | {int(mujoco.mjtGeom.mjGEOM_HFIELD): "plane"}
        self.shapes = tuple(
            Shape(
                kinds.get(model.geom_type[geom], "box"),
                tuple(model.geom_size[geom].tolist()),
                bool(model.body_weldid[model.geom_bodyid[geom]]),
            )
            for geom in self._shown
        )

    def poses(self) -> Array:
        """For each shape, its position and its rotation as a quaternion x, y, z, w."""
        import mujoco
        from scipy.spatial.transform import Rotation

        # A step leaves the shapes where they were before it. Updating the environment's own data
        # could change its next reward, so a copy is posed.
        posed = self._posed
        for name in ("qpos", "mocap_pos", "mocap_quat"):
            getattr(posed, name)[:] = getattr(self._data, name)
        mujoco.mj_kinematics(self._model, posed)
        turns = Rotation.from_matrix(posed.geom_xmat[self._shown].reshape(-1, 3, 3)).as_quat()
        return np.column_stack([posed.geom_xpos[self._shown], turns])
