"""Command-line options for the engine's settings, and others that several commands take."""

from __future__ import annotations

import json
from argparse import Action, ArgumentParser, ArgumentTypeError, _ActionsContainer
from collections.abc import Mapping
from typing import Any

from synth_engine.choices import field_schemas
from synth_engine.errors import PolicyscopeError
from synth_engine.settings import PRESETS, Settings, make_settings

KINDS = {"integer": (int, "N"), "number": (float, "X"), "string": (str, "TEXT")}
LISTS = {"requirements": ("--require", "TEXT"), "vary": ("--vary", "NAME=LOW:HIGH")}


def add_settings_arguments(parser: ArgumentParser, *names: str) -> None:
    """Add `--preset`, and an option for each of the named settings or, given none, for all."""
    group = parser.add_argument_group("search settings", "Each one overrides the preset.")
    group.add_argument("--preset", choices=list(PRESETS), default="default")
    schemas = field_schemas(Settings)
    for name in names or schemas:
        add_setting(group, name, schemas[name])


def add_setting(group: _ActionsContainer, name: str, schema: Mapping[str, Any]) -> None:
    option: dict[str, Any] = {"help": schema["description"].replace("If empty", "By default")}
    option["help"] = option["help"].replace(", one to a line", "").replace("%", "%%")
    if name in LISTS:
        flag, metavar = LISTS[name]
        group.add_argument(flag, dest=name, action="extend", nargs="+", metavar=metavar, **option)
        return
    if "enum" in schema:
        option["choices"] = schema["enum"]
    elif schema["type"] == "boolean":
        option |= {"action": "store_true", "default": None}
    else:
        option["type"], option["metavar"] = KINDS[schema["type"]]
    group.add_argument("--" + name.replace("_", "-"), **option)


def settings_from(options: Mapping[str, Any]) -> Settings:
    chosen = {name: options.get(name) for name in Settings.model_fields}
    if chosen.get("vary"):
        from synth_engine.checking.variation import read_ranges

        chosen["vary"] = read_ranges(options["vary"])
    return make_settings(options["preset"], **chosen)


def add_environment_arguments(parser: ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--env", required=required, metavar="ID", help="A Gymnasium environment.")
    add_environment_options(parser)


def add_environment_options(parser: ArgumentParser) -> None:
    """Both end up in `env_kwargs`, which is None if neither is given."""
    parser.add_argument(
        "--env-kwargs",
        action=_AddArguments,
        type=json_object,
        metavar="JSON",
        help="The environment's arguments, such as '{\"g\": 9.81}'.",
    )
    parser.add_argument(
        "--wrapper",
        action=_AddArguments,
        dest="env_kwargs",
        type=lambda name: {"wrappers": [name]},
        metavar="NAME",
        help="Wrap the environment: frame_stack:N, frame_stack_zeros:N, time_feature, "
        "rescale_action, rescale_observation or flatten. May be repeated, the innermost first.",
    )


class _AddArguments(Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        both = [getattr(namespace, self.dest) or {}, values]
        merged = both[0] | both[1]
        if all(isinstance(each.get("wrappers"), list) for each in both):
            merged["wrappers"] = both[0]["wrappers"] + both[1]["wrappers"]
        setattr(namespace, self.dest, merged)


def add_oracle_arguments(parser: ArgumentParser, meaning: str) -> None:
    add = parser.add_argument_group("the oracle").add_argument
    add("--oracle", metavar="NAME|FILE", help=f"A built-in name, zip or ONNX. {meaning}")
    add("--normalize", metavar="FILE", help="The oracle's VecNormalize statistics.")
    add("--raw-observations", action="store_true", help="The oracle needs no statistics.")
    add("--output-reading", metavar="READING", help="What an ONNX file's output means.")
    add("--onnx-output", metavar="NAME", help="Which output of an ONNX file is the action.")


def oracle_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given of the options that say how to read an oracle."""
    names = ("normalize", "raw_observations", "output_reading", "onnx_output")
    given = {name: options[name] for name in names if options[name]}
    if given and not options["oracle"]:
        raise PolicyscopeError(f"--{next(iter(given)).replace('_', '-')} goes with --oracle.")
    return given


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
