"""The server's CPU time for each panel of the run and fit pages, at a usual size and ten times it.

Every answer is about a program that no cache holds. `python -m benchmarks.panels robot` times one
group alone.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tests.processes import Installation

# What is timed, and the address and query that ask for it.
Requests = Iterator[tuple[str, str, dict[str, Any]]]


def panels(run: Any, program: str, part: str) -> Requests:
    data, about = f"/runs/{run.pk}/data/", {"program": program}
    yield "", data + "space", {}
    yield "Formula, tree and weights", data + "program", about
    yield "Code", data + "code", about
    yield "Heatmap", data + "map", about
    yield "Episode", data + "episode", about
    yield "First return", data + "score", about | {"glance": 1}
    yield "A part's heatmap", data + "part", about | {"path": part}


def long_episodes(owner: Any, steps: int) -> Requests:
    from tests.inspector import runs

    arguments = {"env_kwargs": {"max_episode_steps": steps}}
    run = runs.pendulum_run(owner, **arguments)
    program = f"{runs.SWING_UP} + 0.01 * total(sin_theta)"
    yield from panels(run, program, "0")
    data, about = f"/runs/{run.pk}/data/", {"program": program}
    yield "A part's worth", data + "ablation", about | {"path": "1"}
    yield "Heatmap with memory, at the last step", data + "map", about | {"after": steps}
    yield "Offline file", f"/runs/{run.pk}/offline.html", {}


def robot(owner: Any, steps: int) -> Requests:
    """Its episodes last although it falls, as those of a good gait do."""
    from tests.inspector import runs

    rng, weights = np.random.default_rng(0), steps // 50
    arguments = {"terminate_when_unhealthy": False, "max_episode_steps": steps}

    def line() -> str:
        return " + ".join(f"{rng.normal():.2f} * x{rng.integers(1, 12)}" for _ in range(weights))

    def gait() -> str:
        return f"let f = max(0, {line()}) in (f + {line()}, {line()} - f, {line()})"

    run = runs.finished_run(owner, "Hopper-v5", gait(), [gait()], env_kwargs=arguments)
    yield from panels(run, program := gait(), "0")
    data, about = f"/runs/{run.pk}/data/", {"program": program}
    yield "Animation", data + "film", about
    yield "Return on all test episodes", data + "score", about
    yield "Offline file", f"/runs/{run.pk}/offline.html", {}


def lengthened(run: Any, iterations: int) -> None:
    """Repeat the run's last iteration, with every program of its front changed a little."""
    data = run.iterations.last().data
    for index in range(run.iteration_count, iterations):
        front = [
            each | {"program": f"(add {each['program']} {index / 10_000})"}
            for each in data["front"]
        ]
        run.iterations.create(index=index, data=data | {"index": index, "front": front})
    run.iteration_count = iterations
    run.save()


def long_run(owner: Any, iterations: int) -> Requests:
    from tests.inspector import runs

    lengthened(run := runs.pendulum_run(owner), iterations)
    data = f"/runs/{run.pk}/data/"
    yield "", data + "space", {}
    yield "Curves", data + "progress", {}
    yield "Front", data + "iteration", {"index": iterations - 1}
    yield "Offline file", f"/runs/{run.pk}/offline.html", {}


def long_fit(owner: Any, iterations: int) -> Requests:
    from tests.tables.fits import finished_fit

    rows = np.random.default_rng(0).uniform(1, 9, (10_000, 3)).round(3)
    text = "a,b,y\n" + "\n".join(",".join(map(str, row)) for row in rows)
    programs = ["(mul x1 (add x2 0.5))"]
    for term in range(9):
        programs.append(f"(add {programs[-1]} (mul 0.{term + 1} (sin (mul {term + 2} x1))))")
    lengthened(run := finished_fit(owner, text, "y", *programs), iterations)
    yield "Page", f"/runs/{run.pk}/", {}
    yield "Another program", f"/fits/{run.pk}/program/", {"iteration": 2}
    yield "Offline file, with rows", f"/runs/{run.pk}/offline.html", {"rows": 1}


GROUPS: dict[str, tuple[Callable[[Any, int], Requests], int, str]] = {
    "episodes": (long_episodes, 200, "Pendulum, {} steps an episode"),
    "robot": (robot, 100, "Hopper, {} steps, 2 weights a line"),
    "run": (long_run, 10, "Pendulum, {} iterations"),
    "fit": (long_fit, 10, "Fit, {} iterations"),
}


def measure(groups: list[str]) -> None:
    """Runs inside the server's shell."""
    from django.contrib.auth.models import User
    from django.test import Client

    owner, client = User.objects.create_user("timer"), Client(headers={"host": "localhost"})
    client.force_login(owner, backend="django.contrib.auth.backends.ModelBackend")

    def timed(requests: Requests) -> dict[str, str]:
        cells = {}
        for name, path, query in requests:
            began = time.process_time()
            response = client.get(path, query)
            body, seconds = response.getvalue(), time.process_time() - began
            if response.status_code != 200 or body.startswith(b'{"unavailable"'):
                raise RuntimeError(f"{path} gave {response.status_code}: {body[:300]!r}")
            cells[name] = f"{seconds:.2f} s" + f", {len(body) / 1e6:.1f} MB" * (len(body) > 1e6)
        # A request with no name only prepares what all programs share.
        cells.pop("", None)
        return cells

    print("| Usual size | Panel | Usual | Ten times |\n|---|---|---|---|")
    for requests, size, title in map(GROUPS.__getitem__, groups):
        usual, large = (timed(requests(owner, times * size)) for times in (1, 10))
        for name in usual:
            print(f"| {title.format(size)} | {name} | {usual[name]} | {large[name]} |", flush=True)


def main() -> None:
    script = f"from benchmarks.panels import measure; measure({sys.argv[1:] or list(GROUPS)})"
    with tempfile.TemporaryDirectory() as folder, Installation(Path(folder)) as installation:
        options = {"check": True, "timeout": None, "capture_output": False}
        installation.run("migrate", check=True)
        installation.run("shell", "--no-imports", "-c", script, **options)


if __name__ == "__main__":
    main()
