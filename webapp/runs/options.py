"""Command-line options for the engine's settings, and others that several commands take."""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer
from collections.abc import Mapping
from typing import Any

from synth_engine.choices import field_schemas
from synth_engine.settings import PRESETS, Settings, make_settings

KINDS = {"integer": (int, "N"), "number": (float, "X"), "string": (str, "TEXT")}


def add_settings_arguments(parser: ArgumentParser, *names: str) -> None:
    """Add `--preset`, and an option for each of the named settings or, given none, for all."""
    group = parser.add_argument_group("search settings", "Each one overrides the preset.")
    group.add_argument("--preset", choices=list(PRESETS), default="default")
    schemas = field_schemas(Settings)
    for name in names or schemas:
        add_setting(group, name, schemas[name])


def add_setting(group: _ActionsContainer, name: str, schema: Mapping[str, Any]) -> None:
    option: dict[str, Any] = {"help": schema["description"].replace("If empty", "By default")}
    if "enum" in schema:
        option["choices"] = schema["enum"]
    elif schema["type"] == "boolean":
        option |= {"action": "store_true", "default": None}
    else:
        option["type"], option["metavar"] = KINDS[schema["type"]]
    group.add_argument("--" + name.replace("_", "-"), **option)


def settings_from(options: Mapping[str, Any]) -> Settings:
    chosen = {name: options.get(name) for name in Settings.model_fields}
    return make_settings(options["preset"], **chosen)


def add_environment_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--env", required=True, metavar="ID", help="A Gymnasium environment id.")
    parser.add_argument(
        "--env-kwargs",
        type=json_object,
        default={},
        metavar="JSON",
        help="The environment's arguments, such as '{\"g\": 9.81}'.",
    )


def add_user_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--user", metavar="NAME", help="Whose run it is. By default, the owner's.")


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print the result as one JSON object.")


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"this is not JSON: {error}") from error
    if not isinstance(value, dict):
        raise ArgumentTypeError("give a JSON object, such as '{\"g\": 9.81}'")
    return value
