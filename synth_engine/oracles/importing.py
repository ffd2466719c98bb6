"""From the files that a user brings to an oracle: the model, and what belongs with it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import check_size, open_zip, reading
from synth_engine.oracles import sb3, stored
from synth_engine.oracles.fitting import MisfitError, fitting_tasks
from synth_engine.oracles.network import MlpOracle
from synth_engine.oracles.normalizer import Statistics, read_vecnormalize
from synth_engine.oracles.readings import ReadingError
from synth_engine.oracles.stored import StorableOracle
from synth_engine.oracles.training_signs import wire, with_statistics

Files = Mapping[str, bytes]
_STATISTICS = (".pkl", ".pickle")
_BARE_WEIGHTS = (".pt", ".pth", ".cleanrl_model", ".ckpt", ".safetensors", ".h5", ".keras")
_ACCEPTED = "a Stable-Baselines3 .zip or an .onnx file"


@dataclass(frozen=True)
class _Upload:
    name: str
    data: bytes
    format: _Format
    others: Files
    statistics: str | None


@dataclass(frozen=True)
class _Choices:
    output_reading: str | None
    raw_observations: bool
    onnx_output: str | None


@dataclass(frozen=True)
class _Format:
    read: Callable[[_Upload, Task, _Choices], StorableOracle]
    fitting_tasks: Callable[[_Upload], list[Task]]
    # Whether its weights may be in other files, and whether it leaves open what its output means.
    has_companions: bool = False
    takes_reading: bool = False


def import_oracle(
    files: Files,
    task: Task,
    output_reading: str | None = None,
    raw_observations: bool = False,
    onnx_output: str | None = None,
) -> StorableOracle:
    """`raw_observations` vouches that nothing scaled them in training, whatever the file shows."""
    upload = _sort(files)
    if (output_reading or onnx_output) and not upload.format.takes_reading:
        raise ReadingError(f"{upload.name} says how its output is read; only ONNX files do not.")
    return upload.format.read(upload, task, _Choices(output_reading, raw_observations, onnx_output))


def suggest_tasks(files: Files) -> list[Task]:
    """The environments that the model fits, likeliest first."""
    upload = _sort(files)
    return upload.format.fitting_tasks(upload)


def task_for(files: Files, env_id: str | None, env_kwargs: Mapping[str, Any] | None) -> Task:
    """The task that is asked for. What is not said comes from the files."""
    upload = _sort(files)
    if upload.format is _STORED:
        header = stored.FORMAT.header(upload.data, upload.name)
        own = str(header.get("env_id"))
        is_own = (env_id or own).strip().lower() == own.lower()
        kwargs = header.get("env_kwargs") if is_own and env_kwargs is None else env_kwargs
        return make_task(env_id or own, kwargs)
    if env_id:
        return make_task(env_id, env_kwargs)
    if not (fitting := upload.format.fitting_tasks(upload)):
        raise MisfitError(
            f"No environment here has the observations and actions of {upload.name}. Name its "
            "environment to see how they differ. For an environment of your own, give its file or "
            "module to --env-module."
        )
    return make_task(fitting[0].env_id, {**fitting[0].kwargs, **(env_kwargs or {})})


def model_name(files: Files) -> str:
    """The name of the model's file, without its extension."""
    return PurePath(_sort(files).name).stem


def model_digest(files: Files) -> str:
    """The same for the same model, whatever comes with it."""
    return hashlib.sha256(_sort(files).data).hexdigest()


def output_choices(files: Files) -> list[str]:
    """The outputs of an ONNX graph that can be taken as the action."""
    if not (upload := _sort(files)).format.takes_reading:
        return []
    from synth_engine.oracles.onnx_graph import read_graph
    from synth_engine.oracles.onnx_oracle import steady_outputs

    return steady_outputs(read_graph(upload.data, upload.name, upload.others))


