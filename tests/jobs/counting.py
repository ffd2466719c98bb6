"""A kind of run that only counts, so that tests of the queue decide when and how a step ends."""

import multiprocessing
import os
import signal
import time
from pathlib import Path

from synth_engine.errors import PolicyscopeError
from webapp.runs.launching import launch
from webapp.runs.registry import Kind, Step

PATH = "tests.jobs.counting.COUNT"


def count(run, checkpoint, should_stop):
    plan, total = run.details, run.settings["iterations"]
    for index in range(int(checkpoint or 0), total):
        if index == plan.get("at"):
            misbehave(plan, should_stop)
        reward = step_faulty(plan["switch"]) if "switch" in plan and index == plan["at"] else 0
        stopped = should_stop()
        data = {"index": index, "pid": worker_pid(), "cut_short": stopped, "reward": reward}
        finished = "Counted." if stopped or index + 1 == total else ""
        yield Step(data, b"%d" % (index + 1), {"headline": str(index)}, finished)


def step_faulty(switch):
    from tests.jobs.faulty import Faulty

    env = Faulty(switch)
    env.reset(seed=0)
    return float(env.step([0.0])[1])


def worker_pid():
    return (multiprocessing.parent_process() or multiprocessing.current_process()).pid


def misbehave(plan, should_stop):
    if "gate" in plan:
        gate = Path(plan["gate"])
        gate.with_suffix(f".{worker_pid()}").touch()
        while not gate.exists() and (plan.get("deaf") or not should_stop()):
            time.sleep(0.02)
    match plan.get("fault"):
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "refuse":
            raise PolicyscopeError("That cannot be counted.")
        case "bug":
            raise KeyError("three")


COUNT = Kind("Count", count, "", continuable=True, uses_kernels=False)


def launch_count(owner, iterations=4, here=False, seconds=None, **plan):
    settings = {"iterations": iterations, "seconds": seconds}
    return launch(owner, "count", "Count", settings=settings, details=plan, here=here)


def stored(run, key="index"):
    return [iteration.data[key] for iteration in run.iterations.all()]
