"""The fields that several forms ask an environment or an agent's file by."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files import File

from synth_engine import limits
from synth_engine.oracles.readings import READINGS
from webapp.oracles import library
from webapp.oracles.models import Oracle


class EnvironmentField(forms.CharField):
    """Suggests the ids that `oracles/environments.html` lists."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            label="Environment",
            max_length=200,
            widget=forms.TextInput({"list": "environments", "autocomplete": "off"}),
            error_messages={"required": "Choose an environment."},
            **options,
        )


class ArgumentsField(forms.CharField):
    """An environment's keyword arguments, or None where the field is left empty."""

    def __init__(self, example: str = '{"g": 9.81}') -> None:
        super().__init__(
            label="Environment arguments",
            required=False,
            max_length=limits.TEXT_CHARACTERS,
            help_text=f"Optional. A JSON object, such as {example}.",
            error_messages={"invalid": f"The arguments must be a JSON object, such as {example}."},
            widget=forms.TextInput({"class": "mono"}),
        )

    def clean(self, value: Any) -> dict[str, Any] | None:
        if not (text := super().clean(value)):
            return None
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise forms.ValidationError(self.error_messages["invalid"], "invalid")
        return arguments


class AgentForm(forms.Form):
    """How to read an agent's files, and on which task."""

    env = EnvironmentField(required=False, help_text="If empty, the one that fits the agent.")
    env_kwargs = ArgumentsField()
    output_reading = forms.ChoiceField(
        label="What an ONNX file's output means",
        required=False,
        choices=[("", "Work it out from the file"), *READINGS.items()],
    )
    raw_observations = forms.BooleanField(
        label="It was trained on raw observations",
        required=False,
        help_text="For an agent whose VecNormalize scaled only the rewards.",
    )

    def import_files(self, user: User, files: Iterable[File[Any]], name: str = "") -> Oracle:
        chosen = self.cleaned_data
        return library.import_upload(
            user,
            files,
            chosen["env"],
            chosen["env_kwargs"],
            name,
            chosen["output_reading"],
            chosen["raw_observations"],
        )
