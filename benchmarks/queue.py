"""The queue under load: what it adds to a run, how it scales, and how fast it answers polls.

Every run is a quick extraction on one thread. All traffic stays on loopback.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import requests

from benchmarks.driving import Visitor
from tests.processes import Installation, wait_for
from tests.services import Postgres, Redis

POLL_SECONDS = 1.0
ENGINE_ALONE = """
import sys, time, synth_engine

def seconds(seed):
    began = time.perf_counter()
    synth_engine.extract("Pendulum-v1", "pendulum-td3", preset="quick", threads=1, seed=seed)
    return time.perf_counter() - began

seconds(0)
print(sum(map(seconds, range(int(sys.argv[1])))))
"""


def launch(visitor: Visitor, count: int) -> list[int]:
    settings = {"threads": 1}
    return visitor.launch(oracle="pendulum-td3", preset="quick", settings=settings, seeds=count)


def drain(visitor: Visitor) -> None:
    while visitor.get("/health/").json()["queued"]:
        time.sleep(0.25)
    wait_for(lambda: not visitor.get("/api/runs", status="running").json()["count"])


def seconds_for(visitor: Visitor, count: int) -> float:
    """From the launch until the last run is seen to have ended."""
    began = time.perf_counter()
    launch(visitor, count)
    drain(visitor)
    return time.perf_counter() - began


def poll(visitor: Visitor, run: int, delay: float, done: threading.Event) -> list[float | None]:
    """Poll as an open run page does. None stands for an error."""
    session, seen, latencies = requests.Session(), 0, list[float | None]()
    session.cookies = visitor.session.cookies.copy()
    while not done.wait(POLL_SECONDS if latencies else delay):
        began = time.perf_counter()
        try:
            answer = session.get(f"{visitor.url}/runs/{run}/data/progress?after={seen}", timeout=30)
            seen = answer.json()["done"]
            latencies.append(time.perf_counter() - began)
        except (requests.RequestException, KeyError):
            latencies.append(None)
    return latencies


def under_load(visitor: Visitor, count: int, clients: int) -> dict[str, str]:
    runs, done, began = launch(visitor, count), threading.Event(), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = [client / clients for client in range(clients)]
        pollers = [
            pool.submit(poll, visitor, runs[int(share * count)], share * POLL_SECONDS, done)
            for share in shares
        ]
        try:
            drain(visitor)
        finally:
            done.set()
    seconds = time.perf_counter() - began
    polls = [latency for poller in pollers for latency in poller.result()]
    cuts = statistics.quantiles([latency for latency in polls if latency], n=100)
    finished = sum(visitor.poll(run)["status"] == "finished" for run in runs)
    return {
        f"{count} runs, 2 workers, {clients} polling clients": f"{seconds:.1f} s",
        "Runs failed or lost": str(count - finished),
        "Polls that failed": f"{polls.count(None)} of {len(polls)}",
        "Poll, median": f"{1000 * cuts[49]:.0f} ms",
        "Poll, 95th percentile": f"{1000 * cuts[94]:.0f} ms",
    }


def measure(installation: Installation, runs: int, sample: int, clients: int) -> dict[str, str]:
    script = [sys.executable, "-c", ENGINE_ALONE, str(sample)]
    alone = json.loads(subprocess.check_output(script, env=installation.environment))
    visitor = Visitor(installation, installation.serve("--no-worker"))
    seconds = []
    for workers in (1, 2):
        installation.worker()
        # A worker's first run loads the kernels, as the engine's untimed first run did.
        seconds_for(visitor, 2 * workers - 1)
        seconds.append(seconds_for(visitor, sample))
    rows = {
        f"{sample} runs, the engine alone": f"{alone:.1f} s",
        f"{sample} runs, 1 worker": f"{seconds[0]:.1f} s ({seconds[0] / alone - 1:+.0%})",
        f"{sample} runs, 2 workers": f"{seconds[1]:.1f} s ({seconds[0] / seconds[1]:.2f} times)",
    } | under_load(visitor, runs, clients)
    logs = "".join(map(installation.output, installation.logs))
    return rows | {"Errors in the logs": str(logs.count(" ERROR "))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="runs queued under polling")
    parser.add_argument("--sample", type=int, default=20, help="runs per throughput figure")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--postgres", action="store_true", help="use PostgreSQL and Redis")
    options = parser.parse_args()
    with ExitStack() as stack:
        environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        if options.postgres:
            environment["DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
            environment["REDIS_URL"] = stack.enter_context(Redis()).url
        home = stack.enter_context(tempfile.TemporaryDirectory())
        installation = stack.enter_context(Installation(home, **environment))
        rows = measure(installation, options.runs, options.sample, options.clients)
    print(f"| Queue on {'PostgreSQL and Redis' if options.postgres else 'SQLite'} | Result |")
    print("|---|---|")
    print(*(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
