"""What every class of settings shares: checking choices, and describing its fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from synth_engine.errors import PolicyscopeError

Model = TypeVar("Model", bound=BaseModel)


def choose(model: type[Model], choices: Mapping[str, Any], **defaults: Any) -> Model:
    """The choices on top of `defaults` and the model's own. None is no choice."""
    given = {name: value for name, value in choices.items() if value is not None}
    try:
        return model(**defaults | given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise PolicyscopeError(
            f"The setting {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}."
        ) from None


def field_schemas(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """Each field's JSON schema. An optional field has the type and bounds of its values."""
    schemas = model.model_json_schema()["properties"]
    return {name: schema | schema.get("anyOf", [{}])[0] for name, schema in schemas.items()}