def _sort(files: Files) -> _Upload:
    for name, data in files.items():
        check_size(name, len(data))
        # torch writes an empty file of weights beside a small ONNX graph.
        if not data and not name.endswith(".data"):
            raise PolicyscopeError(f"{name} is empty.")
    suffixes = {name: PurePath(name).suffix.lower() for name in files}
    statistics = [name for name in files if suffixes[name] in _STATISTICS]
    rest = [name for name in files if name not in statistics]
    models = [name for name in rest if suffixes[name] in _FORMATS] or rest[:1]
    if not models or suffixes[models[0]] == ".data":
        raise PolicyscopeError(f"The model itself is missing. Add {_ACCEPTED}.")
    for group, what in ((models, "model"), (statistics, "VecNormalize file")):
        if len(group) > 1:
            raise PolicyscopeError(f"An oracle has one {what}, not both {group[0]} and {group[1]}.")
    name = models[0]
    others = {other: data for other, data in files.items() if other != name}
    kind = _format(name, suffixes[name], files[name])
    if not kind.has_companions and (unused := set(others) - set(statistics)):
        raise PolicyscopeError(
            f"{min(unused)} does not belong with {name}. VecNormalize statistics end in .pkl."
        )
    return _Upload(name, files[name], kind, others, statistics[0] if statistics else None)


def _format(name: str, suffix: str, data: bytes) -> _Format:
    if (named := _FORMATS.get(suffix, _SB3)) is not _SB3:
        return named
    if suffix in _BARE_WEIGHTS:
        raise PolicyscopeError(
            f"{name} holds weights without the code that runs them. Export the actor to ONNX."
        )
    # Anything else is a zip, and its contents tell which kind.
    with reading(name, _ACCEPTED):
        return _STORED if stored.FORMAT.header_member in open_zip(data, name).namelist() else _SB3


def _statistics(upload: _Upload) -> Statistics | None:
    if upload.statistics is None:
        return None
    return read_vecnormalize(upload.others[upload.statistics], upload.statistics)


def _read_sb3(upload: _Upload, task: Task, choices: _Choices) -> StorableOracle:
    agent = sb3.read_archive(upload.data, upload.name)
    vouched = bool(upload.statistics) or choices.raw_observations
    wiring = wire(task, upload.name, agent.spaces, agent.normalized, _statistics(upload), vouched)
    return MlpOracle(task, agent.mlp, agent.reading, agent.algorithm, wiring, agent.lstms)


def _sb3_tasks(upload: _Upload) -> list[Task]:
    spaces = sb3.read_archive(upload.data, upload.name).spaces
    return fitting_tasks(with_statistics(spaces, _statistics(upload)), upload.name)


def _read_onnx(upload: _Upload, task: Task, choices: _Choices) -> StorableOracle:
    from synth_engine.oracles.onnx_graph import read_graph
    from synth_engine.oracles.onnx_oracle import OnnxOracle

    graph = read_graph(upload.data, upload.name, upload.others)
    chosen = choices.output_reading, choices.onnx_output
    return OnnxOracle(task, graph, upload.name, _statistics(upload), *chosen)


def _onnx_tasks(upload: _Upload) -> list[Task]:
    from synth_engine.oracles.onnx_graph import read_graph
    from synth_engine.oracles.onnx_oracle import graph_sizes

    graph = read_graph(upload.data, upload.name, upload.others)
    return fitting_tasks(graph_sizes(graph, upload.name), upload.name)


def _read_stored(upload: _Upload, task: Task, choices: _Choices) -> StorableOracle:
    if upload.statistics:
        raise PolicyscopeError(f"{upload.name} is complete; leave out {upload.statistics}.")
    return stored.restore(upload.data, task, upload.name)


def _stored_tasks(upload: _Upload) -> list[Task]:
    return [task_for({upload.name: upload.data}, None, None)]


_SB3 = _Format(_read_sb3, _sb3_tasks)
_STORED = _Format(_read_stored, _stored_tasks)
_FORMATS = {
    ".zip": _SB3,
    ".onnx": _Format(_read_onnx, _onnx_tasks, has_companions=True, takes_reading=True),
}
