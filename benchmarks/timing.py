"""Every feature, through each interface that offers it, at a usual size and at ten times that.

Pages and the HTTP API are timed at a running server, until the result can be fetched. A command is
timed as a whole process, and Python as one call in a session that is already open. Memory is the
sampled peak of all the processes on that side, so it includes what they held before. A cell gives
seconds on the clock, CPU seconds, and memory.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.driving import Visitor
from benchmarks.timing_bench import Bench
from benchmarks.timing_features import API, FEATURES, PAGES, PYTHON, Feature
from tests.processes import Installation, wait_for
from webapp.cli import BLAS_THREAD_VARIABLES

SAMPLE_SECONDS = 0.1


def resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """Of these processes, and of all that they or this one have seen end."""
    total = sum(os.times()[2:4])
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def timed(action: Callable[[], object], processes: Callable[[], list[psutil.Process]]) -> str:
    done, peaks = threading.Event(), [resident_bytes(processes())]

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            peaks.append(resident_bytes(processes()))

    sampler = threading.Thread(target=sample)
    sampler.start()
    spent, began = cpu_seconds(processes()), time.perf_counter()
    try:
        action()
        seconds = time.perf_counter() - began
        spent = cpu_seconds(processes()) - spent
    finally:
        done.set()
        sampler.join()
    # A process may end before its memory is first sampled.
    megabytes = round(max(peaks) / 2**20)
    memory = f", {megabytes} MB" if megabytes else ""
    return f"{seconds:.2f} s, {spent:.2f} CPU s{memory}"


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def newcomers() -> Callable[[], list[psutil.Process]]:
    """The processes that this one starts from now on."""
    old = {process.pid for process in psutil.Process().children(recursive=True)}
    return lambda: [new for new in psutil.Process().children(recursive=True) if new.pid not in old]


def start_up(folder: Path, compile_anew: bool) -> Iterator[tuple[str, str]]:
    cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")} if compile_anew else {}
    with Installation(folder / "new", **cache) as new:
        yield "`--help`", timed(lambda: new.run("--help", check=True), newcomers())
        for module in ("synth_engine", "synth_engine.api", "synth_engine.dagger"):
            command = [sys.executable, "-c", f"import {module}"]
            importing = partial(subprocess.run, command, check=True)
            yield f"`import {module}`", timed(importing, newcomers())
        yield from serving(new, "on a new data folder", compile_anew)
        yield from serving(new, "again", compiles=False)


def serving(new: Installation, occasion: str, compiles: bool) -> Iterator[tuple[str, str]]:
    server, started = newcomers(), []
    yield f"`serve` answers, {occasion}", timed(lambda: started.append(new.serve()), server)
    visitor, runs = Visitor(new, started[0]), []

    def first_program() -> None:
        runs.append(visitor.submit("/launch/", oracle="pendulum-td3", preset="default"))
        wait_for(lambda: visitor.poll(runs[0])["progress"]["done"])

    def stop() -> None:
        visitor.post(f"/api/runs/{runs[0]}/stop")
        visitor.finish(runs[0])

    kernels = "compiling the kernels" if compiles else "in a new worker"
    yield f"From Start to the first program, {kernels}", timed(first_program, server)
    yield "From Stop to stopped", timed(stop, server)
    started[0].process.terminate()
    started[0].process.wait()


def rows_of(feature: Feature, bench: Bench) -> Iterator[str]:
    sides = {
        PAGES: lambda: family(bench.served.process.pid),
        API: lambda: family(bench.served.process.pid),
        PYTHON: lambda: family(bench.session.pid),
    }
    cells: dict[str, list[str]] = {}
    for size in (feature.usual, 10 * feature.usual):
        for interface, action in feature.prepare(bench, size).items():
            cells.setdefault(interface, []).append(
                timed(action, sides.get(interface) or newcomers())
            )
    for interface, (usual, large) in cells.items():
        size_text = f"{feature.usual:,} {feature.unit}"
        yield f"| {feature.title} | {interface} | {size_text} | {usual} | {large} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the features whose titles have one of these")
    parser.add_argument("--warm", action="store_true", help="do not time the first compilation")
    options = parser.parse_args()
    for variable in BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")

    def wanted(title: str) -> bool:
        return not options.words or any(word.lower() in title.lower() for word in options.words)

    with tempfile.TemporaryDirectory() as folder:
        if wanted("Start-up"):
            print("| Start-up | Time and peak memory |\n|---|---|")
            for title, cell in start_up(Path(folder), not options.warm):
                print(f"| {title} | {cell} |", flush=True)
        if features := [feature for feature in FEATURES if wanted(feature.title)]:
            print("\n| Feature | Interface | Usual size | At that size | At ten times that |")
            print("|---|---|---|---|---|")
            with Bench(Path(folder)) as bench:
                bench.warm_up()
                for feature in features:
                    try:
                        print(*rows_of(feature, bench), sep="\n", flush=True)
                    except RuntimeError as error:
                        print(f"| {feature.title} | Failed: {error} |", flush=True)


if __name__ == "__main__":
    main()
