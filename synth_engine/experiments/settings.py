"""Which of the paper's experiments to repeat, and at what size."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from synth_engine.choices import choose

TITLES = {
    "examples": "Programming by example",
    "expert": "Imitation of the expert",
    "td3": "Imitation of a TD3 network",
}


class Reproduction(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    experiment: Literal["examples", "expert", "td3"] = "examples"
    seed: int = Field(0, ge=0, le=2**31, description="Fixes the samples, or is the first seed.")
    programs: int = Field(100, ge=1, le=1000, description="How many programs to sample.")
    seeds: int = Field(5, ge=1, le=50, description="How many runs of each imitation method.")
    episodes: int = Field(
        1000, ge=2, le=10_000, description="Gymnasium episodes behind each return."
    )
    # The paper's "depth 4" finds an `if`, and the shortest useful one has six tokens.
    edit_size: int = Field(6, ge=1, le=7, description="The paper's d, in tokens.")
    iterations: int | None = Field(
        None, ge=1, le=100, description="The most iterations. If empty, the experiment's own."
    )


def make_reproduction(**choices: Any) -> Reproduction:
    """A choice of None leaves the default."""
    return choose(Reproduction, choices)
