from typing import Any

from django import forms

from synth_engine.choices import field_schemas
from synth_engine.experiments.settings import Reproduction

FIELDS = {
    "examples": ("programs", "edit_size", "iterations", "seed"),
    "expert": ("seeds", "episodes", "edit_size", "iterations", "seed"),
    "td3": ("seeds", "episodes", "edit_size", "iterations", "seed"),
}


class ReproductionForm(forms.Form):
    """One experiment's settings, with the engine's own bounds and descriptions."""

    def __init__(self, experiment: str, data: Any = None) -> None:
        super().__init__(data, prefix=experiment)
        schemas = field_schemas(Reproduction)
        for name in FIELDS[experiment]:
            schema = schemas[name]
            self.fields[name] = forms.IntegerField(
                required=False,
                initial=schema["default"],
                min_value=schema["minimum"],
                max_value=schema["maximum"],
                help_text=schema["description"],
            )
