"""What can be chosen about a solve."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from synth_engine.choices import choose

Method = Literal["modified", "policy", "linear", "value"]

METHODS: dict[Method, str] = {
    "modified": "Modified policy iteration",
    "policy": "Policy iteration",
    "linear": "Policy iteration with linear solves",
    "value": "Value iteration",
}
DEFAULT_GAMMA = 0.99


class SolveSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    gamma: float = Field(default=DEFAULT_GAMMA, ge=0, le=1)
    method: Method = "modified"
    # The article's θ: a sweep that moves no value by this much is the last.
    tolerance: float = Field(default=1e-10, gt=0)
    max_sweeps: int = Field(default=100_000, ge=1, le=10_000_000)


def solve_settings(**choices: Any) -> SolveSettings:
    """A choice of None leaves the default."""
    return choose(SolveSettings, choices)
