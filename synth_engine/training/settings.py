"""What can be chosen about training."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from synth_engine import limits
from synth_engine.choices import choose
from synth_engine.errors import LimitError, PolicyscopeError

if TYPE_CHECKING:
    from synth_engine.envs.task import Task

# A discrete observation is one-hot, so it sets the width of the first layer.
MOST_STATES = 10_000
# Imitation-projection's defaults: updates in a run, and rounds of search in a projection.
UPDATES = 10
ROUNDS = 3
_DEFAULTS: dict[str, dict[str, Any]] = {
    "td3": {"width": 24, "learning_rate": 1e-3},
    "ppo": {"width": 64, "learning_rate": 3e-4},
}


class TrainingSettings(BaseModel):
    """The same settings give the same network, however often training is stopped and resumed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    algorithm: Literal["td3", "ppo"] = Field(
        description="If empty, TD3 for continuous actions and PPO for discrete ones."
    )
    iterations: int = Field(
        20, ge=1, le=limits.ITERATIONS, description="Updates of the network, measured after each."
    )
    steps: int = Field(2000, ge=100, le=100_000, description="Environment steps per iteration.")
    layers: int = Field(2, ge=1, le=4, description="Hidden layers of the actor and the critic.")
    width: int = Field(
        ge=1, le=512, description="Units per hidden layer. If empty, 24 for TD3 and 64 for PPO."
    )
    learning_rate: float = Field(
        gt=0, le=1, description="If empty, 0.001 for TD3 and 0.0003 for PPO."
    )
    gamma: float = Field(0.99, gt=0, le=1, description="The discount factor.")
    validation_episodes: int = Field(
        20, ge=2, le=1000, description="Episodes on which the best network is chosen."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Fixes every random choice.")


def make_training_settings(task: Task, **choices: Any) -> TrainingSettings:
    """Defaults that suit the task, with the choices on top. A choice of None leaves the default."""
    named, suited = choices.get("algorithm"), "ppo" if _chooses(task) else "td3"
    algorithm = choices["algorithm"] = suited if named is None else str(named).lower()
    settings = choose(TrainingSettings, choices, **_DEFAULTS.get(algorithm, {}))
    check_trainable(task, settings)
    return settings


def check_trainable(task: Task, settings: TrainingSettings) -> None:
    from synth_engine.oracles.features import feature_count

    output = task.signature.output
    if settings.algorithm == "td3" and _chooses(task):
        raise PolicyscopeError(f"TD3 needs continuous actions. For {task.env_id}, use PPO.")
    if float("inf") in map(abs, output.low + output.high):
        raise PolicyscopeError(f"Training needs bounded actions, and {task.env_id}'s are not.")
    if (states := feature_count(task.observation_space)) > MOST_STATES:
        raise LimitError(f"{task.env_id} has {states:,} states; training takes {MOST_STATES:,}.")
    if (total := settings.iterations * settings.steps) > limits.TRAINING_STEPS:
        raise LimitError(f"Training is limited to {limits.TRAINING_STEPS:,} steps, not {total:,}.")


def _chooses(task: Task) -> bool:
    from synth_engine.oracles.features import is_chosen

    return is_chosen(task.action_space)
