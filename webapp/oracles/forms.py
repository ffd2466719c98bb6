"""Forms that add an oracle: from files, or as a typed program."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from synth_engine import limits
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError, ProgramError
from webapp.oracles import library
from webapp.oracles.fields import AgentForm, ArgumentsField, EnvironmentField


class TaskForm(forms.Form):
    """What these forms share. A `PolicyscopeError` from `make` becomes the form's error."""

    env = EnvironmentField()
    env_kwargs = ArgumentsField()
    name = forms.CharField(required=False, max_length=200, help_text="Optional.")

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user

    def task(self) -> Task:
        return make_task(self.cleaned_data["env"], self.cleaned_data["env_kwargs"])

    def make(self) -> Any:
        raise NotImplementedError

    def submit(self) -> Any:
        """What the form makes, or None if it has errors to show."""
        if self.is_valid():
            try:
                return self.make()
            except PolicyscopeError as error:
                self.add_error(self.field_at_fault(error), str(error))
        return None

    def field_at_fault(self, error: PolicyscopeError) -> str | None:
        return None


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        if not data:
            raise forms.ValidationError("Choose the agent's file.")
        return list(data)


class UploadForm(AgentForm, TaskForm):
    agent = FilesField(
        label="Files",
        help_text="A Stable-Baselines3 .zip or an .onnx file. If it has VecNormalize statistics "
        "(.pkl) or separate weights (.onnx.data), select them together with it.",
    )

    def make(self) -> Any:
        return self.import_files(self.user, self.cleaned_data["agent"], self.cleaned_data["name"])


class ProgramForm(TaskForm):
    program = forms.CharField(
        max_length=limits.TEXT_CHARACTERS,
        strip=False,
        widget=forms.Textarea({"rows": 5, "class": "mono", "spellcheck": "false"}),
        help_text="A formula, such as “if theta_dot > 0 then right else left”, or an S-expression.",
    )

    # The text before, at and after the spot that an error points to.
    fault: tuple[str, str, str] | None = None

    def make(self) -> Any:
        chosen = self.cleaned_data
        return library.program_oracle(
            self.user, chosen["program"], chosen["env"], chosen["env_kwargs"], chosen["name"]
        )

    def field_at_fault(self, error: PolicyscopeError) -> str | None:
        if not isinstance(error, ProgramError):
            return None
        if error.span:
            text, (start, end) = self.cleaned_data["program"], error.span
            self.fault = text[:start], text[start:end] or " ", text[end:]
        return "program"
