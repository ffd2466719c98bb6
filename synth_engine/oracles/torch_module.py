"""A `torch.nn.Module` in memory. Its output is read by the rules of an ONNX graph's."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles import features
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.fitting import check_fit
from synth_engine.oracles.function import ResettableOracle
from synth_engine.oracles.network import NetworkOracle, Wiring
from synth_engine.oracles.normalizer import Statistics, normalizer_for
from synth_engine.oracles.readings import choose_reading, stated_reading
from synth_engine.oracles.shape import Sizes

_NAME = "The module"
# What may follow a network's last operation and leave its values, or at least their range, alone.
_PASSING = ("Clamp", "Hardtanh", "View", "Reshape", "Squeeze", "Unsqueeze", "ToCopy", "Clone")


def module_oracle(
    task: Task, module: torch.nn.Module, statistics: Statistics | None, reading: str | None
) -> Oracle:
    network = _ModuleOracle(task, module, statistics, reading)
    resettable = ResettableOracle(module, network.act)
    return resettable if resettable.has_memory else network


class _ModuleOracle(NetworkOracle):
    def __init__(
        self, task: Task, module: torch.nn.Module, statistics: Statistics | None, chosen: str | None
    ) -> None:
        self.module, space = module, task.observation_space
        self._like = next(module.parameters(), torch.zeros(0)).detach()
        first = next((part for part in module.modules() if list(part.parameters(False))), None)
        self._takes_state = isinstance(space, Discrete) and isinstance(first, torch.nn.Embedding)
        one_hot = not self._takes_state
        inputs = features.feature_count(space) if one_hot else 1
        self._layout = space.shape if len(space.shape or ()) > 1 else (inputs,)
        with torch.enable_grad():
            sample = self._call(np.zeros((1, inputs)), is_trial=True)
        stated = stated_reading(task, chosen, not sample.is_floating_point())
        check_fit(Sizes(inputs, sample.numel(), stated), task, _NAME)
        reading = choose_reading(task, chosen, stated, sample.numel(), _ending(sample), _NAME)
        super().__init__(task, reading, Wiring(normalizer_for(statistics, space, one_hot)), one_hot)

    def forward(self, inputs: Array, memory: Array) -> Array:
        with torch.no_grad():
            outputs: Array = self._call(inputs).cpu().double().numpy().reshape(len(inputs), -1)
        if np.isnan(outputs).any():
            raise PolicyscopeError(f"{_NAME} gave NaN for an observation.")
        return outputs

    def _call(self, inputs: Array, is_trial: bool = False) -> torch.Tensor:
        """With dropout and batch statistics off, and the module left as it was found."""
        batch = torch.tensor(inputs).to(self._like).reshape(-1, *self._layout)
        batch = batch[:, 0].long() if self._takes_state else batch.requires_grad_(is_trial)
        training = [part for part in self.module.modules() if part.training]
        self.module.eval()
        try:
            return _deterministic(self.module(batch))
        except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise PolicyscopeError(
                f"{_NAME} does not map a batch of shape {tuple(batch.shape)} to actions: "
                f"{str(error).rstrip('.')}. Wrap it in a function from an observation to an action."
            ) from error
        finally:
            for part in training:
                part.training = True


def _deterministic(given: Any) -> torch.Tensor:
    """Of several results the first is the action, and of a distribution its most likely one."""
    first = given[0] if isinstance(given, tuple | list) else given
    if isinstance(first, torch.distributions.Distribution):
        first = first.mode
    if not isinstance(first, torch.Tensor):
        raise TypeError(f"it gave a {type(first).__name__}, not a tensor")
    return first


def _ending(output: torch.Tensor) -> str:
    step: Any = output.grad_fn
    while step and step.name().startswith(_PASSING):
        step = step.next_functions[0][0]
    return str(step.name().partition("Backward")[0]) if step else ""
