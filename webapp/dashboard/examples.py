"""What an empty dashboard offers. Each is the launch form, already filled in."""

from typing import NamedTuple


class Example(NamedTuple):
    title: str
    text: str
    oracle: str
    env: str
    requirement: str = ""
    max_tokens: int | None = None


EXAMPLES = (
    Example(
        "Follow the car ahead",
        "A cruise control becomes a formula that must brake when it is too close.",
        "cruise-td3",
        "Cruise-v0",
        "everywhere gap > speed or closing < 0 or acceleration < 0",
        max_tokens=9,
    ),
    Example(
        "Swing up a pendulum",
        "A neural network trained with TD3 becomes one line of arithmetic.",
        "pendulum-td3",
        "Pendulum-v1",
    ),
    Example(
        "Shorten an expert's program",
        "The paper's hand-written swing-up is the oracle. Can fewer tokens do as well?",
        "pendulum-expert",
        "Pendulum-v1",
    ),
    Example(
        "Drive up a mountain",
        "Policy iteration solves the task on a grid, and its table becomes a short rule.",
        "optimal",
        "MountainCar-v0",
    ),
)
