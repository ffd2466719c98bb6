"""Adding oracles to a user's library: the same code for pages, commands and the API."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import Q

from synth_engine import limits
from synth_engine.envs.episodes import TEST_SEEDS
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles import importing
from synth_engine.oracles.fitting import MisfitError
from synth_engine.oracles.loading import BUILTIN_ORACLES, load_oracle, read_files
from synth_engine.oracles.measuring import measure
from synth_engine.oracles.readings import ReadingError
from synth_engine.oracles.stored import StorableOracle, oracle_file, restore, store
from webapp.forms.files import read_uploads
from webapp.oracles.models import Oracle

if TYPE_CHECKING:
    from django.contrib.auth.models import User
    from django.core.files import File

Kwargs = Mapping[str, Any] | None

# Steps spent measuring a new oracle. A command goes on to a search, which measures it in full.
PAGE_STEPS = 25_000
COMMAND_STEPS = 3_000


def keep(user: User, oracle: StorableOracle, name: str, steps: int = PAGE_STEPS) -> Oracle:
    """The same oracle under the same name and task is kept once."""
    return settle(prepare(user, oracle, name, steps))


def try_out(user: User, oracle: StorableOracle, name: str, source: str, listed: bool) -> Oracle:
    """Keep a form's latest attempt at `source`, in place of its earlier ones."""
    row = prepare(user, oracle, name)
    with transaction.atomic():
        # Another request may have measured it meanwhile.
        row = _twin(row) or row
        if row.pk is None or (listed and not row.listed):
            row.trial_of, row.listed = source, listed
            row.save()
        earlier = Q(listed=False) | Q(trial_of=source) if listed else Q(listed=False)
        Oracle.with_unlisted.filter(earlier, owner=user).exclude(pk=row.pk).defer("data").delete()
    return row


def settle(row: Oracle) -> Oracle:
    """Make it a lasting part of the library."""
    if row.pk is None or row.trial_of:
        row.trial_of, row.listed = "", True
        row.save()
    return row


def prepare(user: User, oracle: StorableOracle, name: str, steps: int = PAGE_STEPS) -> Oracle:
    """The oracle's row if it has one, or else a measured one that is not saved yet."""
    draft = Oracle(owner=user, name=_clean_name(name))
    _describe(draft, oracle)
    if row := _twin(draft):
        return row
    _measure(draft, oracle, steps)
    if draft.weak and steps < PAGE_STEPS:
        # A few episodes are too little to warn on.
        _measure(draft, oracle, PAGE_STEPS)
    return draft


def rename(row: Oracle, name: str) -> None:
    row.name, row.trial_of = _clean_name(name), ""
    row.save(update_fields=["name", "trial_of"])


def change_reading(row: Oracle, reading: str, output: str = "") -> None:
    # The page sends its menu as it stands. Left alone, it should follow the output.
    oracle = variant(row, row.task(), "" if reading == row.reading else reading, output)
    _describe(row, oracle)
    _measure(row, oracle, PAGE_STEPS)
    _update(row)


def variant(row: Oracle, task: Task, reading: str = "", output: str = "") -> StorableOracle:
    """The oracle on another task, or with its ONNX graph read another way."""
    loaded = restore(bytes(row.data), task, row.name)
    if not reading and not output:
        return loaded
    from synth_engine.oracles.onnx_oracle import OnnxOracle

    if not isinstance(loaded, OnnxOracle):
        raise ReadingError(f"{row.name} says how its output is read; only ONNX files do not.")
    return loaded.read_as(reading, output)


def task_for(source: Oracle | str, env_id: str | None, env_kwargs: Kwargs) -> Task:
    """For a row or a built-in name: the task that is asked for, or as far as none is, its own."""
    if isinstance(source, Oracle):
        is_own = (env_id or source.env_id).lower() == source.env_id.lower()
        if is_own and env_kwargs is None:
            return source.task()
        return make_task(env_id or source.env_id, env_kwargs)
    if not (env_id := env_id or BUILTIN_ORACLES[source].env_id):
        raise MisfitError(f"The oracle {source} serves many environments. Choose one.")
    return make_task(env_id, env_kwargs)


def file_of(row: Oracle) -> bytes:
    """Its `.oracle` file."""
    return oracle_file(bytes(row.data), row.env_kwargs)


