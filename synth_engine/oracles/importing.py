"""From the files that a user brings to an oracle: the model, and what belongs with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import check_size, open_zip, reading
from synth_engine.oracles import sb3, stored
from synth_engine.oracles.network import MlpOracle
from synth_engine.oracles.normalizer import Normalizer, read_vecnormalize
from synth_engine.oracles.stored import StorableOracle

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
    normalizer: Normalizer | None
    output_reading: str | None
    raw_observations: bool


@dataclass(frozen=True)
class _Format:
    read: Callable[[_Upload, Task, _Choices], StorableOracle]
    fitting_tasks: Callable[[_Upload], list[Task]]
    # Whether its weights may be in other files, and whether it leaves open what its output means.
    has_companions: bool = False
    takes_reading: bool = False


def import_oracle(
    files: Files, task: Task, output_reading: str | None = None, raw_observations: bool = False
) -> StorableOracle:
    """`raw_observations` vouches that a VecNormalize which training used scaled only rewards."""
    upload = _sort(files)
    choices = _Choices(_normalizer(upload), output_reading, raw_observations)
    if output_reading and not upload.format.takes_reading:
        raise PolicyscopeError(
            f"{upload.name} says how its output is read; only ONNX files do not."
        )
    return upload.format.read(upload, task, choices)


def suggest_tasks(files: Files) -> list[Task]:
    """The environments that the model fits, likeliest first."""
    upload = _sort(files)
    return upload.format.fitting_tasks(upload)


def model_name(files: Files) -> str:
    """The name of the model's file, without its extension."""
    return PurePath(_sort(files).name).stem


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
        return _STORED if stored.HEADER in open_zip(data, name).namelist() else _SB3


def _normalizer(upload: _Upload) -> Normalizer | None:
    if upload.statistics is None:
        return None
    return read_vecnormalize(upload.others[upload.statistics], upload.statistics)


def _read_sb3(upload: _Upload, task: Task, choices: _Choices) -> StorableOracle:
    agent = sb3.read_archive(upload.data, upload.name)
    agent.shape.check(task, upload.name)
    if agent.normalized and not upload.statistics and not choices.raw_observations:
        raise PolicyscopeError(
            f"{upload.name} was trained with VecNormalize and needs its statistics. Add the .pkl "
            "file that VecNormalize.save() wrote (--normalize FILE on the command line)."
        )
    return MlpOracle(task, agent.mlp, agent.reading, agent.algorithm, choices.normalizer)


def _sb3_tasks(upload: _Upload) -> list[Task]:
    return sb3.read_archive(upload.data, upload.name).shape.fitting_tasks(upload.name)


def _read_onnx(upload: _Upload, task: Task, choices: _Choices) -> StorableOracle:
    from synth_engine.oracles.onnx_graph import read_graph
    from synth_engine.oracles.onnx_oracle import OnnxOracle

    graph = read_graph(upload.data, upload.name, upload.others)
    return OnnxOracle(task, graph, upload.name, choices.output_reading, choices.normalizer)


def _onnx_tasks(upload: _Upload) -> list[Task]:
    from synth_engine.oracles.onnx_graph import read_graph
    from synth_engine.oracles.onnx_oracle import graph_shape

    graph = read_graph(upload.data, upload.name, upload.others)
    return graph_shape(graph, upload.name).fitting_tasks(upload.name)


def _read_stored(upload: _Upload, task: Task, choices: _Choices) -> StorableOracle:
    if upload.statistics:
        raise PolicyscopeError(f"{upload.name} is complete; leave out {upload.statistics}.")
    return stored.restore(upload.data, task, upload.name)


def _stored_tasks(upload: _Upload) -> list[Task]:
    return [make_task(str(stored.read_header(upload.data, upload.name).get("env_id")))]


_SB3 = _Format(_read_sb3, _sb3_tasks)
_STORED = _Format(_read_stored, _stored_tasks)
_FORMATS = {
    ".zip": _SB3,
    ".onnx": _Format(_read_onnx, _onnx_tasks, has_companions=True, takes_reading=True),
}
