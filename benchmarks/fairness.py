"""What a colleague waits for while the owner loads the server. All traffic stays on loopback."""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.driving import Visitor
from tests.processes import Installation, wait_for

ADD_COLLEAGUE = "print(ApiToken.issue(User.objects.create_user('ada'), 'benchmark')[1])"
SMALL_RUN = {"oracle": "pendulum-expert", "settings": {"iterations": 1, "effort": 0.1}}


def page_seconds(colleague: Visitor, run: int) -> float:
    began = time.perf_counter()
    colleague.get(f"/runs/{run}/")
    return time.perf_counter() - began


def slowest_page(page: Callable[[], float], loads: list[Callable[[], object]]) -> float:
    with ThreadPoolExecutor(len(loads)) as pool:
        under_way, seconds = [pool.submit(load) for load in loads], [0.0]
        while not all(each.done() for each in under_way):
            seconds.append(page())
            time.sleep(0.2)
    for each in under_way:
        each.result()
    return round(max(seconds), 3)


def seconds_to_start(owner: Visitor, colleague: Visitor) -> float:
    [long] = owner.launch(oracle="pendulum-td3", settings={"effort": 100})
    wait_for(lambda: owner.poll(long)["status"] == "running")
    began = time.perf_counter()
    [small] = colleague.launch(**SMALL_RUN)
    wait_for(lambda: colleague.poll(small)["status"] != "queued")
    return round(time.perf_counter() - began, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lander", type=Path, help="An agent for LunarLander.")
    agent = parser.parse_args().lander
    with tempfile.TemporaryDirectory() as home, Installation(home) as installation:
        served = installation.serve()
        owner = Visitor(installation, served)
        token = installation.run("shell", "-c", ADD_COLLEAGUE, check=True).stdout.split()[-1]
        link = installation.run("signin", "--user", "ada", check=True).stdout.strip()
        colleague = Visitor(installation, replace(served, sign_in_url=link))
        colleague.session.headers["Authorization"] = f"Bearer {token}"

        oracle = owner.post("/api/oracles", files={"files": (agent.name, agent.read_bytes())})
        lander = owner.finish(owner.launch(**SMALL_RUN | {"oracle": oracle.json()["id"]})[0])
        pendulum = owner.finish(owner.launch(**SMALL_RUN)[0])
        page = partial(page_seconds, colleague, colleague.finish(colleague.launch(**SMALL_RUN)[0]))
        files = [partial(owner.get, f"/runs/{pendulum}/offline.html")] * 8
        films = [partial(owner.get, f"/runs/{lander}/data/film", episode=at) for at in range(10)]
        figures = {
            "first page, idle (s)": round(page(), 3),
            "slowest page, during 8 offline files (s)": slowest_page(page, list(files)),
            "slowest page, during 10 films (s)": slowest_page(page, list(films)),
            "start of a run, behind one at effort 100 (s)": seconds_to_start(owner, colleague),
        }
        print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
