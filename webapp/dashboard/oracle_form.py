"""The launch page's first question: which oracle, on which environment."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.files.base import ContentFile
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.loading import BUILTIN_ORACLES
from webapp.dashboard import uploads
from webapp.dashboard.models import Upload
from webapp.oracles import library
from webapp.oracles.fields import AgentForm
from webapp.oracles.models import Oracle
from webapp.runs.environments import environment_name


class OracleForm(AgentForm):
    """Once valid, `cleaned_data["oracle"]` is a measured `Oracle` in the user's library."""

    oracle = forms.ChoiceField(
        label="Or pick an oracle",
        required=False,
        error_messages={"invalid_choice": "That oracle has been deleted. Choose another."},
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
            ("Yours", [(pk, f"{name} ({environment_name(env)})") for pk, name, env in own]),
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
        if picked := chosen["oracle"]:
            return library.oracle_for(self.user, picked, chosen["env"], chosen["env_kwargs"])
        if not self.uploads:
            raise forms.ValidationError("Upload an agent, or pick an oracle.", "no_oracle")
        files = [ContentFile(bytes(upload.data), upload.name) for upload in self.uploads]
        return self.import_files(self.user, files)
