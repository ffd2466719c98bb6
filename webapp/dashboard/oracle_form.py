"""The launch page's first question: which oracle, on which environment."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.files.base import ContentFile
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.loading import BUILTIN_ORACLES
from synth_engine.oracles.network import READINGS
from synth_engine.oracles.stored import restore
from webapp.dashboard import uploads
from webapp.dashboard.models import Upload
from webapp.oracles import library
from webapp.oracles.models import Oracle


class ArgumentsField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        # Django would show nothing as "null", and text from the page's query in quotes.
        return (value or "") if isinstance(value, str | None) else super().prepare_value(value)


class OracleForm(forms.Form):
    """Once valid, `cleaned_data["oracle"]` is a measured `Oracle` in the user's library."""

    oracle = forms.ChoiceField(
        label="Or pick an oracle",
        required=False,
        error_messages={"invalid_choice": "That oracle has been deleted. Choose another."},
    )
    env = forms.CharField(
        label="Environment",
        required=False,
        max_length=200,
        help_text="If empty, the oracle's own, or the one that fits the file.",
        widget=forms.TextInput({"list": "environments", "placeholder": "Suggested by the oracle"}),
    )
    env_kwargs = ArgumentsField(
        label="Environment arguments",
        required=False,
        help_text='A JSON object, such as {"g": 9.81}.',
        error_messages={"invalid": 'The arguments must be a JSON object, such as {"g": 9.81}.'},
        widget=forms.TextInput({"class": "mono"}),
    )
    output_reading = forms.ChoiceField(
        label="What an ONNX file's output means",
        required=False,
        choices=[("", "Work it out from the file"), *READINGS.items()],
    )
    raw_observations = forms.BooleanField(
        label="It was trained on raw observations",
        required=False,
        help_text="For an agent whose VecNormalize scaled only the rewards.",
    )

    def __init__(
        self,
        user: User,
        data: QueryDict | None = None,
        files: MultiValueDict[str, Any] | None = None,
        initial: dict[str, Any] | None = None,
    ) -> None:
        self.user = user
        self.new_files = files.getlist("files") if files else []
        self.uploads: list[Upload] = []
        if data is not None:
            data = data.copy()
            named = [pk for pk in data.getlist("upload") if pk.isdecimal() and len(pk) < 19]
            self.uploads = list(Upload.objects.filter(owner=user, pk__in=named))
            if self.new_files:
                data["oracle"] = ""
        super().__init__(data, initial=initial)
        own = Oracle.objects.filter(owner=user).values_list("pk", "name", "env_id")
        self.fields["oracle"].choices = [  # type: ignore[attr-defined]
            ("", "None"),
            ("Yours", [(pk, f"{name} ({env_id})") for pk, name, env_id in own]),
            ("Built in", [(name, f"{name}: {it.summary}") for name, it in BUILTIN_ORACLES.items()]),
        ]

    @property
    def is_empty(self) -> bool:
        return self.has_error(NON_FIELD_ERRORS, "no_oracle")

    @property
    def problems(self) -> list[str]:
        """What is shown beside the oracle: every error but that of its own field."""
        return [str(text) for name in self.errors if name != "oracle" for text in self.errors[name]]

    @property
    def has_options(self) -> bool:
        return any(
            self[name].value() for name in ("env_kwargs", "output_reading", "raw_observations")
        )

    def clean(self) -> dict[str, Any]:
        try:
            self._update_uploads()
            if not self.errors:
                self.cleaned_data["oracle"] = self._oracle()
        except PolicyscopeError as error:
            raise forms.ValidationError(str(error)) from error
        return self.cleaned_data

    def _update_uploads(self) -> None:
        picked, removed = self.cleaned_data.get("oracle"), self.data.get("remove")
        dropped = [upload for upload in self.uploads if picked or str(upload.pk) == removed]
        self.uploads = [upload for upload in self.uploads if upload not in dropped]
        uploads.discard(dropped)
        if self.new_files:
            self.uploads = uploads.add_files(self.user, self.uploads, self.new_files)

    def _oracle(self) -> Oracle:
        chosen = self.cleaned_data
        if chosen["oracle"]:
            return oracle_for(self.user, chosen["oracle"], chosen["env"], chosen["env_kwargs"])
        if not self.uploads:
            raise forms.ValidationError("Upload an agent, or pick an oracle.", "no_oracle")
        return library.import_upload(
            self.user,
            [ContentFile(bytes(upload.data), upload.name) for upload in self.uploads],
            chosen["env"],
            chosen["env_kwargs"],
            output_reading=chosen["output_reading"] or None,
            raw_observations=chosen["raw_observations"],
        )


def oracle_for(
    user: User, name_or_id: str, env_id: str | None, env_kwargs: dict[str, Any] | None
) -> Oracle:
    """A built-in oracle or one of the user's, measured on the task that is asked for."""
    if not name_or_id.isdecimal():
        return library.builtin_oracle(user, name_or_id, env_id, env_kwargs)
    oracle = Oracle.objects.filter(owner=user, pk=name_or_id[:19]).first()
    if not oracle:
        raise PolicyscopeError(f"You have no oracle with the id {name_or_id}.")
    if env_kwargs is None and (env_id or oracle.env_id).lower() == oracle.env_id.lower():
        return oracle
    task = make_task(env_id or oracle.env_id, env_kwargs)
    return library.keep(user, restore(bytes(oracle.data), task, oracle.name), oracle.name)
