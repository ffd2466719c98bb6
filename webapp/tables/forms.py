from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django import forms

from synth_engine.errors import PolicyscopeError
from synth_engine.settings import Settings, make_settings
from webapp.dsls.library import dsl_names
from webapp.forms.blaming import BlamingForm
from webapp.forms.environment import EnvironmentField, TaskFields
from webapp.forms.files import FILE_TYPES, decimal_field, sheet_field
from webapp.forms.settings import settings_fields
from webapp.tables.fitting import SETTINGS
from webapp.tables.models import StoredTable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from synth_engine.envs.task import Task

LOG_FIELDS = ("episode", "env", "env_kwargs", "wrappers")


class UploadForm(BlamingForm):
    main_field = "file"

    file = forms.FileField(
        label="CSV file or workbook",
        help_text="One example in each row, under a row of column names.",
        widget=forms.FileInput({"accept": FILE_TYPES}),
    )
    decimal = decimal_field()
    sheet = sheet_field()


class FitForm(TaskFields):
    task: Task | None = None

    target = forms.ChoiceField(help_text="The column that programs predict.")
    kind = forms.ChoiceField(
        label="Read the target as",
        choices=[
            ("", "What its cells suggest"),
            ("number", "A number"),
            ("boolean", "True or false"),
            ("category", "A category"),
        ],
        required=False,
    )
    more_targets = forms.MultipleChoiceField(required=False)
    inputs = forms.MultipleChoiceField(error_messages={"required": "Choose at least one input."})
    episode = forms.ChoiceField(
        label="Episode column",
        help_text="Whole episodes are then held out, and programs may have memory.",
        required=False,
    )
    env = EnvironmentField(
        required=False,
        help_text="Optional. The inputs are its observations and the targets its actions, and the "
        "programs are played in it.",
    )
    dsl = forms.ChoiceField(label="DSL", help_text="What programs are built from.")
    preset = forms.ChoiceField(
        choices=[
            ("quick", "Quick"),
            ("default", "Default"),
            ("thorough", "Thorough"),
            ("paper", "The paper's exact search"),
        ],
        initial="default",
    )
    decimal = decimal_field()

    def __init__(self, owner: User, table: StoredTable, data: Any = None) -> None:
        every = [column["name"] for column in table.columns]
        usable = [column["name"] for column in table.columns if not column["left_out"]]
        initial = {"target": usable[-1] if usable else "", "inputs": usable}
        super().__init__(data, initial=initial | {"decimal": table.decimal})
        options = {
            "target": every,
            "more_targets": usable,
            "inputs": usable,
            "episode": ["", *every],
            "dsl": dsl_names(owner),
        }
        for field, names in options.items():
            self.fields[field].choices = [(name, name or "None") for name in names]  # type: ignore[attr-defined]
        self.fields |= {name: f for name, f in settings_fields().items() if name in SETTINGS}

    def clean(self) -> None:
        for name, value in self._choices().items():
            try:
                make_settings(**{name: value})
            except PolicyscopeError as error:
                self.add_error(name, str(error))
        if self.cleaned_data.get("env"):
            self.task = self.find_task()
        elif self.cleaned_data.get("env_kwargs") or self.cleaned_data.get("wrappers"):
            self.add_error("env", "Choose the environment that the arguments or wrappers are for.")

    def targets(self) -> list[str]:
        return [self.cleaned_data["target"], *self.cleaned_data["more_targets"]]

    def log_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in LOG_FIELDS]

    def is_log(self) -> bool:
        return any(self.data.get(name) or name in self.errors for name in LOG_FIELDS)

    def more_settings(self) -> list[forms.BoundField]:
        return [self[name] for name in (*SETTINGS, "decimal")]

    def has_faulty_setting(self) -> bool:
        return any(field.errors for field in self.more_settings())

    def settings(self) -> Settings:
        return make_settings(self.cleaned_data["preset"], **self._choices())

    def _choices(self) -> dict[str, Any]:
        return {name: self.cleaned_data.get(name) for name in SETTINGS if self.data.get(name)}
