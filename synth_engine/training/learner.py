"""A Stable-Baselines3 model that learns in instalments, and whose state is plain arrays."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO, TD3
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.making import seed_global_generators
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles import sb3
from synth_engine.oracles.features import is_chosen
from synth_engine.oracles.mlp import Mlp
from synth_engine.oracles.network import MlpOracle, Wiring
from synth_engine.oracles.normalizer import Normalizer
from synth_engine.records import StopCheck
from synth_engine.training.scaling import input_scaling
from synth_engine.training.settings import TrainingSettings, check_trainable
from synth_engine.training.view import LearningView

EXPLORATION_NOISE = 0.1
RANDOM_STEPS = 1000
# The replay buffer is part of every checkpoint.
REPLAY_STEPS = 100_000
PPO_BATCH = 64
PPO_ROLLOUT = 2048
_REPLAY_FIELDS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class Learner:
    def __init__(self, task: Task, settings: TrainingSettings) -> None:
        check_trainable(task, settings)
        # Networks this small run fastest on one thread, and the result then depends on no count.
        torch.set_num_threads(1)
        self.task, self.settings = task, settings
        self.scaling = input_scaling(task)
        self.model: Any = _make_model(LearningView(task, self.scaling), settings)
        self.model.set_logger(Logger(None, []))

    @property
    def steps(self) -> int:
        return int(self.model.num_timesteps)

    def update(self, iteration: int, should_stop: StopCheck) -> bool:
        """Learn for one iteration's steps. False if stopped part of the way."""
        # Each iteration has its own seed and starts a new environment, so a checkpoint need hold
        # neither generators nor the environment.
        rng = np.random.default_rng([self.settings.seed, iteration])
        seed = int(rng.integers(FIRST_TRAINING_SEED + 2**24, 2**31))
        if not self.task.reusable:
            seed_global_generators(seed)
            self._renew_env()
        self.model.set_random_seed(seed)
        self.model._last_obs = None
        goal = self.steps + self.settings.steps
        try:
            self.model.learn(
                self.settings.steps, lambda *_: not should_stop(), reset_num_timesteps=False
            )
        except ValueError as error:
            if all(tensor.isfinite().all() for tensor in self.model.policy.parameters()):
                raise
            raise _diverged() from error
        return self.steps >= goal and not should_stop()

    def oracle(self) -> MlpOracle:
        """The deterministic policy as it now stands."""
        tensors = {name: value.numpy() for name, value in self.model.policy.state_dict().items()}
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise _diverged()
        algorithm, family = sb3.FAMILIES[type(self.model.policy).__module__]
        *hidden, last = sb3.linear_layers(tensors, family, family.activation)
        if family.squashed:
            last = replace(last, activation="Tanh")
        chooses = is_chosen(self.task.action_space)
        reading = "argmax" if chooses else "scale" if family.squashed else "clip"
        return MlpOracle(self.task, Mlp((*hidden, last)), reading, algorithm, Wiring(self.scaling))

    def state(self) -> dict[str, Array]:
        model = self.model
        arrays = {f"policy/{k}": v.numpy() for k, v in model.policy.state_dict().items()}
        for number, optimizer in enumerate(self._optimizers()):
            for index, moments in optimizer.state_dict()["state"].items():
                arrays |= {f"adam{number}/{index}/{k}": v.numpy() for k, v in moments.items()}
        replay = getattr(model, "replay_buffer", None)
        if replay is not None:
            arrays |= {f"replay/{k}": getattr(replay, k)[: replay.size()] for k in _REPLAY_FIELDS}
        if self.scaling:
            arrays |= {f"scaling/{name}": array for name, array in vars(self.scaling).items()}
        counts = [model.num_timesteps, model._n_updates, replay.pos if replay else 0]
        return arrays | {"counts": np.array(counts)}

    def load(self, arrays: dict[str, Array]) -> None:
        def group(prefix: str) -> dict[str, Array]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        self.scaling = Normalizer(**scaling) if (scaling := group("scaling/")) else None
        self._renew_env()
        model = self.model
        model.policy.load_state_dict({k: torch.tensor(v) for k, v in group("policy/").items()})
        for number, optimizer in enumerate(self._optimizers()):
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for key, value in group(f"adam{number}/").items():
                index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = torch.tensor(value)
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        model.num_timesteps, model._n_updates, position = arrays["counts"].tolist()
        for name, rows in group("replay/").items():
            replay = model.replay_buffer
            getattr(replay, name)[: len(rows)] = rows
            replay.pos, replay.full = position, len(rows) == replay.buffer_size

    def _renew_env(self) -> None:
        self.model.env.close()
        self.model.set_env(LearningView(self.task, self.scaling))

    def _optimizers(self) -> list[torch.optim.Optimizer]:
        if self.settings.algorithm == "td3":
            return [self.model.actor.optimizer, self.model.critic.optimizer]
        return [self.model.policy.optimizer]


def _diverged() -> PolicyscopeError:
    return PolicyscopeError("Training diverged: the weights are NaN. Try a lower learning rate.")


def _make_model(view: LearningView, settings: TrainingSettings) -> PPO | TD3:
    common: dict[str, Any] = {
        "policy": "MlpPolicy",
        "env": view,
        "learning_rate": settings.learning_rate,
        "gamma": settings.gamma,
        "policy_kwargs": {"net_arch": [settings.width] * settings.layers},
        "seed": settings.seed,
        "device": "cpu",
    }
    if settings.algorithm == "ppo":
        rollouts = math.ceil(settings.steps / PPO_ROLLOUT)
        batches = math.ceil(settings.steps / rollouts / PPO_BATCH)
        return PPO(**common, n_steps=batches * PPO_BATCH, batch_size=PPO_BATCH)
    width = view.task.signature.output.width
    noise = NormalActionNoise(np.zeros(width), np.full(width, EXPLORATION_NOISE))
    return TD3(**common, action_noise=noise, buffer_size=REPLAY_STEPS, learning_starts=RANDOM_STEPS)
