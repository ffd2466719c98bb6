"""What is sent to launch each kind of run."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from ninja import Field, Schema
from pydantic import BaseModel, ConfigDict, create_model

from synth_engine import limits
from synth_engine.mdp.settings import Method, SolveSettings
from synth_engine.settings import Settings, make_settings
from synth_engine.training.settings import ROUNDS, TrainingSettings
from webapp.api.schemas import JsonText, Name
from webapp.oracles.launching import PROJECTION_SETTINGS
from webapp.tables import fitting


def choices_among(name: str, settings: type[BaseModel], names: Iterable[str] = ()) -> Any:
    """A model of the named settings, or of all, with their own bounds. Each may be left out."""
    fields: dict[str, Any] = {}
    for each in names or settings.model_fields:
        field = settings.model_fields[each]
        bounded: Any = Annotated[field.annotation, *field.metadata, Field()]
        fields[each] = (bounded | None, Field(None, description=field.description))
    return create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


FitChoices = choices_among("FitChoices", Settings, fitting.SETTINGS)
ProjectionChoices = choices_among("ProjectionChoices", Settings, PROJECTION_SETTINGS)
TrainingChoices = choices_among("TrainingChoices", TrainingSettings)
SolveChoices = choices_among("SolveChoices", SolveSettings)


class Launch(Schema, extra="forbid"):
    oracle: int | Name | None = Field(
        None,
        description="Your oracle's id, or a built-in name. The goal return needs none.",
        examples=["pendulum-td3"],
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


class FileReading(Schema):
    decimal: Literal["", "point", "comma"] = Field("", description="If the numbers do not show it.")
    sheet: Name = Field("", max_length=100, description="If empty, the first that holds a table.")


class FitWish(Schema, extra="forbid"):
    table: int = Field(description="The id of one of your tables.")
    target: str | list[str] = Field(description="The column to predict, or several.")
    kind: Literal["number", "boolean", "category"] | None = Field(
        None, description="By default, what the target's cells suggest.", examples=[None]
    )
    ignore: list[str] = Field([], examples=[[]])
    episode: str | None = Field(None, description="A log's column of episodes.", examples=[None])
    env: Name | None = Field(None, description="A log's environment.", examples=[None])
    env_kwargs: dict[str, Any] | None = Field(None, examples=[None])
    dsl: Name = "control"
    preset: str = "default"
    settings: FitChoices = Field(FitChoices(), examples=[{"seed": 0}])  # type: ignore[valid-type]
    name: Name = ""


class EnvironmentWish(Schema, extra="forbid"):
    env: Name = Field(examples=["Pendulum-v1"])
    env_kwargs: dict[str, Any] = Field({}, examples=[{}])
    name: Name = ""


class TrainingWish(EnvironmentWish):
    training: TrainingChoices = Field(TrainingChoices(), examples=[{"seed": 0}])  # type: ignore[valid-type]


class ProjectionWish(TrainingWish):
    dsl: Name = "control"
    preset: str = "default"
    settings: ProjectionChoices = Field(ProjectionChoices(), examples=[{}])  # type: ignore[valid-type]
    rounds: int = Field(ROUNDS, ge=1, le=limits.ITERATIONS, description="Of search per projection.")
    warm_start: bool = Field(True, description="Start each projection from the previous program.")


class SolveWish(EnvironmentWish):
    resolution: int | None = Field(None, description="A grid's cells a side.", examples=[None])
    settings: SolveChoices = Field(SolveChoices(), examples=[{}])  # type: ignore[valid-type]
    beside: Method | None = Field(None, description="A second method.", examples=[None])


class FileSolveWish(FileReading):
    ignore: list[str] = Field([], description="Columns to leave out.")
    settings: JsonText = Field(
        "", description="A JSON object, as for an environment.", validate_default=True
    )
    beside: Method | Literal[""] = ""
    name: Name = ""
