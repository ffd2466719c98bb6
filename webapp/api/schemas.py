"""What the API gives, and what its requests have in common."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination
from pydantic import BeforeValidator, Json, WithJsonSchema

from synth_engine.records import Agreement, Branch, Estimate
from webapp.runs.environments import is_uploaded_mdp
from webapp.runs.launching import NAME_LENGTH
from webapp.runs.models import Run
from webapp.runs.progress import progress

# PostgreSQL cannot store a NUL.
Name = Annotated[str, Field(max_length=NAME_LENGTH, pattern=r"^[^\x00]*$")]


# A form sends an empty text for a field that was left alone.
JsonText = Annotated[
    Json[dict[str, Any]] | None,
    BeforeValidator(lambda text: text or None),
    WithJsonSchema({"type": "string", "default": ""}),
]
MOST_ITEMS = 10_000


class Pages(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=MOST_ITEMS)
        offset: int = Field(0, ge=0, lt=2**31)


class OracleOptions(Schema):
    env: Name = Field("", description="If empty, the environment that fits the file.")
    env_kwargs: JsonText = Field("", description="A JSON object.", validate_default=True)
    name: Name = ""
    output_reading: str = Field("", description="What an ONNX file's output means.")
    onnx_output: Name = Field("", description="Which output of an ONNX file is the action.")
    raw_observations: bool = Field(False, description="Its VecNormalize scaled only the rewards.")


class OnEnvironment(Schema):
    env_id: str
    env_kwargs: dict[str, Any]

    @staticmethod
    def resolve_env_kwargs(thing: Any) -> dict[str, Any]:
        """An uploaded MDP's hold its whole table."""
        return {} if is_uploaded_mdp(thing.env_id) else dict(thing.env_kwargs)


class OracleOut(OnEnvironment):
    id: int
    name: str
    facts: dict[str, str]
    mean_return: float
    return_error: float = Field(description="The standard error of `mean_return`.")
    random_return: float
    weak: bool = Field(description="Whether it is no better than a random policy.")
    summary: str


class Continuation(Schema, extra="forbid"):
    iterations: int | None = Field(
        None, description="By default those that it had left, or as many again.", examples=[None]
    )


class TableOut(Schema):
    id: int
    name: str
    rows: int
    columns: list[dict[str, Any]] = Field(description="Each one's name, kind and first cells.")
    notes: list[str] = Field(description="What was skipped.")


class RunOut(OnEnvironment):
    id: int
    path: str = Field(validation_alias="get_absolute_url")
    kind: str
    name: str
    group: UUID | None
    oracle_name: str = Field(description="Empty if it has none.")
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
    loss: float | None
    fidelity: float | None = Field(description="Null without an oracle, as is `loss`.")
    validation: Estimate | None
    test: Estimate | None
    branches: list[Branch] = Field(description="The share of states on each side of each `if`.")
    agreement: list[Agreement] = Field(description="With the oracle, by discrete action.")
    python: str
    c: str


class Front(Schema):
    recommended: int = Field(description="An index into `front`.")
    front: list[ProgramOut]
    shortfall: str = Field(description="How it misses a requirement or the oracle's return.")
    played_in: str = Field(description="Where the search's episodes were played.")
    oracle_validation: Estimate | None
    oracle_test: Estimate | None
