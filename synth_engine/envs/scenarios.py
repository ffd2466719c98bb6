"""A scenario is all that fixes an episode, apart from the policy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from synth_engine.arrays import Array

Values = tuple[tuple[str, Any], ...]
# Keeps the sensors' noise apart from the draws that the environment makes from the same seed.
_NOISE_STREAM = 1


@dataclass(frozen=True)
class Scenario:
    seed: int
    # Paths, as `attributes.py` reads them, and the values to write there after `reset`.
    state: Values = ()
    # The row that this state shows. Gymnasium has no way to ask for it.
    observation: tuple[float, ...] = ()
    # Keyword arguments of the environment, or else paths, and their values.
    parameters: Values = ()
    # Added to each column of what the policy sees: a normal deviation or, if bounded, the
    # half-width of a uniform one.
    noise: tuple[float, ...] = ()
    bounded: bool = False
    # Steps before an action takes effect. Until then, the first action is held.
    delay: int = 0

    def __post_init__(self) -> None:
        # Mappings and lists are taken too, so that `Scenario(**json)` undoes `as_json`.
        for name in ("state", "parameters"):
            given = getattr(self, name)
            pairs = given.items() if isinstance(given, Mapping) else given
            object.__setattr__(self, name, tuple((key, _plain(value)) for key, value in pairs))
        for name in ("observation", "noise"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        object.__setattr__(self, "seed", int(self.seed))

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"state": dict(self.state), "parameters": dict(self.parameters)}

    @property
    def disturbed(self) -> bool:
        """Whether anything comes between the policy and the environment."""
        return bool(self.delay) or any(self.noise)

    def sensor_errors(self, steps: int) -> Array:
        """What is added to each observation in turn, as (steps, columns)."""
        rng, shape = np.random.default_rng([self.seed, _NOISE_STREAM]), (steps, len(self.noise))
        draws = rng.uniform(-1, 1, shape) if self.bounded else rng.standard_normal(shape)
        return np.asarray(draws * self.noise)


def as_scenarios(given: Iterable[int | Scenario]) -> list[Scenario]:
    return [each if isinstance(each, Scenario) else Scenario(each) for each in given]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
