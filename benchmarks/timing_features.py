"""The features that `timing` measures. Each prepares its input and an action per interface."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing_bench import GRAVITY, Bench

Actions = dict[str, Callable[[], object]]
Prepare = Callable[[Bench, int], Actions]

PAGES, COMMAND, API, PYTHON = "Pages", "Command line", "HTTP API", "Python"
PENDULUM = ["--env", "Pendulum-v1", "--env-kwargs", json.dumps(GRAVITY)]
PENDULUM_FIELDS = {"env": "Pendulum-v1", "env_kwargs": json.dumps(GRAVITY)}


@dataclass(frozen=True)
class Feature:
    title: str
    usual: int
    unit: str
    prepare: Prepare


FEATURES: list[Feature] = []


def feature(title: str, usual: int, unit: str) -> Callable[[Prepare], None]:
    return lambda prepare: FEATURES.append(Feature(title, usual, unit, prepare))


def attached(path: Path) -> tuple[str, bytes]:
    return path.name, path.read_bytes()


@feature("Upload and measure an agent", 65_000, "actor weights")
def _(bench: Bench, weights: int) -> Actions:
    first, second = bench.agents(weights, 2)
    visitor, env = bench.visitor, {"env": "Pendulum-v1"}
    return {
        PAGES: lambda: visitor.submit("/oracles/upload/", {"agent": attached(first)}, **env),
        API: lambda: visitor.post("/api/oracles", files={"files": attached(second)}, data=env),
    }


@feature("Extract, quick preset", 32, "oracle episodes")
def _(bench: Bench, episodes: int) -> Actions:
    visitor, settings = bench.visitor, {"oracle_episodes": episodes}
    wish = {"oracle": "pendulum-td3", "preset": "quick", "env_kwargs": GRAVITY}
    options = ["--oracle", "pendulum-td3", "--preset", "quick", "--oracle-episodes", episodes]
    form = wish | PENDULUM_FIELDS | settings
    return {
        PAGES: lambda: visitor.finish(visitor.submit("/launch/", **form)),
        COMMAND: lambda: bench.command("extract", *PENDULUM, *options),
        API: lambda: visitor.finish(*visitor.launch(**wish, settings=settings)),
        PYTHON: lambda: bench.python(f"s.extract('Pendulum-v1', **{wish | settings})"),
    }


@feature("Evaluate a program", 100, "episodes")
def _(bench: Bench, episodes: int) -> Actions:
    text = bench.program(15)
    return {
        COMMAND: lambda: bench.command(
            "evaluate", *PENDULUM, "--program", text, "--episodes", episodes
        ),
        PYTHON: lambda: bench.python(f"s.evaluate('Pendulum-v1', {text!r}, episodes={episodes})"),
    }


@feature("Compile and describe an environment", 1, "stacked frames")
def _(bench: Bench, frames: int) -> Actions:
    arguments = json.dumps({"grip": 0.9, "wrappers": [f"frame_stack:{frames}"] * (frames > 1)})
    return {COMMAND: lambda: bench.command("environment", "Cruise-v0", "--env-kwargs", arguments)}


def checked_by_api(bench: Bench, **wish: object) -> None:
    path = f"/api/runs/{bench.run}/checks"
    check = bench.visitor.post(path, json=wish).json()["id"]
    if not (ended := bench.visitor.await_end(f"{path}/{check}"))["results"]:
        raise RuntimeError(f"The check gave nothing: {ended['progress']}")


@feature("Prove a requirement", 15, "tokens")
def _(bench: Bench, tokens: int) -> Actions:
    text, wanted = f"(mul 1.5 (tanh {bench.program(tokens - 3)}))", "everywhere abs(torque) < 1.6"
    return {
        COMMAND: lambda: bench.command("verify", *PENDULUM, "--program", text, "--require", wanted),
        API: lambda: checked_by_api(bench, what="verify", program=text, requirements=[wanted]),
        PYTHON: lambda: bench.python(f"s.verify('Pendulum-v1', {text!r}, {wanted!r})"),
    }


@feature("Stress along one range", 15, "tokens")
def _(bench: Bench, tokens: int) -> Actions:
    text, vary = bench.program(tokens), {"m": [0.5, 1.5]}
    options = ["--program", text, "--stress", "--vary", "m=0.5:1.5"]
    return {
        COMMAND: lambda: bench.command("verify", *PENDULUM, *options),
        API: lambda: checked_by_api(bench, what="stress", program=text, vary=vary),
        PYTHON: lambda: bench.python(f"s.stress('Pendulum-v1', {text!r}, vary={vary})"),
    }


@feature("Fit a table, quick preset", 10_000, "rows")
def _(bench: Bench, rows: int) -> Actions:
    visitor, path = bench.visitor, bench.table(rows)
    form = {"target": "y", "inputs": list("abcd"), "dsl": "control", "preset": "quick"}

    def on_pages() -> None:
        table = visitor.submit("/tables/", {"file": attached(path)})
        visitor.finish(visitor.submit(f"/tables/{table}/", **form))

    def by_api() -> None:
        table = visitor.post("/api/tables", files={"file": attached(path)}).json()["id"]
        wish = {"table": table, "target": ["y"], "preset": "quick"}
        visitor.finish(visitor.post("/api/runs/fit", json=wish).json()["id"])

    return {
        PAGES: on_pages,
        API: by_api,
        COMMAND: lambda: bench.command("fit", path, "--target", "y", "--preset", "quick"),
        PYTHON: lambda: bench.python(f"s.fit({str(path)!r}, 'y', preset='quick')"),
    }


@feature("Solve an MDP from a file", 5_000, "states")
def _(bench: Bench, states: int) -> Actions:
    path = bench.mdp(states)
    form = {"files": {"file": attached(path)}, "data": {"settings": '{"gamma": 0.95}'}}
    return {
        PAGES: lambda: bench.visitor.finish(bench.solve_on_pages(path)),
        API: lambda: bench.visitor.finish(
            bench.visitor.post("/api/runs/solve/file", **form).json()["id"]
        ),
        COMMAND: lambda: bench.command("solve", path, "--gamma", 0.95, "--json"),
        PYTHON: lambda: bench.python(f"s.solve({str(path)!r}, 0.95)"),
    }


def training(bench: Bench, name: str, **fields: object) -> Actions:
    visitor = bench.visitor
    options = [word for key, value in fields.items() for word in (f"--{key}", value)]
    return {
        PAGES: lambda: visitor.finish(visitor.submit(f"/oracles/{name}/", **fields)),
        COMMAND: lambda: bench.command(name, *options),
    }


@feature("Train an oracle, one PPO iteration", 300, "steps")
def _(bench: Bench, steps: int) -> Actions:
    return training(bench, "train", env="CartPole-v1", iterations=1, steps=steps)


@feature("Imitation-projection, one update", 100, "steps")
def _(bench: Bench, steps: int) -> Actions:
    search = {"rounds": 1, "dsl": "control", "goal": "fidelity", "effort": 0.2}
    return training(bench, "project", env="Pendulum-v1", iterations=1, steps=steps, **search)


@feature("Reproduce the paper's first experiment", 2, "programs")
def _(bench: Bench, programs: int) -> Actions:
    visitor = bench.visitor
    form = {"experiment": "examples", "examples-programs": programs, "examples-edit_size": 3}
    return {
        PAGES: lambda: visitor.finish(visitor.submit("/paper/", **form)),
        COMMAND: lambda: bench.command(
            "reproduce", "examples", "--programs", programs, "--edit-size", 3
        ),
    }


@feature("Check a DSL", 6, "definitions")
def _(bench: Bench, count: int) -> Actions:
    lines = [f"f{index} = (lambda y (add y (mul {index} y)))" for index in range(count)]
    form = {"primitives": ["add", "mul", "if", "gt"], "definitions": "\n".join(lines)}
    step = {"inputs": 3, "choices": 0, "tokens": 15, "rows": 1000, "edit_size": 5, "edits": 1}
    return {PAGES: lambda: bench.visitor.post("/dsls/check/", data=form | step)}


@feature("Edit: check and score", 15, "tokens")
def _(bench: Bench, tokens: int) -> Actions:
    text = bench.program(tokens)

    def edit() -> None:
        bench.visitor.post(f"/runs/{bench.run}/edits/read/", json={"text": text})
        bench.ask("score", program=text)

    return {PAGES: edit}


def add_panel(title: str, question: str, **parameters: str) -> None:
    @feature(title, 15, "tokens")
    def _(bench: Bench, tokens: int) -> Actions:
        text = bench.program(tokens)
        return {PAGES: lambda: bench.ask(question, program=text, **parameters)}


add_panel("Heatmap", "map")
add_panel("Ablation of a part", "ablation", path="0")
add_panel("Animation of an episode", "episode")


@feature("Compare an edit with the run's program", 15, "tokens")
def _(bench: Bench, tokens: int) -> Actions:
    visitor, run = bench.visitor, bench.run
    edit = visitor.post(f"/runs/{run}/edits/save/", json={"text": bench.program(tokens)}).json()
    sides = [run, f"{run}:e{edit['id']}"]

    def compare() -> None:
        visitor.get("/compare/", side=sides)
        for question in ("summary", "score", "map"):
            visitor.get(f"/compare/data/{question}", side=sides, of=1)

    return {PAGES: compare}


@feature("Export a program as C", 15, "tokens")
def _(bench: Bench, tokens: int) -> Actions:
    text = bench.program(tokens)
    return {
        PAGES: lambda: bench.visitor.get(f"/exports/{bench.run}/program/c/", program=text),
        COMMAND: lambda: bench.command("export", *PENDULUM, "--program", text, "--format", "c"),
        PYTHON: lambda: bench.python(f"s.read_policy('Pendulum-v1', {text!r}).export('c')"),
    }


@feature("Open a run", 4, "iterations")
def _(bench: Bench, iterations: int) -> Actions:
    visitor, run = bench.visitor, bench.run_of(iterations)
    parts = ("", "data/progress", f"data/iteration?index={iterations - 1}")
    return {
        PAGES: lambda: [visitor.get(f"/runs/{run}/{part}") for part in parts],
        API: lambda: visitor.get(f"/api/runs/{run}/programs"),
    }


@feature("Export a run's figures as CSV", 4, "iterations")
def _(bench: Bench, iterations: int) -> Actions:
    run = bench.run_of(iterations)
    return {
        PAGES: lambda: bench.visitor.get(f"/exports/{run}/run/csv/"),
        COMMAND: lambda: bench.command("export", run, "--format", "csv"),
    }


@feature("Share: a link, and the offline file", 4, "iterations")
def _(bench: Bench, iterations: int) -> Actions:
    visitor, run = bench.visitor, bench.run_of(iterations)

    def share() -> None:
        visitor.post(f"/sharing/dialog/?run={run}")
        visitor.get(f"/runs/{run}/offline.html")

    return {PAGES: share}


@feature("Save a run file and import it", 4, "iterations")
def _(bench: Bench, iterations: int) -> Actions:
    visitor, run = bench.visitor, bench.run_of(iterations)
    name = f"run-{run}.policyscope"

    def saved(path: str) -> dict[str, tuple[str, bytes]]:
        return {"file": (name, visitor.get(path).content)}

    return {
        PAGES: lambda: visitor.submit("/runs/import/", saved(f"/runs/{run}/file/")),
        COMMAND: lambda: (
            bench.command("export_run", run, name),
            bench.command("import_run", name),
        ),
        API: lambda: visitor.post("/api/runs/import", files=saved(f"/api/runs/{run}/file")),
    }


def add_runs(bench: Bench, total: int) -> None:
    visitor = bench.visitor
    if (lacking := total - visitor.get("/api/runs").json()["count"]) > 0:
        runs = visitor.launch(oracle="pendulum-expert", seeds=lacking)
        for run in reversed(runs):
            visitor.post(f"/api/runs/{run}/stop")
        visitor.finish(runs[0])


@feature("List runs, or back them up", 45, "runs")
def _(bench: Bench, total: int) -> Actions:
    add_runs(bench, total)
    return {
        PAGES: lambda: bench.visitor.get("/"),
        API: lambda: bench.visitor.get("/api/runs"),
        COMMAND: lambda: bench.command("backup", f"backup-{total}"),
    }
