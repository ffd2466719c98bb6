"""What the timed features share: a server, a Python session, and generated inputs."""

from __future__ import annotations

import random
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.driving import Visitor
from tests.processes import Installation

SESSION = """
import sys
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
"""
# Not the gravity that the built-in oracles were made for.
GRAVITY = {"g": 9.0}
MAKE_AGENTS = """
import sys
from stable_baselines3 import PPO

width = int(sys.argv[1])
for seed, path in enumerate(sys.argv[2:]):
    PPO("MlpPolicy", "Pendulum-v1", seed=seed, policy_kwargs={"net_arch": [width] * 2}).save(path)
"""


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.installation = Installation(folder / "home")
        self.random = random.Random(0)
        self._runs: dict[int, int] = {}

    def __enter__(self) -> Bench:
        self.served = self.installation.serve()
        self.visitor = Visitor(self.installation, self.served)
        self.session = subprocess.Popen(
            [sys.executable, "-c", SESSION],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.session.communicate()
        self.installation.__exit__()

    def warm_up(self) -> None:
        """Load or compile the kernels on each side, since the start-up table has that cost."""
        small = {"preset": "quick", "iterations": 1}
        self.python("import synth_engine as s")
        self.python(f"s.extract('Pendulum-v1', 'pendulum-td3', **{small})")
        self.python(f"s.fit({str(self.table(100))!r}, 'y', **{small}); s.solve('five-tiles', 0.9)")
        self.python("s.extract('Pendulum-v1', 'pendulum-expert', preset='paper', iterations=1)")
        self.python("s.verify('Pendulum-v1', 'x1', 'everywhere torque < 1.5')")
        self.visitor.finish(self.solve_on_pages(self.mdp(100)))
        self.visitor.get(f"/runs/{self.run}/data/score")

    def python(self, statement: str) -> None:
        assert self.session.stdin and self.session.stdout
        print(statement, file=self.session.stdin, flush=True)
        if self.session.stdout.readline() != "done\n":
            raise RuntimeError(f"This failed: {statement}")

    def command(self, *arguments: object) -> None:
        done = self.installation.run(*arguments, cwd=self.folder)
        if done.returncode:
            raise RuntimeError(done.stderr)

    def ask(self, question: str, **parameters: Any) -> None:
        self.visitor.get(f"/runs/{self.run}/data/{question}", **parameters)

    def solve_on_pages(self, path: Path) -> int:
        files = {"file": (path.name, path.read_bytes())}
        return self.visitor.submit("/mdps/?source=table", files, gamma=0.95, method="modified")

    @cached_property
    def run(self) -> int:
        return self.run_of(4)

    def run_of(self, iterations: int) -> int:
        if iterations not in self._runs:
            settings = {"iterations": iterations, "effort": 0.1}
            [run] = self.visitor.launch(
                oracle="pendulum-td3", env_kwargs=GRAVITY, settings=settings
            )
            self._runs[iterations] = self.visitor.finish(run)
            # A search may end early, and the size in the table must be the true one.
            while left := iterations - self.visitor.poll(run)["progress"]["done"]:
                self.visitor.post(f"/api/runs/{run}/continue?iterations={left}")
                self.visitor.finish(run)
        return self._runs[iterations]

    def program(self, tokens: int) -> str:
        """A new program each time, so that no cache answers for it."""
        if tokens == 1:
            return self.random.choice(["x1", "x2", "x3", f"{self.random.uniform(-2, 2):.3f}"])
        if tokens % 2 == 0:
            return f"(tanh {self.program(tokens - 1)})"
        left = tokens // 2
        operator = self.random.choice(["add", "sub", "mul", "max"])
        return f"({operator} {self.program(left)} {self.program(tokens - 1 - left)})"

    def agents(self, weights: int, count: int) -> list[Path]:
        paths = [self.folder / f"agent-{weights}-{index}.zip" for index in range(count)]
        width = str(round(weights**0.5))
        subprocess.run([sys.executable, "-c", MAKE_AGENTS, width, *paths], check=True)
        return paths

    def table(self, rows: int) -> Path:
        lines = ["a,b,c,d,y"]
        for _ in range(rows):
            a, b, c, d = (self.random.uniform(-3, 3) for _ in range(4))
            y = a * b - 0.7 * abs(c) + self.random.gauss(0, 0.1)
            lines.append(",".join(f"{value:.5f}" for value in (a, b, c, d, y)))
        return self.written(f"table-{rows}.csv", lines)

    def mdp(self, states: int) -> Path:
        lines = ["state,action,next_state,probability,reward"]
        for state in range(states):
            for action in range(3):
                for chance in (0.7, 0.3):
                    successor, reward = self.random.randrange(states), self.random.random()
                    lines.append(f"{state},{action},{successor},{chance},{reward:.3f}")
        return self.written(f"mdp-{states}.csv", lines)

    def written(self, name: str, lines: list[str]) -> Path:
        (self.folder / name).write_text("\n".join(lines) + "\n")
        return self.folder / name
