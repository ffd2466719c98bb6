from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from django import forms

from synth_engine import limits
from synth_engine.errors import PolicyscopeError, ProgramError
from synth_engine.language.dsl import (
    Definition,
    Dsl,
    definitions_text,
    dsl_text,
    parse_definitions,
    parse_dsl,
)
from synth_engine.language.memory import ALL_PRIMITIVES
from synth_engine.language.printing import number_text
from webapp.dsls.library import dsl_names
from webapp.dsls.models import NAME_LENGTH, StoredDsl

if TYPE_CHECKING:
    from django.contrib.auth.models import User
    from django.http import QueryDict

EXAMPLES = """\
deadband = (lambda (width x) (if (gt (abs x) width) x 0))
twice = (lambda (f x) (f (f x)))"""


class ImportForm(forms.Form):
    file = forms.FileField(label="Import a DSL file")


class LanguageForm(forms.Form):
    """All of a DSL but its name. Once valid, it has `dsl`; a bad definition sets `excerpt`."""

    primitives = forms.MultipleChoiceField(choices=[(p, p) for p in ALL_PRIMITIVES], required=False)
    constants = forms.CharField(
        help_text="Separated by spaces. Exact search uses only these.", required=False
    )
    free_constants = forms.BooleanField(
        help_text="Guided search may also fit constants of its own.", required=False
    )
    scaled_actions = forms.BooleanField(
        help_text="As in the paper, −1 and 1 stand for the bounds of a continuous action. "
        "Otherwise a program gives the action in the environment's own units.",
        required=False,
    )
    definitions = forms.CharField(
        label="Your own functions",
        help_text="Each is name = lambda term. It may use any primitive, ticked or not, and the "
        "functions above it. # starts a comment.",
        required=False,
        widget=forms.Textarea(
            {"class": "mono", "rows": 7, "placeholder": EXAMPLES, "spellcheck": "false"}
        ),
    )

    dsl: Dsl
    defined: tuple[Definition, ...] = ()
    excerpt: Excerpt | None = None

    def clean_constants(self) -> tuple[float, ...]:
        line = " ".join(self.cleaned_data["constants"].split())
        try:
            return parse_dsl(f"primitives: add\nconstants: {line}").constants
        except PolicyscopeError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_definitions(self) -> str:
        text: str = self.cleaned_data["definitions"].replace("\r\n", "\n")
        try:
            self.defined = parse_definitions(text)
        except PolicyscopeError as error:
            if isinstance(error, ProgramError) and error.span:
                self.excerpt = Excerpt.of(self.data["definitions"], text, error.span)
            raise forms.ValidationError(str(error)) from None
        return text

    def clean(self) -> None:
        if self.errors.keys() - {"name"}:
            return
        chosen = self.cleaned_data
        self.dsl = Dsl(
            chosen.get("name", ""),
            tuple(dict.fromkeys(chosen["primitives"])),
            chosen["constants"],
            chosen["free_constants"],
            self.defined,
            chosen["scaled_actions"],
        )
        try:
            parse_dsl(self.text())
        except PolicyscopeError as error:
            raise forms.ValidationError(str(error)) from None

    def text(self) -> str:
        """The DSL's file, with its definitions as typed, so that comments and layout survive."""
        return stored_text(self.dsl, self.cleaned_data["definitions"])


class DslForm(LanguageForm):
    name = forms.CharField(max_length=NAME_LENGTH)

    def __init__(self, owner: User, stored: StoredDsl | None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.taken = set(dsl_names(owner)) - {stored and stored.name}

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if name in self.taken:
            raise forms.ValidationError(f"There is already a DSL called {name}.")
        return name


class StepForm(forms.Form):
    """The problem and settings that the editor sizes a step of exact search for."""

    inputs = forms.IntegerField(initial=3, min_value=1, max_value=limits.OBSERVATIONS)
    choices = forms.IntegerField(
        label="Discrete actions", initial=0, min_value=0, max_value=limits.ACTIONS
    )
    tokens = forms.IntegerField(label="Program tokens", initial=15, min_value=1, max_value=100)
    rows = forms.IntegerField(initial=1000, min_value=1, max_value=limits.TABLE_ROWS)
    edit_size = forms.IntegerField(label="Edit size d", initial=5, min_value=1, max_value=12)
    edits = forms.IntegerField(label="Edits at once n", initial=1, min_value=1, max_value=3)


@dataclasses.dataclass(frozen=True)
class Excerpt:
    """The lines around an error, cut at its span."""

    line: int
    before: str
    fault: str
    after: str

    @classmethod
    def of(cls, typed: str, stripped: str, span: tuple[int, int]) -> Excerpt:
        start, end = span
        blank_lines = typed[: len(typed) - len(typed.lstrip())].count("\n")
        return cls(
            line=1 + blank_lines + stripped.count("\n", 0, start),
            before=stripped[:start].rpartition("\n")[2],
            fault=stripped[start:end] or " ",
            after=stripped[end:].partition("\n")[0],
        )


def initial_values(text: str) -> dict[str, Any]:
    """What the editor shows for a DSL's text."""
    dsl = parse_dsl(text)
    return {
        "name": dsl.name,
        "primitives": dsl.primitives,
        "constants": " ".join(map(number_text, dsl.constants)),
        "free_constants": dsl.free_constants,
        "scaled_actions": dsl.scaled_actions,
        "definitions": definitions_text(text),
    }


def typed_values(data: QueryDict) -> dict[str, Any]:
    """What the editor showed when it sent this, errors and all."""
    form = LanguageForm(data)
    return {name: form[name].value() for name in form.fields}


def stored_text(dsl: Dsl, definitions: str) -> str:
    heading = dsl_text(dataclasses.replace(dsl, definitions=()))
    return heading + (f"{definitions}\n" if definitions else "")
