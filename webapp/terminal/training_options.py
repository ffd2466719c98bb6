"""The command-line options of training."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from synth_engine.choices import field_schemas
from synth_engine.training.settings import TrainingSettings, make_training_settings
from webapp.terminal.options import (
    add_environment_arguments,
    add_json_argument,
    add_setting,
    add_user_argument,
)

if TYPE_CHECKING:
    from synth_engine.envs.task import Task


def add_training_arguments(parser: ArgumentParser, *, without: tuple[str, ...] = ()) -> None:
    add_environment_arguments(parser)
    parser.add_argument("--name", default="", help="What the dashboard calls the run.")
    add_user_argument(parser)
    add_json_argument(parser)
    group = parser.add_argument_group("training settings")
    for name, schema in field_schemas(TrainingSettings).items():
        if name not in without:
            add_setting(group, name, schema)


def training_settings_from(task: Task, options: Mapping[str, Any]) -> TrainingSettings:
    chosen = {name: options.get(name) for name in TrainingSettings.model_fields}
    return make_training_settings(task, **chosen)
