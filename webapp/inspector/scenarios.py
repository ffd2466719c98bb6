"""A scenario that a page asks to play. A link holder may ask only for a counterexample."""

from __future__ import annotations

import json

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from synth_engine import limits
from synth_engine.envs.scenarios import Scenario
from synth_engine.errors import PolicyscopeError
from webapp.checks.reading import counterexamples
from webapp.runs.inputs import task_of
from webapp.runs.models import Run


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    seed: int = Field(ge=0, lt=2**63)
    state: dict[str, bool | int | float] = {}
    observation: list[float] = []
    parameters: dict[str, bool | int | float] = {}
    noise: list[float] = []
    bounded: bool = False
    delay: int = Field(0, ge=0, le=limits.EPISODE_STEPS)


def read_scenario(run: Run, text: str, trusted: bool) -> Scenario:
    try:
        asked = _Asked.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        where = fault["loc"][0] if fault["loc"] else "text"
        raise PolicyscopeError(f"The scenario's {where} is wrong. {fault['msg']}.") from None
    if not (trusted or any(json.loads(text) == stored for _, stored in counterexamples(run))):
        raise PolicyscopeError("A shared link plays only the run's own counterexamples.")
    task = task_of(run)
    if asked.observation and len(asked.observation) != task.columns:
        raise PolicyscopeError(f"The scenario's observation must be {task.columns} numbers.")
    return Scenario(**asked.model_dump())
