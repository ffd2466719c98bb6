"""Oracles by built-in name, by path, or from what lives in the caller's process."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_file
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.fitting import MisfitError
from synth_engine.oracles.function import CallableOracle
from synth_engine.oracles.importing import import_oracle
from synth_engine.oracles.normalizer import Statistics, read_vecnormalize, statistics_of
from synth_engine.oracles.readings import SCALED, ReadingError
from synth_engine.oracles.repeatability import check_repeatable
from synth_engine.oracles.sb3_model import ModelOracle, is_sb3_model
from synth_engine.oracles.stored import StorableOracle, restore, store

EXPERT = """
(if (gt x1 0.6)
    (sub (mul x2 -6) x3)
    (sign (mul (sub (add (mul 0.5 (sqr x3)) (mul 10 (sub x1 1))) 8) (mul -1 x3))))
"""


@dataclass(frozen=True)
class Builtin:
    # None if it serves many environments.
    env_id: str | None
    summary: str


BUILTIN_ORACLES = {
    "pendulum-expert": Builtin("Pendulum-v1", "The paper's hand-written swing-up program"),
    "pendulum-td3": Builtin("Pendulum-v1", "A TD3 network with two hidden layers of 24"),
    "cruise-td3": Builtin("Cruise-v0", "A TD3 network that follows the car ahead"),
    "optimal": Builtin(None, "The optimal policy, wherever policy iteration can find it"),
}


def as_oracle(
    source: Any,
    task: Task,
    *,
    normalize: Any = None,
    output_reading: str | None = None,
    raw_observations: bool = False,
    onnx_output: str | None = None,
    batched: bool = False,
) -> Oracle:
    """From a name, a path, a Stable-Baselines3 model, a torch module or a callable."""
    if isinstance(source, str | Path):
        if not isinstance(normalize, str | Path | None):
            raise PolicyscopeError("With an agent's file, give the path of its statistics too.")
        return load_oracle(source, task, normalize, output_reading, raw_observations, onnx_output)
    # Whoever has a module has imported torch.
    is_module = "torch" in sys.modules and isinstance(source, sys.modules["torch"].nn.Module)
    is_model = is_sb3_model(source)
    if onnx_output or (output_reading and (is_model or not is_module)):
        raise ReadingError("Only an ONNX file or a torch module leaves open how it is read.")
    if is_model:
        vouched = normalize is not None or raw_observations
        return ModelOracle(task, source, _statistics(normalize), vouched)
    if is_module:
        from synth_engine.oracles.torch_module import module_oracle

        oracle = module_oracle(task, source, _statistics(normalize), output_reading)
    elif normalize is not None:
        raise PolicyscopeError("Statistics go with an agent's file, model or module.")
    elif isinstance(source, Oracle):
        return source
    elif callable(source):
        oracle = CallableOracle(task, source, batched)
    else:
        raise PolicyscopeError(
            "An oracle is a name, a path, a Stable-Baselines3 model, a torch module or a "
            f"function, not {type(source).__name__}."
        )
    check_repeatable(task, oracle)
    return oracle


def load_oracle(
    name_or_path: str | Path,
    task: Task,
    normalize: str | Path | None = None,
    output_reading: str | None = None,
    raw_observations: bool = False,
    onnx_output: str | None = None,
) -> StorableOracle:
    name = str(name_or_path)
    if name not in BUILTIN_ORACLES:
        files = read_files(name_or_path, normalize)
        return import_oracle(files, task, output_reading, raw_observations, onnx_output)
    if (env_id := BUILTIN_ORACLES[name].env_id) not in (None, task.env_id):
        raise MisfitError(f"{name} is an oracle for {env_id}, not {task.env_id}.")
    if normalize or output_reading or onnx_output:
        raise ReadingError(f"{name} is built in, and takes no statistics or output reading.")
    if name == "optimal":
        from synth_engine.oracles.tabular import optimal_oracle

        return optimal_oracle(task)
    if (shipped := Path(__file__).with_name(f"{name}.oracle")).is_file():
        return restore(shipped.read_bytes(), task, name)
    from synth_engine.oracles.program import ProgramOracle

    return restore(store(ProgramOracle(make_task("Pendulum-v1"), EXPERT, SCALED)), task, name)


def read_files(model: str | Path, normalize: str | Path | None = None) -> dict[str, bytes]:
    """The model, the `.data` file of weights that may lie beside it, and its statistics."""
    path = Path(model).expanduser()
    # SB3's own `load` takes the name without its extension, so users type that.
    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    if not path.is_file():
        raise PolicyscopeError(
            f"There is no oracle {str(model)!r}: it is neither a file nor one of "
            f"{', '.join(BUILTIN_ORACLES)}."
        )
    files = {path.name: read_file(path)}
    if (weights := Path(f"{path}.data")).is_file():
        files[weights.name] = read_file(weights)
    if normalize:
        statistics = Path(normalize).expanduser()
        files[statistics.name.removesuffix(".pkl") + ".pkl"] = read_file(statistics)
    return files


def _statistics(normalize: Any) -> Statistics | None:
    if isinstance(normalize, str | Path):
        path = Path(normalize).expanduser()
        return read_vecnormalize(read_file(path), path.name)
    return None if normalize is None else statistics_of(normalize)
