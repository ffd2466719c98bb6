"""The environments that have a compiled simulator. A new one is a file and an entry here."""

from synth_engine.envs.simulators.acrobot import ACROBOT
from synth_engine.envs.simulators.base import Simulator
from synth_engine.envs.simulators.cartpole import CARTPOLE
from synth_engine.envs.simulators.mountain_car import MOUNTAIN_CAR, MOUNTAIN_CAR_CONTINUOUS
from synth_engine.envs.simulators.pendulum import PENDULUM

__all__ = ["SIMULATORS", "Simulator"]

SIMULATORS: dict[str, Simulator] = {
    "Pendulum-v1": PENDULUM,
    "CartPole-v1": CARTPOLE,
    "MountainCar-v0": MOUNTAIN_CAR,
    "MountainCarContinuous-v0": MOUNTAIN_CAR_CONTINUOUS,
    "Acrobot-v1": ACROBOT,
}
