"""Forms that launch training and imitation-projection."""

from __future__ import annotations

from typing import Any

from django import forms

from synth_engine import limits
from synth_engine.envs.task import Task
from synth_engine.settings import make_settings
from synth_engine.training.settings import ROUNDS, UPDATES, TrainingSettings, make_training_settings
from webapp.dsls.library import dsl_names, resolve_dsl
from webapp.forms.settings import check_search, checked_choices, settings_fields
from webapp.oracles.forms import TaskForm
from webapp.oracles.launching import PROJECTION_SETTINGS, launch_projection, launch_training
from webapp.runs.models import Run

_LABELS = {"steps": "Steps per iteration", "gamma": "Discount γ", "layers": "Hidden layers"}


class TrainingForm(TaskForm):
    algorithm = forms.ChoiceField(
        required=False,
        choices=[("", "Suit the actions"), ("td3", "TD3"), ("ppo", "PPO")],
        help_text="TD3 for continuous actions, PPO for others.",
    )

    front = ("env", "algorithm", "iterations", "steps")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, schema in TrainingSettings.model_json_schema()["properties"].items():
            number = forms.IntegerField if schema["type"] == "integer" else forms.FloatField
            field = number(
                label=_LABELS.get(name),
                required=False,
                initial=schema.get("default"),
                help_text=schema["description"],
                min_value=schema.get("minimum"),
                max_value=schema.get("maximum"),
            )
            self.fields.setdefault(name, field)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.front]

    @property
    def details(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.front]

    @property
    def details_are_open(self) -> bool:
        return self.is_bound and any(field.errors for field in self.details)

    def training_settings(self, task: Task) -> TrainingSettings | None:
        """Choices are added one by one, so that an error goes to the one that brings it about."""
        made, chosen = None, {}
        for name in ("env", *TrainingSettings.model_fields):
            if name != "env" and self.cleaned_data.get(name) not in (None, ""):
                chosen[name] = self.cleaned_data[name]
            with self.blaming(name):
                made = make_training_settings(task, **chosen)
            if self.errors:
                return None
        return made

    def make(self, task: Task) -> Run | None:
        if not (settings := self.training_settings(task)):
            return None
        return launch_training(self.user, task, settings, self.cleaned_data["name"])


class ProjectionForm(TrainingForm):
    rounds = forms.IntegerField(
        label="Rounds per projection",
        initial=ROUNDS,
        min_value=1,
        max_value=limits.ITERATIONS,
        help_text="Of search, after each update.",
    )
    dsl = forms.ChoiceField(label="DSL", help_text="What programs are made of.")
    warm_start = forms.BooleanField(
        label="Start each projection from the previous program", required=False, initial=True
    )

    front = (*TrainingForm.front, "rounds", "dsl", "warm_start")  # type: ignore[assignment]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["validation_episodes"]
        self.fields["iterations"].initial = UPDATES
        self.fields["dsl"].choices = [(name, name) for name in dsl_names(self.user)]  # type: ignore[attr-defined]
        search = settings_fields()
        self.fields |= {name: search[name] for name in PROJECTION_SETTINGS}
        self.fields["goal"].choices = self.fields["goal"].choices[1:]  # type: ignore[attr-defined]

    def make(self, task: Task) -> Run | None:
        chosen, training = self.cleaned_data, self.training_settings(task)
        given = checked_choices(self, PROJECTION_SETTINGS)
        with self.blaming("dsl"):
            dsl = resolve_dsl(self.user, chosen["dsl"])
        if not training or self.errors:
            return None
        search = make_settings(iterations=chosen["rounds"], **given)
        check_search(self, task, dsl, search)
        if self.errors:
            return None
        return launch_projection(
            self.user, task, dsl, training, search, chosen["warm_start"], chosen["name"]
        )
