"""Time and memory of the whole `fit` command on large tables: `python -m benchmarks.tables`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MANAGE = Path(__file__).resolve().parent.parent / "manage.py"
LIMIT_SECONDS = 5
# Rows and input columns.
SHAPES = ((100_000, 5), (100_000, 10), (1_000_000, 10))


def write_table(path: Path, rows: int, columns: int) -> None:
    """Noisy, so that no exact fit ends the search early, and with every digit, as pandas saves."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns))
    target = inputs[:, 0] * inputs[:, 1] + np.sin(2.3 * inputs[:, 2]) + rng.normal(0, 0.1, rows)
    header = ",".join([*(f"v{index}" for index in range(columns)), "y"])
    np.savetxt(path, np.c_[inputs, target], "%.17g", ",", header=header, comments="")


def fit(path: Path, seconds: float) -> tuple[float, float, float]:
    """Wall seconds, peak megabytes, and the best fidelity."""
    options = ["--target=y", f"--seconds={seconds}", "--iterations=1000", "--json"]
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, MANAGE, "fit", path, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"POLICYSCOPE_HOME": str(path.parent / "home")},
    ) as process:
        assert process.stdout
        front = json.load(process.stdout)["front"]
        _, _, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - started, usage.ru_maxrss / 1024, front[-1]["fidelity"]


def main() -> None:
    print(f"| Rows | Inputs | File | Wall time, {LIMIT_SECONDS} s limit | Peak memory | Fidelity |")
    print("|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        # Makes the database and compiles the kernels, both of which happen only once.
        write_table(path, 1000, 3)
        fit(path, 1)
        for rows, columns in SHAPES:
            write_table(path, rows, columns)
            wall, peak, fidelity = fit(path, LIMIT_SECONDS)
            size = f"{rows:,} | {columns} | {path.stat().st_size / 2**20:.0f} MB"
            print(f"| {size} | {wall:.1f} s | {peak:.0f} MB | {fidelity:.3f} |", flush=True)


if __name__ == "__main__":
    main()
