"""Everything that can be chosen about a search, and the presets that choose it."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from synth_engine import limits
from synth_engine.choices import choose
from synth_engine.errors import PolicyscopeError

Goal = Literal["match", "return", "fidelity"]


class Settings(BaseModel):
    """The same settings give the same programs, at any thread count, unless `seconds` cuts in."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    goal: Goal = Field(
        "match",
        description="Match: act like the oracle and keep its return. Return: a controller of its "
        "own, that earns all it can. Fidelity: copy the actions, whatever that earns.",
    )
    search: Literal["guided", "exact"] = Field(
        "guided",
        description="Guided samples edits and fits constants. Exact scores every edit, as in the "
        "paper, and only imitates.",
    )
    iterations: int = Field(
        12, ge=1, le=limits.ITERATIONS, description="The most rounds of search."
    )
    effort: float = Field(
        1.0, gt=0, le=limits.EFFORT, description="Guided search: scales the work per iteration."
    )
    max_tokens: int | None = Field(
        None,
        ge=1,
        le=limits.PROGRAM_TOKENS,
        description="The longest program to consider. If empty, it follows the number of actions.",
    )
    edit_size: int = Field(
        5, ge=1, le=12, description="Exact search, the paper's d: the most tokens in an edit."
    )
    edits: int = Field(
        1, ge=1, le=3, description="Exact search, the paper's n: places edited at once."
    )
    steps: int = Field(1, ge=1, le=100, description="Exact search: the most steps per iteration.")
    loss: Literal["squared", "absolute"] = Field(
        "squared", description="How an error in a continuous action counts."
    )
    oracle_episodes: int = Field(
        32, ge=1, le=1000, description="The paper's N: oracle episodes in the first dataset."
    )
    program_episodes: int = Field(
        8, ge=0, le=1000, description="The paper's M: program episodes added each iteration."
    )
    aggregate: Literal["all", "latest"] = Field(
        "all", description="Keep the states of all programs, or only of the latest."
    )
    starts: Literal["gymnasium", "paper"] = Field(
        "gymnasium", description="Start states. The paper's have the pendulum below horizontal."
    )
    start_program: str | None = Field(None, description="A program to start the search from.")
    constants_only: bool = Field(
        False, description="Keep the start program's shape and only tune its constants."
    )
    requirements: tuple[str, ...] = Field(
        (), max_length=32, description="What the recommended program must meet, one to a line."
    )
    vary: dict[str, tuple[float, float]] = Field(
        default_factory=dict, description="Ranges of parameters, noise or delay to search across."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Fixes every random choice.")
    seconds: float | None = Field(
        None, gt=0, le=limits.RUN_SECONDS, description="Stop after this long with the best so far."
    )
    threads: int | None = Field(None, ge=1, le=1024, description="If empty, every core.")


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {"iterations": 4, "effort": 0.5},
    "default": {},
    "thorough": {"iterations": 30, "effort": 4.0},
    "paper": {
        "goal": "fidelity",
        "search": "exact",
        "iterations": 10,
        # The least that can write an `if`, as the paper's search does.
        "edit_size": 6,
        "loss": "absolute",
        "oracle_episodes": 5,
        "program_episodes": 2,
    },
}


def make_settings(preset: str = "default", **choices: Any) -> Settings:
    """A preset with the given choices on top. A choice of None leaves the preset's value."""
    if preset not in PRESETS:
        raise PolicyscopeError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    return choose(Settings, choices, **PRESETS[preset])
