"""Forms that make something for one task, and the one that takes a typed oracle."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User

from synth_engine import limits
from synth_engine.envs.task import Task
from synth_engine.envs.watch import EnvironmentFault
from synth_engine.errors import PolicyscopeError, ProgramError
from webapp.oracles import library
from webapp.oracles.fields import TaskFields


class NameForm(forms.Form):
    name = forms.CharField(required=False, max_length=200, help_text="Optional.")


class TaskForm(NameForm, TaskFields):
    """What these forms share. A `PolicyscopeError` from `make` becomes the form's error."""

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user

    def make(self, task: Task) -> Any:
        raise NotImplementedError

    def submit(self) -> Any:
        """What the form makes, or None if it has errors to show."""
        self.is_valid()
        if (task := self.find_task()) and not self.errors:
            try:
                return self.make(task)
            except PolicyscopeError as error:
                self.add_error(self.field_at_fault(error), str(error))
        return None

    def field_at_fault(self, error: PolicyscopeError) -> str | None:
        return None


class ProgramForm(TaskForm):
    program = forms.CharField(
        max_length=limits.TEXT_CHARACTERS,
        strip=False,
        widget=forms.Textarea({"rows": 5, "class": "mono", "spellcheck": "false"}),
        help_text="A formula, such as “if theta_dot > 0 then right else left”, or an S-expression.",
    )

    # The text before, at and after the spot that an error points to.
    fault: tuple[str, str, str] | None = None

    def make(self, task: Task) -> Any:
        chosen = self.cleaned_data
        return library.program_oracle(self.user, chosen["program"], task, chosen["name"])

    def field_at_fault(self, error: PolicyscopeError) -> str | None:
        if isinstance(error, EnvironmentFault):
            return "env"
        if isinstance(error, ProgramError) and error.span:
            text, (start, end) = self.cleaned_data["program"], error.span
            self.fault = text[:start], text[start:end] or " ", text[end:]
        return "program"
