"""What can be chosen about a solve."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from synth_engine.errors import PolicyscopeError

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
    try:
        return SolveSettings(**{name: v for name, v in choices.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise PolicyscopeError(
            f"The setting {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}."
        ) from None
