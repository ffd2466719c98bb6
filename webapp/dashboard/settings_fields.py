"""Form fields for the engine's settings, made from their one definition."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

from synth_engine import limits
from synth_engine.choices import field_schemas
from synth_engine.envs.episodes import check_starts
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.programs import read_program
from synth_engine.settings import PRESETS, Settings, make_settings
from webapp.oracles.fields import BlamingForm

LABELS = {"max_tokens": "Most tokens", "seconds": "Time limit in seconds"}
GOALS = {
    "match": "match: act like the oracle, and keep its return",
    "return": "return: a controller of its own, that earns all it can",
    "fidelity": "fidelity: copy the oracle's actions, whatever that earns",
}
HELP = {
    "goal": "Under return, the program need not resemble the oracle, and no oracle is needed: an "
    "environment is enough."
}
_SCHEMAS = field_schemas(Settings)


def settings_fields() -> dict[str, forms.Field]:
    """One optional field for each setting. Left empty, it takes the preset's value."""
    return {name: _field(name, schema) for name, schema in _SCHEMAS.items()}


def checked_choices(form: BlamingForm, names: Iterable[str]) -> dict[str, Any]:
    """The settings that were given. Every wrong one is marked, each at its own field."""
    given = {name: form.cleaned_data.get(name) for name in names}
    choices: dict[str, Any] = {name: value for name, value in given.items() if value != ""}
    for name, value in choices.items():
        with form.blaming(name):
            make_settings(**{name: value})
    return choices


def check_search(form: BlamingForm, task: Task, dsl: Dsl, settings: Settings) -> None:
    """Mark the settings with which a search on this task could not start."""
    with form.blaming("starts"):
        check_starts(task, settings.starts)
    with form.blaming("start_program"):
        if settings.start_program:
            read_program(settings.start_program, task.signature, dsl)
        elif settings.constants_only:
            raise PolicyscopeError("Tuning only the constants needs a start program.")


def preset_values() -> dict[str, dict[str, Any]]:
    return {preset: make_settings(preset).model_dump() for preset in PRESETS}


def as_preset_and_changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The form values that give these settings: the nearest preset, and what differs from it."""
    candidates = [
        {
            name: settings[name]
            for name in values
            if settings.get(name, values[name]) != values[name]
        }
        | {"preset": preset}
        for preset, values in preset_values().items()
    ]
    return min(candidates, key=len)


def _field(name: str, schema: dict[str, Any]) -> forms.Field:
    common: dict[str, Any] = {
        "label": LABELS.get(name, name.replace("_", " ").capitalize()),
        "help_text": HELP.get(name, schema["description"]),
        "required": False,
    }
    if "enum" in schema:
        labels = GOALS if name == "goal" else {}
        choices = [("", "As the preset"), *((v, labels.get(v, v)) for v in schema["enum"])]
        return forms.ChoiceField(choices=choices, **common)
    if schema["type"] == "boolean":
        return forms.BooleanField(**common)
    if schema["type"] == "string":
        widget = forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"})
        return forms.CharField(max_length=limits.TEXT_CHARACTERS, widget=widget, **common)
    number = forms.IntegerField if schema["type"] == "integer" else forms.FloatField
    return number(**common)
