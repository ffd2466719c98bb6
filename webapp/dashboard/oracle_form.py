"""Which oracle, on which environment: the first question of New run."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from synth_engine.envs.registry import TABLE_ID
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.fitting import MisfitError
from synth_engine.oracles.loading import BUILTIN_ORACLES, load_oracle
from synth_engine.oracles.readings import ReadingError
from webapp.forms.environment import as_field_values
from webapp.oracles import library
from webapp.oracles.models import Oracle
from webapp.oracles.upload_form import UploadForm
from webapp.runs.environments import is_uploaded_mdp
from webapp.runs.templatetags.figures import return_figure


class OracleForm(UploadForm):
    """An oracle can also be picked. With only an environment, "oracle" is None."""

    oracle = forms.ChoiceField(
        label="Or pick an oracle",
        required=False,
        error_messages={"invalid_choice": "That oracle has been deleted. Choose another."},
    )

    files_name, files_label = "files", "Upload an agent"
    check_url, options_label = "dashboard:check_oracle", "More about the oracle"
    lists_trials = True

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(user, *args, **kwargs)
        self.fields["oracle"].choices = [  # type: ignore[attr-defined]
            ("", "None"),
            ("Yours", [(key, _label(row)) for key, row in self._own.items()]),
            ("Built in", [(name, f"{name}: {it.summary}") for name, it in BUILTIN_ORACLES.items()]),
        ]
        # In the fields, its arguments outlast a change of oracle.
        row = self._own.get(self.initial.get("oracle", ""))
        if row and not is_uploaded_mdp(row.env_id) and row.env_kwargs:
            self.initial = {**as_field_values(row.env_id, row.env_kwargs), **self.initial}

    @property
    def source(self) -> str:
        return super().source or str(self.data.get("oracle", ""))

    @property
    def is_accepted(self) -> bool:
        """Unless the oracle is no better than random, and the user has not said to go on."""
        oracle = self.cleaned_data["oracle"]
        if oracle is None or not oracle.weak:
            return True
        return "anyway" in self.data and self.data.get("shown") in (None, str(oracle.pk))

    @cached_property
    def _own(self) -> dict[str, Oracle]:
        rows = Oracle.objects.filter(owner=self.user).defer("data")
        # An uploaded MDP's arguments hold its whole table.
        light = [*rows.exclude(env_id=TABLE_ID), *rows.filter(env_id=TABLE_ID).defer("env_kwargs")]
        return {str(row.pk): row for row in light}

    @property
    def _source_field(self) -> str:
        return self.files_name if self.uploads else "oracle"

    def _update_uploads(self, data: QueryDict) -> None:
        if self.new_files:
            data["oracle"] = ""
        elif data.get("oracle"):
            self._drop(self.uploads)
        super()._update_uploads(data)

    def _resolve(self) -> None:
        chosen = self.cleaned_data
        if self.uploads:
            super()._resolve()
        elif chosen["oracle"]:
            self._resolve_pick(self._own.get(chosen["oracle"], chosen["oracle"]))
        elif chosen["env"]:
            chosen |= {"task": self.find_task(), "oracle": None}
        else:
            empty = forms.ValidationError("Upload an agent, or pick an oracle.", "empty")
            self.add_error(self.files_name, empty)

    def _resolve_pick(self, picked: Oracle | str) -> None:
        if not (task := self.find_task(partial(library.task_for, picked), "oracle")):
            return
        reading, output = self.cleaned_data["output_reading"], self.cleaned_data["onnx_output"]
        if isinstance(picked, str):
            try:
                builtin = load_oracle(picked, task, None, reading, onnx_output=output)
            except (ReadingError, MisfitError):
                raise
            except PolicyscopeError as error:
                # Only `optimal` can fail otherwise, on an environment that it cannot solve.
                raise MisfitError(str(error)) from error
            self._try_out(builtin, picked, listed=True)
            return
        if picked.kind == "onnx":
            self._offer_outputs(getattr(picked.load(), "outputs", []))
        if (task.env_id, task.kwargs, reading, output) == (
            picked.env_id,
            picked.env_kwargs,
            "",
            "",
        ):
            self.cleaned_data |= {"task": task, "oracle": picked}
        else:
            self._try_out(library.variant(picked, task, reading, output), picked.name, listed=False)


def _label(row: Oracle) -> str:
    return f"{row.name} ({row.particulars} · earns {return_figure(row.mean_return)})"
