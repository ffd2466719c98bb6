"""The fields that several forms ask for an environment by."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from synth_engine import limits
from synth_engine.envs import wrappers
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.fitting import MisfitError
from webapp.forms.blaming import BlamingForm

TaskMaker = Callable[[str, dict[str, Any] | None], Task]


class EnvironmentField(forms.CharField):
    """Suggests the ids that `forms/environments.html` lists."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            label="Environment",
            max_length=200,
            widget=forms.TextInput({"list": "environments", "autocomplete": "off"}),
            error_messages={"required": "Choose an environment."},
            **options,
        )


class ArgumentsField(forms.CharField):
    """An environment's keyword arguments, or None where the field is left empty."""

    def __init__(self, example: str = '{"g": 9.81}') -> None:
        super().__init__(
            label="Environment arguments",
            required=False,
            max_length=limits.TEXT_CHARACTERS,
            help_text=f"Optional. A JSON object, such as {example}.",
            error_messages={"invalid": f"The arguments must be a JSON object, such as {example}."},
            widget=forms.TextInput({"class": "mono"}),
        )

    def clean(self, value: Any) -> dict[str, Any] | None:
        if not (text := super().clean(value)):
            return None
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise forms.ValidationError(self.error_messages["invalid"], "invalid")
        return arguments


class WrappersInput(forms.TextInput):
    """A list that can be typed, beside a menu that adds to it."""

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        offered = [
            (":".join([name, *map(str, wrapper.defaults)]), wrapper.label)
            for name, wrapper in wrappers.WRAPPERS.items()
        ]
        context = {"input": super().render(*args, **kwargs), "offered": offered}
        return render_to_string("forms/wrappers.html", context)


class WrappersField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            max_length=400,
            help_text="Optional. Innermost first.",
            widget=WrappersInput({"class": "mono grow", "autocomplete": "off"}),
        )

    def clean(self, value: Any) -> list[str]:
        chosen: list[str] = super().clean(value).replace(",", " ").split()
        try:
            wrappers.parse(chosen)
        except PolicyscopeError as error:
            raise forms.ValidationError(str(error)) from error
        return chosen


class TaskFields(BlamingForm):
    env = EnvironmentField()
    env_kwargs = ArgumentsField()
    wrappers = WrappersField()

    def find_task(self, make: TaskMaker = make_task, otherwise: str = "env") -> Task | None:
        """The task, or else an error at the field without which there would be one."""
        if any(name in self.errors for name in TaskFields.base_fields):
            return None
        env, given, added = (self.cleaned_data[name] for name in TaskFields.base_fields)
        inner = (given or {}).get(wrappers.ARGUMENT, [])
        wrapped = given
        if added and isinstance(inner, list):
            wrapped = {**(given or {}), wrappers.ARGUMENT: inner + added}
        try:
            return make(env, wrapped)
        except PolicyscopeError as error:
            if added and _works(make, env, given):
                field = "wrappers"
            elif wrapped and _works(make, env, None):
                field = "env_kwargs"
            else:
                field = "env" if env or isinstance(error, MisfitError) else otherwise
            self.add_error(field, str(error))
        return None


def as_field_values(env_id: str, kwargs: Mapping[str, Any]) -> dict[str, str]:
    """What to type into `TaskFields` for this task."""
    own = dict(kwargs)
    added = own.pop(wrappers.ARGUMENT, [])
    arguments = json.dumps(own, ensure_ascii=False) if own else ""
    return {"env": env_id, "env_kwargs": arguments, "wrappers": ", ".join(added)}


def _works(make: TaskMaker, env: str, kwargs: dict[str, Any] | None) -> bool:
    with suppress(PolicyscopeError):
        return bool(make(env, kwargs))
    return False
