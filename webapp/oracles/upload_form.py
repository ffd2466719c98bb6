"""An agent's files, and its environment: all of an upload, and part of New run."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from functools import partial
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from synth_engine.envs.task import Task
from synth_engine.envs.watch import EnvironmentFault
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles import importing
from synth_engine.oracles.fitting import MisfitError
from synth_engine.oracles.readings import READINGS, OutputError, ReadingError
from synth_engine.oracles.stored import StorableOracle
from webapp.forms.environment import EnvironmentField, TaskFields, as_field_values
from webapp.oracles import library, uploads
from webapp.oracles.models import Upload
from webapp.runs.environments import title

MOST_SUGGESTIONS = 5
# What was said of one agent does not hold for the next.
AGENT_OPTIONS = ("output_reading", "onnx_output", "raw_observations", "anyway")
_FIELDS_AT_FAULT = {
    OutputError: "onnx_output",
    ReadingError: "output_reading",
    MisfitError: "env",
    EnvironmentFault: "env",
}


class UploadForm(TaskFields):
    """Once valid, `cleaned_data` has the "task" and its "oracle", a measured row.

    Files are held between submissions, so that a mistake or a missing `.pkl` loses none.
    """

    env = EnvironmentField(required=False, help_text="If empty, the one that fits the agent.")
    output_reading = forms.ChoiceField(
        label="What an ONNX file's output means",
        required=False,
        choices=[("", "Work it out from the file"), *READINGS.items()],
    )
    onnx_output = forms.CharField(
        label="Which of its outputs is the action", required=False, widget=forms.Select
    )
    raw_observations = forms.BooleanField(
        label="It was trained on raw observations",
        required=False,
        help_text="Although its file suggests otherwise, as when VecNormalize scaled only rewards.",
    )

    files_name, files_label = "agent", "Files"
    check_url, options_label = "oracles:suggest", "More options"
    # Whether an agent joins the library as soon as it has been measured.
    lists_trials = False

    def __init__(
        self,
        user: User,
        data: QueryDict | None = None,
        files: MultiValueDict[str, Any] | None = None,
        initial: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(None if data is None else data.copy(), initial=initial)
        self.user = user
        self.new_files = files.getlist(self.files_name) if files else []
        self.uploads: list[Upload] = []
        self.fitting: list[Task] = []
        # It only holds errors: the files are in `uploads`.
        self.fields[self.files_name] = forms.Field(required=False)

    @property
    def file_errors(self) -> list[Any]:
        return list(self.errors.get(self.files_name, []))

    @property
    def source(self) -> str:
        """The same for as long as the form is about the same agent."""
        model = uploads.model_among(self.uploads)
        return hashlib.sha256(model.data).hexdigest() if model else ""

    @property
    def is_empty(self) -> bool:
        return self.has_error(self.files_name, "empty")

    @property
    def has_options(self) -> bool:
        names = ("env_kwargs", "wrappers", *AGENT_OPTIONS)
        return any(self[n].value() or self[n].errors for n in names if n in self.fields)

    @property
    def suggestions(self) -> list[dict[str, str]]:
        """Tasks that the agent fits, as labels and the values to put in the fields."""
        return [
            as_field_values(task.env_id, task.kwargs) | {"label": title(task.env_id, task.kwargs)}
            for task in self.fitting[:MOST_SUGGESTIONS]
        ]

    def finish(self) -> None:
        """The form has been acted on."""
        uploads.discard(self.uploads)

    def full_clean(self) -> None:
        if not self.is_bound:
            return super().full_clean()
        data: Any = self.data
        named = [pk for pk in data.getlist("upload") if pk.isdecimal() and len(pk) < 19]
        self.uploads = list(Upload.objects.filter(owner=self.user, pk__in=named))
        before, self._upload_fault = data.get("source") or self.source, ""
        try:
            self._update_uploads(data)
        except PolicyscopeError as error:
            self._upload_fault = str(error)
        if before and before != self.source:
            for name in AGENT_OPTIONS:
                data.pop(name, None)
        return super().full_clean()

    def clean(self) -> dict[str, Any]:
        if self._upload_fault:
            self.add_error(self.files_name, self._upload_fault)
        if not self.errors:
            try:
                self._resolve()
            except PolicyscopeError as error:
                self.fitting = list(getattr(error, "fitting", []))
                blamed = (f for kind, f in _FIELDS_AT_FAULT.items() if isinstance(error, kind))
                self.add_error(next(blamed, self._source_field), str(error))
        return self.cleaned_data

    @property
    def _source_field(self) -> str:
        return self.files_name

    def _update_uploads(self, data: QueryDict) -> None:
        self._drop([upload for upload in self.uploads if str(upload.pk) == data.get("remove")])
        if self.new_files:
            self.uploads = uploads.add_files(self.user, self.uploads, self.new_files)

    def _drop(self, dropped: list[Upload]) -> None:
        self.uploads = [upload for upload in self.uploads if upload not in dropped]
        uploads.discard(dropped)

    def _resolve(self) -> None:
        if not self.uploads:
            raise forms.ValidationError(
                {self.files_name: forms.ValidationError("Choose the agent's file.", "empty")}
            )
        files = {upload.name: bytes(upload.data) for upload in self.uploads}
        chosen, name = self.cleaned_data, importing.model_name(files)
        self._offer_outputs(importing.output_choices(files))
        if not (task := self.find_task(partial(importing.task_for, files), self.files_name)):
            return
        options = (chosen[key] for key in ("output_reading", "raw_observations", "onnx_output"))
        self._try_out(importing.import_oracle(files, task, *options), name, self.lists_trials)
        if not chosen["env"]:
            with suppress(PolicyscopeError):
                self.fitting = importing.suggest_tasks(files)[1:]

    def _try_out(self, oracle: StorableOracle, name: str, listed: bool) -> None:
        row = library.try_out(self.user, oracle, name, self.source, listed)
        self.cleaned_data |= {"task": oracle.task, "oracle": row}

    def _offer_outputs(self, outputs: list[str]) -> None:
        if len(outputs) > 1:
            choices = [("", "Work it out from the file"), *((name, name) for name in outputs)]
            self.fields["onnx_output"].widget.choices = choices
