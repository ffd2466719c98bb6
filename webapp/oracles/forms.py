"""Forms that make something for one task, and the one that takes a typed oracle."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User

from synth_engine import limits
from synth_engine.envs.task import Task
from synth_engine.oracles.program import ProgramOracle
from webapp.forms.environment import TaskFields
from webapp.oracles import library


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
            with self.blaming(None):
                return self.make(task)
        return None


class ProgramForm(TaskForm):
    program = forms.CharField(
        max_length=limits.TEXT_CHARACTERS,
        strip=False,
        widget=forms.Textarea({"rows": 5, "class": "mono", "spellcheck": "false"}),
        help_text="A formula, such as “if theta_dot > 0 then right else left”, or an S-expression.",
    )

    def make(self, task: Task) -> Any:
        text = self.cleaned_data["program"]
        with self.blaming("program", text):
            oracle = ProgramOracle(task, text)
        if self.errors:
            return None
        name = self.cleaned_data["name"] or f"Program for {task.env_id}"
        return library.keep(self.user, oracle, name)
