"""What the API takes and gives."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from ninja import Field, Schema
from pydantic import Json

from synth_engine.records import Estimate
from synth_engine.settings import Settings, make_settings
from webapp.runs.launching import NAME_LENGTH
from webapp.runs.models import Run
from webapp.runs.progress import progress

# PostgreSQL cannot store a NUL.
Name = Annotated[str, Field(max_length=NAME_LENGTH, pattern=r"^[^\x00]*$")]


class OracleOptions(Schema):
    env: Name = Field("", description="If empty, the environment that fits the file.")
    env_kwargs: Json[dict[str, Any]] | None = Field(None, description="A JSON object.")
    name: Name = ""
    output_reading: str = Field("", description="What an ONNX file's output means.")
    raw_observations: bool = Field(False, description="Its VecNormalize scaled only the rewards.")


class OracleOut(Schema):
    id: int
    name: str
    env_id: str
    facts: dict[str, str]
    mean_return: float
    return_error: float = Field(description="The standard error of `mean_return`.")
    random_return: float
    weak: bool = Field(description="Whether it is no better than a random policy.")
    summary: str


class Launch(Schema, extra="forbid"):
    oracle: int | Name = Field(
        description="The id of one of your oracles, or a built-in name.", examples=["pendulum-td3"]
    )
    env: Name | None = Field(None, description="By default, the oracle's.", examples=[None])
    env_kwargs: dict[str, Any] | None = Field(None, examples=[None])
    dsl: Name = "control"
    preset: str = "default"
    settings: Settings = Field(
        default_factory=make_settings,
        description="Each one given overrides the preset.",
        examples=[{"seed": 0}],
    )
    name: Name = ""
    seeds: int = Field(1, description="One run for each of this many consecutive seeds.")


class RunOut(Schema):
    id: int
    path: str = Field(validation_alias="get_absolute_url")
    kind: str
    name: str
    group: UUID | None
    env_id: str
    oracle_name: str
    dsl_name: str
    settings: dict[str, Any]
    status: str = Field(description="queued, running, finished, stopped or failed.")
    is_active: bool
    summary: dict[str, Any] = Field(description="The latest iteration's headline figures.")
    seconds: float
    created_at: datetime


class RunProgress(RunOut):
    progress: dict[str, Any] = Field(description="Iterations done and planned, queue position.")

    @staticmethod
    def resolve_progress(run: Run) -> dict[str, Any]:
        return progress(run)


class ProgramOut(Schema):
    program: str
    formula: str
    tokens: int
    loss: float
    fidelity: float
    validation: Estimate | None
    test: Estimate | None
    python: str
    c: str


class Front(Schema):
    recommended: int = Field(description="An index into `front`.")
    front: list[ProgramOut]