def measure_fully(row: Oracle) -> None:
    """Play all the test episodes, whatever they cost."""
    _measure(row, row.load(), len(TEST_SEEDS) * limits.EPISODE_STEPS)
    _update(row)


def oracle_from(
    user: User,
    name_or_path: str,
    env_id: str | None = None,
    env_kwargs: Kwargs = None,
    normalize: str | None = None,
    output_reading: str | None = None,
    raw_observations: bool = False,
    onnx_output: str | None = None,
) -> Oracle:
    """For the command line only: it reads the paths that it is given."""
    if name_or_path in BUILTIN_ORACLES:
        task, name = task_for(name_or_path, env_id, env_kwargs), name_or_path
        oracle = load_oracle(name, task, normalize, output_reading, onnx_output=onnx_output)
    else:
        files = read_files(name_or_path, normalize)
        task, name = importing.task_for(files, env_id, env_kwargs), importing.model_name(files)
        oracle = importing.import_oracle(files, task, output_reading, raw_observations, onnx_output)
    return keep(user, oracle, name, COMMAND_STEPS)


def builtin_oracle(
    user: User, name: str, env_id: str | None = None, env_kwargs: Kwargs = None
) -> Oracle:
    if name not in BUILTIN_ORACLES:
        raise PolicyscopeError(
            f"There is no built-in oracle {name!r}. Choose from {', '.join(BUILTIN_ORACLES)}."
        )
    return keep(user, load_oracle(name, task_for(name, env_id, env_kwargs)), name)


def oracle_for(user: User, name_or_id: str, env_id: str | None, env_kwargs: Kwargs) -> Oracle:
    """A built-in oracle or one of the user's, measured on the task that is asked for."""
    if not name_or_id.isdecimal():
        return builtin_oracle(user, name_or_id, env_id, env_kwargs)
    oracle = Oracle.objects.filter(owner=user, pk=name_or_id).first()
    if not oracle:
        raise PolicyscopeError(f"You have no oracle with the id {name_or_id}.")
    task = task_for(oracle, env_id, env_kwargs)
    if (task.env_id, task.kwargs) == (oracle.env_id, oracle.env_kwargs):
        return settle(oracle)
    return keep(user, variant(oracle, task), oracle.name)


def import_upload(
    user: User,
    files: Iterable[File[Any]],
    env_id: str | None = None,
    env_kwargs: Kwargs = None,
    name: str = "",
    output_reading: str = "",
    raw_observations: bool = False,
    onnx_output: str = "",
) -> Oracle:
    """Without `env_id`, the likeliest of the environments that fit is taken."""
    contents = read_uploads(files)
    task = importing.task_for(contents, env_id, env_kwargs)
    oracle = importing.import_oracle(contents, task, output_reading, raw_observations, onnx_output)
    return keep(user, oracle, name or importing.model_name(contents))


def _clean_name(name: str) -> str:
    return name.replace("\0", "").strip()[:200] or "Unnamed"


def _twin(row: Oracle) -> Oracle | None:
    same = Oracle.with_unlisted.filter(owner=row.owner, digest=row.digest, name=row.name)
    return next((each for each in same.defer("data") if each.env_kwargs == row.env_kwargs), None)


def _update(row: Oracle) -> None:
    """Measuring takes a while. Saving would undo a rename or a deletion made meanwhile."""
    row.trial_of = ""
    fields = {field.attname for field in row._meta.fields} - {"id", "name"}
    Oracle.objects.filter(pk=row.pk).update(**{name: getattr(row, name) for name in fields})


def _describe(row: Oracle, oracle: StorableOracle) -> None:
    row.env_id, row.env_kwargs = oracle.task.env_id, dict(oracle.task.kwargs)
    row.kind, row.fact_list = oracle.kind, list(oracle.describe().items())
    row.data = store(oracle)
    row.digest = hashlib.sha256(row.data).hexdigest()


def _measure(row: Oracle, oracle: StorableOracle, steps: int) -> None:
    measured = measure(oracle.task, oracle, steps)
    row.mean_return, row.return_error = measured.oracle.mean, measured.oracle.error
    row.random_return, row.random_error = measured.random.mean, measured.random.error
    row.episodes, row.random_episodes = measured.oracle.episodes, measured.random.episodes
