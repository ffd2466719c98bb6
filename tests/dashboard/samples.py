"""Runs and agents for tests that need no search."""

import io

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile

from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.parsing import parse
from synth_engine.language.terms import count_tokens
from synth_engine.oracles.loading import load_oracle
from synth_engine.oracles.stored import store
from synth_engine.records import Entry, Estimate, Iteration
from synth_engine.settings import make_settings
from tests.services import shared_file
from webapp.extractions.launching import launch_extraction
from webapp.runs.searches import search_step

FIRST_PROGRAM = "(mul -0.25 x3)"
SHORT_PROGRAM = "(neg x2)"
LAST_PROGRAM = "(sub (mul -6 x2) x3)"


def queued_run(owner, name="Swing-up", oracle="pendulum-expert", dsl=None, **fields):
    task = make_task("Pendulum-v1")
    stored, dsl = store(load_oracle(oracle, task)), dsl or builtin_dsl("control")
    return launch_extraction(owner, task, stored, oracle, dsl, make_settings(), name, **fields)[0]


def add_iteration(run, *programs, earned=-200.0, finished=""):
    """Store a front of these programs, the last being the recommended one."""
    front = tuple(
        Entry(text, count_tokens(parse(text)), earned, 0.1, 0.8, Estimate(earned, 5.0, 50))
        for text in programs
    )
    record = Iteration(
        index=run.iteration_count,
        front=front,
        recommended=len(front) - 1,
        edits=(),
        train_loss=0.1,
        scored=100,
        episodes=10,
        rows=200,
        seconds=0.1,
        stop_reason="out of work",
        finished=finished,
        oracle_validation=Estimate(-150.0, 5.0, 50),
        new_states=((1.0, 0.0, 0.0), (-1.0, 0.0, 1.0)),
    )
    step = search_step(record)
    run.iterations.create(index=record.index, data=step.data)
    run.iteration_count, run.summary = record.index + 1, step.summary
    run.status, run.message = ("finished" if finished else "running"), finished
    run.save()
    return run


def finished_run(owner, name="Swing-up", earned=-200.0, **fields):
    run = add_iteration(queued_run(owner, name, **fields), FIRST_PROGRAM, earned=-900.0)
    return add_iteration(run, SHORT_PROGRAM, LAST_PROGRAM, earned=earned, finished="Done.")


def public_agent(name):
    return SimpleUploadedFile(name, shared_file(f"agents/{name}").read_bytes())


def onnx_agent(weights=(0.0, 0.0, 0.0), name="agent.onnx"):
    """A linear Pendulum policy. With no weights it does nothing, which is no better than random."""
    from onnx import TensorProto, helper, numpy_helper, save

    matrix = numpy_helper.from_array(np.array(weights, np.float32).reshape(-1, 1), "weights")
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["observation", "weights"], ["action"])],
        "linear",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, [None, len(weights)])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [None, 1])],
        [matrix],
    )
    saved = io.BytesIO()
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), saved)
    return SimpleUploadedFile(name, saved.getvalue())


def expert_file(name="pendulum.oracle"):
    """A good Pendulum policy that is always at hand: the built-in expert, as a file."""
    return SimpleUploadedFile(name, store(load_oracle("pendulum-expert", make_task("Pendulum-v1"))))
