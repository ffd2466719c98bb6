"""Cruise-v0: follow the car ahead at a safe distance, as adaptive cruise control does.

The observations are the gap in m, and one's own speed and the closing speed in m/s. The action is
the acceleration asked for, from −6 to 3 m/s². The gap should be 8 m plus 1.2 s of travel, and each
step costs the error and a little for harsh driving. Both cars start at 12 to 24 m/s and 30 to 60 m
apart, and the car ahead keeps changing its speed. An episode is 120 steps of 0.25 s.

It is plain Gymnasium and uses nothing of Policyscope, so it can be a model for your own.
"""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

TIME_STEP = 0.25
TOP_SPEED = 35.0


class Cruise(gym.Env[Vector, Vector]):
    observation_names = ("gap", "speed", "closing")
    action_names = ("acceleration",)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(
        self, grip: float = 1.0, lead_braking: float = 3.0, render_mode: str | None = None
    ) -> None:
        self.render_mode = render_mode
        # The share of the acceleration that the tyres deliver, and how hard the other car brakes.
        self.grip, self.lead_braking = grip, lead_braking
        low, high = np.array([[0, 0, -TOP_SPEED], [150, TOP_SPEED, TOP_SPEED]], np.float32)
        self.observation_space = gym.spaces.Box(low, high)
        self.action_space = gym.spaces.Box(-6.0, 3.0, (1,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self.gap = self.np_random.uniform(30.0, 60.0)
        self.speed = self.np_random.uniform(12.0, 24.0)
        self.lead_speed = self.lead_wish = self.np_random.uniform(12.0, 24.0)
        return self._observe(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if self.np_random.random() < 0.04:
            self.lead_wish = self.np_random.uniform(0.0, 30.0)
        lead = np.clip(self.lead_wish - self.lead_speed, -self.lead_braking, 1.5)
        own = self.grip * float(action[0])
        self.lead_speed += TIME_STEP * lead
        self.speed = np.clip(self.speed + TIME_STEP * own, 0.0, TOP_SPEED)
        self.gap = np.clip(self.gap + TIME_STEP * (self.lead_speed - self.speed), 0.0, 150.0)
        error = self.gap - (8.0 + 1.2 * self.speed)
        return self._observe(), float(-abs(error) / 10 - 0.02 * own**2), False, False, {}

    def render(self) -> Any:
        """The road from above, at 4 pixels a metre, with a line where the other car should be."""
        image = np.full((400, 240, 3), (214, 230, 205), np.uint8)
        image[:, 90:150] = (90, 96, 105)
        image[360:380, 114:126] = (86, 180, 233)
        wanted, actual = (max(360 - int(4 * gap), 0) for gap in (8 + 1.2 * self.speed, self.gap))
        image[wanted : wanted + 2, 90:150] = 255
        image[max(actual - 20, 0) : actual, 114:126] = (230, 159, 0)
        return image

    def _observe(self) -> Vector:
        return np.array([self.gap, self.speed, self.speed - self.lead_speed], dtype=np.float32)
