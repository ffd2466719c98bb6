"""The launch page's second question: how to search."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from synth_engine import limits
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.settings import PRESETS, Settings, make_settings
from webapp.dsls.library import dsl_names, resolve_dsl
from webapp.forms.blaming import BlamingForm
from webapp.forms.settings import check_search, checked_choices, settings_fields
from webapp.runs.inputs import dsl_of
from webapp.runs.launching import NAME_LENGTH
from webapp.runs.models import Run

PRESET_NOTES = {
    "quick": "A first look",
    "default": "Right for most agents",
    "thorough": "Many times the work, for the last few points",
    "paper": "The plain method: exact search, imitation only",
}
# The DSL as the cloned run copied it. No DSL can have this name, since names are trimmed.
CLONED_DSL = " cloned"
_DEMANDS = ("requirements", "vary")


class SearchForm(BlamingForm):
    """Once valid, `cleaned_data` has the `Dsl` under "dsl" and the `Settings` under "settings"."""

    preset = forms.ChoiceField(choices=[(name, name) for name in PRESETS], initial="default")
    dsl = forms.ChoiceField(label="DSL", required=False, help_text="What programs are made of.")
    seeds = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=limits.QUEUED_RUNS,
        widget=forms.NumberInput({"placeholder": 1}),
        help_text="One run per seed, summarised together.",
    )
    name = forms.CharField(required=False, max_length=NAME_LENGTH, help_text="Optional.")

    def __init__(
        self,
        user: User,
        cloned: Run | None,
        data: QueryDict | None = None,
        initial: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data, initial=initial)
        self.user, self.cloned = user, cloned
        self.fields |= settings_fields()
        choices = [(name, name) for name in dsl_names(user)]
        if cloned:
            choices.insert(0, (CLONED_DSL, f"{cloned.dsl_name}, as in the cloned run"))
        self.fields["dsl"].choices = choices  # type: ignore[attr-defined]

    @property
    def presets(self) -> list[tuple[str, str]]:
        return [(name, PRESET_NOTES[name]) for name in PRESETS]

    @property
    def details(self) -> list[forms.BoundField]:
        return [self[name] for name in Settings.model_fields if name not in ("goal", *_DEMANDS)]

    @property
    def demands(self) -> list[forms.BoundField]:
        return [self[name] for name in _DEMANDS]

    @property
    def demands_are_open(self) -> bool:
        return any(field.value() for field in self.demands)

    @property
    def details_are_open(self) -> bool:
        return any(field.errors or field.value() not in (None, "", False) for field in self.details)

    def clean_dsl(self) -> Dsl:
        name = self.cleaned_data["dsl"] or "control"
        try:
            if self.cloned and name == CLONED_DSL:
                return dsl_of(self.cloned)
            return resolve_dsl(self.user, name)
        except PolicyscopeError as error:
            raise forms.ValidationError(str(error)) from error

    def clean(self) -> dict[str, Any]:
        choices = checked_choices(self, Settings.model_fields)
        if not self.errors:
            self.cleaned_data["settings"] = make_settings(self.cleaned_data["preset"], **choices)
        return self.cleaned_data

    def check_against(self, task: Task, has_oracle: bool) -> None:
        """Refuse now what would be sure to fail in the worker."""
        if not self.is_valid():
            return
        dsl, settings = self.cleaned_data["dsl"], self.cleaned_data["settings"]
        if not has_oracle and settings.goal != "return":
            advice = "Upload or pick one, or choose the goal return."
            self.add_error("goal", f"The goal {settings.goal} needs an oracle. {advice}")
        elif not has_oracle and settings.search == "exact":
            self.add_error("search", "The exact search only imitates, so it needs an oracle.")
        check_search(self, task, dsl, settings)
