"""What the forms that read a table or an MDP have in common."""

from django import forms

from synth_engine.errors import PolicyscopeError, SettingError

FILE_TYPES = ".csv,.tsv,.txt,.tab,.xlsx,.xlsm,.xls,.ods"


class ChoicesForm(forms.Form):
    # Where a fault goes that names no field of this form.
    main_field: str | None = None

    def refuse(self, error: PolicyscopeError) -> None:
        """Show the fault beside the field that can mend it."""
        choice = error.setting if isinstance(error, SettingError) else None
        self.add_error(choice if choice in self.fields else self.main_field, str(error))


def decimal_field() -> forms.Field:
    return forms.ChoiceField(
        label="Decimal mark",
        choices=[("", "As the numbers show"), ("point", "Point: 1.5"), ("comma", "Comma: 1,5")],
        required=False,
    )


def sheet_field() -> forms.Field:
    return forms.CharField(
        help_text="Of a workbook. If empty, the first that holds a table.",
        max_length=100,
        required=False,
    )
