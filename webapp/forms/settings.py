"""Form fields for the engine's settings, made from their one definition."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

from synth_engine import limits
from synth_engine.checking.requirements import read_requirement
from synth_engine.checking.variation import read_ranges, variation_of
from synth_engine.choices import field_schemas
from synth_engine.envs.episodes import check_starts
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.settings import PRESETS, Settings, make_settings
from webapp.forms.blaming import BlamingForm
from webapp.forms.step_size import StepSize, size_step

LABELS = {"max_tokens": "Most tokens", "seconds": "Time limit in seconds", "vary": "Ranges"}
GOALS = {
    "match": "match: act like the oracle, and keep its return",
    "return": "return: a controller of its own, that earns all it can",
    "fidelity": "fidelity: copy the oracle's actions, whatever that earns",
}
HELP = {
    "goal": "Under return, the program need not resemble the oracle, and no oracle is needed: an "
    "environment is enough.",
    "requirements": "What the recommended program must meet, one to a line: always C, within N "
    "steps C, after N steps C or everywhere C. C is a formula over the variables and actions.",
    "vary": "What to search across, one to a line: NAME=LOW:HIGH, for a parameter, the start of a "
    "variable, sensor_noise or action_delay.",
}
TYPICAL_TOKENS = 15
_SCHEMAS = field_schemas(Settings)


class LinesField(forms.CharField):
    """A list, typed one item to a line."""

    def __init__(self, example: str, **options: Any) -> None:
        looks = {"rows": 3, "class": "mono", "spellcheck": "false", "placeholder": example}
        super().__init__(max_length=limits.TEXT_CHARACTERS, widget=forms.Textarea(looks), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class RangesField(LinesField):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{name}={low}:{high}" for name, (low, high) in value.items())
        return value

    def clean(self, value: Any) -> Any:
        try:
            return read_ranges(super().clean(value))
        except PolicyscopeError as error:
            raise forms.ValidationError(str(error)) from error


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
    from synth_engine.search.feasibility import check_feasible

    with form.blaming("starts"):
        check_starts(task, settings.starts)
    if settings.vary:
        with form.blaming("vary"):
            variation_of(task, settings.vary)
    for line in settings.requirements:
        with form.blaming("requirements", line):
            read_requirement(line, task)
    with form.blaming("start_program", settings.start_program or ""):
        check_feasible(task.signature, dsl, settings)
    is_one_step = settings.constants_only or settings.iterations * settings.steps == 1
    if settings.search == "exact" and not is_one_step and not form.errors:
        tokens, step = typical_step(task, dsl, settings)
        if step.is_refused:
            form.add_error(
                "edit_size",
                f"From a program of {tokens} tokens, one step would cover {step.programs} "
                "programs, which is past the limit. Lower the edit size or the number of edits, or "
                "choose a smaller DSL.",
            )


def typical_step(task: Task, dsl: Dsl, settings: Settings) -> tuple[int, StepSize]:
    """The tokens of a program that an exact search soon reaches, and a step from there."""
    tokens = min(settings.max_tokens or TYPICAL_TOKENS, TYPICAL_TOKENS)
    return tokens, size_step(
        dsl,
        inputs=len(task.signature.inputs),
        choices=len(task.signature.output.names) if task.discrete else 0,
        tokens=tokens,
        rows=settings.oracle_episodes * task.horizon,
        edit_size=settings.edit_size,
        edits=settings.edits,
    )


def preset_values() -> dict[str, dict[str, Any]]:
    return {preset: make_settings(preset).model_dump(mode="json") for preset in PRESETS}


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
    if name == "requirements":
        return LinesField("always abs(theta) < 0.1", **common)
    if name == "vary":
        return RangesField("action_delay=0:1", **common)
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
