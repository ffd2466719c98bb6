"""Form fields for the engine's settings, made from their one definition."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from django import forms

from synth_engine import limits
from synth_engine.choices import field_schemas
from synth_engine.settings import PRESETS, Settings, make_settings

LABELS = {"max_tokens": "Most tokens", "seconds": "Time limit in seconds"}
_SCHEMAS = field_schemas(Settings)


def settings_fields() -> dict[str, forms.Field]:
    """One optional field for each setting. Left empty, it takes the preset's value."""
    return {name: _field(name, schema) for name, schema in _SCHEMAS.items()}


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
        "help_text": schema["description"],
        "required": False,
    }
    if "enum" in schema:
        choices = [("", "As the preset"), *((value, value) for value in schema["enum"])]
        return forms.ChoiceField(choices=choices, **common)
    if schema["type"] == "boolean":
        return forms.BooleanField(**common)
    if schema["type"] == "string":
        widget = forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"})
        return forms.CharField(max_length=limits.TEXT_CHARACTERS, widget=widget, **common)
    number = forms.IntegerField if schema["type"] == "integer" else forms.FloatField
    return number(**common)
