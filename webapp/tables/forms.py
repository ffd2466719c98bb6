from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django import forms

from webapp.dashboard.settings_fields import settings_fields
from webapp.dsls.library import dsl_names
from webapp.tables.fitting import SETTINGS
from webapp.tables.models import StoredTable

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class UploadForm(forms.Form):
    file = forms.FileField(
        label="CSV or TSV file",
        help_text="One example in each row, under a row of column names.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.tab"}),
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        choices=[("", "As the numbers show"), ("point", "Point: 1.5"), ("comma", "Comma: 1,5")],
        required=False,
    )


class FitForm(forms.Form):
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
    inputs = forms.MultipleChoiceField(error_messages={"required": "Choose at least one input."})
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

    def __init__(self, owner: User, table: StoredTable, data: Any = None) -> None:
        usable = [column["name"] for column in table.columns if not column["left_out"]]
        super().__init__(data, initial={"target": usable[-1] if usable else "", "inputs": usable})
        options = {
            "target": [column["name"] for column in table.columns],
            "inputs": usable,
            "dsl": dsl_names(owner),
        }
        for field, names in options.items():
            self.fields[field].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        self.fields |= {name: f for name, f in settings_fields().items() if name in SETTINGS}
        self.usable = usable

    def ignored(self) -> set[str]:
        return set(self.usable) - set(self.cleaned_data["inputs"])

    def more_settings(self) -> list[forms.BoundField]:
        return [self[name] for name in SETTINGS]

    def settings(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in SETTINGS if self.data.get(name)}
