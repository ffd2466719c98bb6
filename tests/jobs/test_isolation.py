"""An environment that crashes, hangs or exits takes down neither a worker nor the web server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.dashboard.samples import LAST_PROGRAM, finished_run
from tests.jobs.counting import launch_count, stored
from tests.jobs.test_faults import ended
from tests.processes import PATIENCE, wait_for
from webapp.accounts.models import ApiToken
from webapp.accounts.owner import sign_in_path
from webapp.runs import launching
from webapp.runs.models import Run

CAUSES = {
    "segfault": "crashed (Segmentation fault), in step at faulty.py, line 25.",
    "hang": "hung: one call of step took over 1 s, in step at faulty.py, line 27.",
    "hang in C": "hung for 3 s in native code, in step at faulty.py, line 29.",
    "exit": "called sys.exit(0), in step at faulty.py, line 31.",
    "_exit": "ended its process, with exit status 0.",
    "NaN": "NaN",
}


@pytest.fixture
def switch(stack, tmp_path):
    (witness := tmp_path / "witness").mkdir()
    stack.environment |= {"POLICYSCOPE_ENV_MODULES": "tests.jobs.faulty", "WITNESS": str(witness)}
    stack.environment["POLICYSCOPE_STEP_SECONDS"] = "1"
    return tmp_path / "switch"


def visitor(served, user):
    session = requests.Session()
    session.get(served.url + sign_in_path(user)).raise_for_status()
    return lambda path: session.get(served.url + path, timeout=PATIENCE)


def test_each_fault_fails_its_run_with_the_cause_and_frees_the_worker(stack, switch, owner):
    worker = stack.worker()
    for fault, cause in CAUSES.items():
        switch.write_text(fault)
        run = ended(launch_count(owner, at=2, switch=str(switch)))
        assert (run.status, stored(run)) == ("failed", [0, 1])
        assert cause in run.message
    switch.unlink()
    launching.continue_run(run)
    assert stored(ended(run), "pid") == [worker.pid] * 4


def test_stop_and_the_time_limit_cut_a_hang_short(stack, switch, owner):
    stack.environment["POLICYSCOPE_STEP_SECONDS"] = "3600"
    stack.worker()
    switch.write_text("hang")
    stopped = launch_count(owner, at=1, switch=str(switch))
    wait_for(lambda: stored(stopped))
    launching.stop(stopped)
    limited = launch_count(owner, at=1, switch=str(switch), seconds=0.1)
    assert (ended(limited).status, stored(limited)) == ("failed", [0])
    assert "hung" in ended(limited).message
    wait_for(lambda: "hung" in ended(stopped).message)
    assert ended(stopped).status == "stopped"


def test_a_module_that_hangs_as_it_is_imported_ends_the_command(installation, tmp_path):
    (module := tmp_path / "plant.py").write_text("import time\ntime.sleep(3600)\n")
    installation.environment["POLICYSCOPE_STEP_SECONDS"] = "0.3"
    done = installation.run("evaluate", "--env-module", module, "--env", "A-v0", "--program", "0")
    assert done.returncode == 1
    assert "making it took over 2 s, in <module> at plant.py, line 2." in done.stderr


def test_pages_outlive_their_environment_and_never_run_it_in_the_web_process(
    stack, switch, owner, colleague
):
    stack.environment["POLICYSCOPE_STEP_SECONDS"] = "10"
    run, healthy = finished_run(owner), finished_run(colleague)
    Run.objects.filter(pk=run.pk).update(
        env_id="Faulty-v0", env_kwargs={"switch": str(switch), "after": 5}
    )
    served = stack.serve("--no-worker")
    get, colleague_gets = visitor(served, owner), visitor(served, colleague)
    for path in ("/", "/launch/", "/oracles/", "/accounts/", f"/runs/status/?run={run.pk}"):
        assert get(path).ok
    assert get(f"/runs/{run.pk}/").ok

    switch.write_text("segfault")
    data = f"/runs/{run.pk}/data/"
    questions = [f"{data}episode?program={LAST_PROGRAM}", f"{data}progress"] * 2
    with ThreadPoolExecutor(len(questions)) as threads:
        episode, progress, *_ = threads.map(get, questions)
    assert (episode.status_code, progress.status_code) == (502, 200)
    assert CAUSES["segfault"] in episode.json()["detail"]
    assert colleague_gets(f"/runs/{healthy.pk}/").ok

    # One that cannot even be made is an ordinary error to each page that needs it.
    Run.objects.filter(pk=run.pk).update(env_kwargs={"switch": str(switch)})
    page = get(f"/runs/{run.pk}/")
    assert page.ok and CAUSES["segfault"] in page.text
    assert "Swing-up" in get("/").text

    importers = {int(path.name) for path in (switch.parent / "witness").iterdir()}
    assert importers and served.process.pid not in importers


def test_a_solve_reads_its_environments_table_apart_from_server_and_worker(stack, switch, owner):
    stack.environment["POLICYSCOPE_ENV_MODULES"] = "tests.jobs.faulty_lake"
    served, token = stack.serve("--no-worker"), ApiToken.issue(owner, "script")[1]

    def solve(**arguments):
        wish = {"env": "FaultyLake-v0", "env_kwargs": {"switch": str(switch), **arguments}}
        headers = {"Authorization": f"Bearer {token}"}
        return requests.post(f"{served.url}/api/runs/solve", json=wish, headers=headers)

    run = Run.objects.get(pk=solve().json()["id"])
    switch.write_text("segfault")
    assert CAUSES["segfault"] in solve(max_episode_steps=30).json()["detail"]
    worker = stack.worker()
    assert CAUSES["segfault"] in ended(run).message
    switch.unlink()
    launching.continue_run(run)
    assert (ended(run).status, Run.objects.count()) == ("finished", 1)
    importers = {int(path.name) for path in (switch.parent / "witness").iterdir()}
    assert importers and not importers & {served.process.pid, worker.pid}


@pytest.mark.parametrize("fault", ["segfault", "hang"])
def test_a_command_names_the_fault_and_fails_its_run(stack, switch, fault):
    switch.write_text(fault)
    arguments = json.dumps({"switch": str(switch), "after": 30, "max_episode_steps": 50})
    done = stack.run("extract", "--env", "Faulty-v0", "--env-kwargs", arguments, "--goal", "return")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert CAUSES[fault] in done.stderr
    assert Run.objects.get().status == "failed"
    assert CAUSES[fault] in Run.objects.get().message
