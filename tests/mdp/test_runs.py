import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.programs import read_program
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.stored import store
from synth_engine.settings import make_settings
from tests.mdp.test_ground_truth import CLIFF_PATH
from tests.mdp.test_reading import MACHINE
from webapp.extractions.launching import launch_extraction
from webapp.mdps import hooks
from webapp.mdps.solves import Source, launch_solve
from webapp.oracles.models import Oracle
from webapp.runs.launching import stop
from webapp.runs.models import Run
from webapp.runs.turns import take_turns

MACHINE_FILE = str(Path(__file__).with_name("machine.csv"))


@pytest.fixture
def solve(transactional_db):
    def solve(*arguments):
        out = io.StringIO()
        call_command("solve", *arguments, stdout=out)
        return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()

    return solve


def upload(client, text, **fields):
    file = SimpleUploadedFile("machine.csv", text.encode())
    form = {"file": file, "gamma": 0.9, "method": "modified", **fields}
    return client.post("/mdps/?source=table", form)


def extraction(owner, env_id, program):
    """A run that is never searched: the hooks need only its task and oracle."""
    task = make_task(env_id)
    oracle = store(ProgramOracle(task, program))
    [run] = launch_extraction(owner, task, oracle, "o", builtin_dsl("control"), make_settings())
    stop(run)
    return run


def test_the_command_prints_one_json_object(manage):
    result = json.loads(manage("solve", "five-tiles", "--gamma", "0.9", "--json").stdout)
    assert result["converged"]
    assert result["policy"] == [1, 1, 0, 0, 0]
    assert result["values"] == pytest.approx([5.675547, 7.610799, 10, 7.610799, 5.675547])


def test_the_command_solves_an_environment(solve):
    assert solve("taxi-v4", "--gamma", "1", "--json")["start_value"] == pytest.approx(7.93)


def test_the_command_prints_a_small_policy_by_name(solve):
    lines = [line.split() for line in solve(MACHINE_FILE, "--gamma", "0.9").splitlines()]
    assert lines[2:4] == [["broken", "10", "scrap"], ["gone", "0", "(terminal)"]]


def test_the_command_turns_a_file_into_a_program(solve):
    result = solve(MACHINE_FILE, "--gamma", "0.9", "--extract", "--preset", "quick", "--json")
    exported = {}
    exec(result["extraction"]["front"][-1]["python"], exported)
    assert [result["actions"][exported["policy"](state)] for state in (0, 1)] == ["run", "scrap"]


def test_the_command_says_when_it_did_not_converge(solve):
    assert not solve("FrozenLake-v1", "--max-sweeps", "5", "--json")["converged"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["absent.csv"], "Cannot read absent.csv"),
        (["five-tiles", "--gamma", "2"], "gamma cannot be 2"),
        (["Taxi-v4", "--slip", "0.2"], "--slip is only for five-tiles"),
        (["Pendulum-v1", "--gamma", "1", "--resolution", "10"], "no policy terminates"),
    ],
)
def test_the_command_names_the_cause_of_a_refusal(solve, arguments, reason):
    with pytest.raises(CommandError, match=reason):
        solve(*arguments)


def test_a_running_solve_does_not_speak_of_iterations(signed_in, owner):
    run = launch_solve(owner, Source("five-tiles"))
    Run.objects.update(status="running")
    assert "Solving." in signed_in.get(run.get_absolute_url()).text


def test_an_uploaded_mdp_is_solved_and_becomes_an_oracle(signed_in):
    upload(signed_in, MACHINE)
    take_turns()
    run = Run.objects.get()
    response = signed_in.post(f"/mdps/runs/{run.pk}/extract/")
    oracle = Oracle.objects.get()
    assert response.url == f"/launch/?oracle={oracle.pk}"
    names = oracle.task().signature.output.names
    assert [names[action] for action in oracle.load().act(np.array([[0], [1]]))] == ["run", "scrap"]


def test_the_extraction_of_an_uploaded_mdp_carries_the_files_name(signed_in):
    upload(signed_in, MACHINE)
    take_turns()
    signed_in.post(f"/mdps/runs/{Run.objects.get().pk}/extract/")
    oracle = Oracle.objects.get()
    launch = {"oracle": oracle.pk, "preset": "quick", "anyway": "on"}
    started = signed_in.post("/launch/", launch, follow=True)
    assert started.context["run"].name == "machine.csv at γ = 0.9"
    others = [signed_in.get(path) for path in ("/", "/oracles/", oracle.get_absolute_url())]
    for page in (started, *others):
        assert "transition-table" not in BeautifulSoup(page.text, "html.parser").get_text()


def test_a_bad_upload_starts_nothing_and_keeps_the_form(signed_in):
    page = upload(signed_in, MACHINE.replace("0.9", "0.8"), gamma=0.75).content.decode()
    assert "sum to 0.9, not 1" in page
    assert 'value="0.75"' in page
    assert not Run.objects.exists()


def test_the_solution_downloads_with_names_that_stay_text(signed_in):
    upload(signed_in, MACHINE.replace("broken", "=1+1"))
    take_turns()
    response = signed_in.get(f"/mdps/runs/{Run.objects.get().pk}/solution.csv")
    rows = list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert rows[2] == ["'=1+1", "scrap", "10.0"]


def test_an_unconverged_solve_gives_no_oracle(signed_in, owner):
    run = launch_solve(owner, Source("FrozenLake-v1"), max_sweeps=2)
    take_turns()
    page = signed_in.post(f"/mdps/runs/{run.pk}/extract/", follow=True).content.decode()
    assert "its policy is no oracle" in page
    assert not Oracle.objects.exists()


def test_a_long_solve_keeps_few_frames_and_ends_on_its_result(owner):
    run = launch_solve(owner, Source("FrozenLake8x8-v1"), gamma=0.999, method="value")
    take_turns()
    data = run.iterations.get().data
    assert len(data["frames"]) <= 500 < data["sweeps"] == data["frames"][-1]["sweep"]
    assert data["frames"][-1]["values"][0] == pytest.approx(data["start_value"], rel=1e-5)


def test_long_solves_side_by_side_keep_the_same_sweeps_and_every_improvement(owner):
    run = launch_solve(owner, Source("FrozenLake8x8-v1"), "value", gamma=0.999, method="policy")
    take_turns()
    policy, value = run.iterations.values_list("data", flat=True)
    kept = [{frame["sweep"] for frame in side["frames"]} for side in (policy, value)]
    assert len(kept[0]) < policy["sweeps"]
    assert set(policy["curve"]["improvements"]) <= kept[0]
    assert {sweep for sweep in kept[0] if sweep <= value["sweeps"]} <= kept[1]


def test_side_by_side_each_method_has_its_own_verdict(solve):
    told = solve("five-tiles", "--method", "policy", "--beside", "value", "--max-sweeps", "50")
    verdict = (
        "Policy iteration did not converge: reached the limit of 50 sweeps. "
        "Value iteration converged: no value moved."
    )
    assert verdict in told
    assert Run.objects.get().message == verdict


@pytest.mark.parametrize(
    ("text", "fields", "field"),
    [
        (MACHINE.replace("0.9", "0.8"), {}, "file"),
        (MACHINE.replace("reward", "reward,owner").replace("-20", "-20,me"), {}, "ignore"),
        ("state;action;next;reward\na;go;a;1.200", {}, "decimal"),
        ("state,action,next,reward\na,go,a,1", {"gamma": 1}, "gamma"),
        (MACHINE, {"tolerance": 0}, "tolerance"),
    ],
)
def test_a_fault_stands_beside_the_field_that_mends_it(signed_in, text, fields, field):
    assert list(upload(signed_in, text, **fields).context["form"].errors) == [field]
    assert not Run.objects.exists()


def test_a_tabular_run_knows_its_ground_truth_at_once(owner):
    run = extraction(owner, "CliffWalking-v1", "up")
    assert hooks.ground_truth(run, start=False)["best_return"] == -13
    term = read_program(CLIFF_PATH, make_task("CliffWalking-v1").signature)
    assert hooks.exact_value(run, term)["optimal"]


def test_a_task_without_a_model_has_no_ground_truth(owner):
    assert hooks.ground_truth(extraction(owner, "CartPole-v1", "left"), start=True) is None


def test_the_best_known_return_is_computed_once_for_everybody(owner, colleague):
    mine, theirs = (extraction(user, "MountainCar-v0", "left") for user in (owner, colleague))
    solves = Run.objects.filter(kind="solve")
    assert hooks.ground_truth(mine, start=False)["status"] == "pending"
    assert not solves.exists()
    assert [hooks.ground_truth(run, True)["status"] for run in (mine, theirs)] == ["pending"] * 2
    assert solves.count() == 1
    take_turns()
    solves.delete()
    best = hooks.ground_truth(theirs, start=True)
    assert (best["status"], best["label"], solves.count()) == ("ready", "grid approximation", 0)
    assert -100 < best["best_return"] < -95
    assert hooks.regret(mine, np.array([[0.495, 0.0047]]), np.array([0]))[0] > 0.5


def test_a_stopped_best_known_solve_starts_again_once_it_is_deleted(owner):
    run = extraction(owner, "Pendulum-v1", "0")
    hooks.ground_truth(run, start=True)
    stop(solve := Run.objects.get(kind="solve"))
    assert hooks.ground_truth(run, start=True)["status"] == "failed"
    solve.delete()
    assert hooks.ground_truth(run, start=True)["status"] == "pending"


def test_a_colleague_who_stops_the_best_known_solve_does_not_deny_it_to_others(owner, colleague):
    mine, theirs = (extraction(user, "Pendulum-v1", "0") for user in (owner, colleague))
    hooks.ground_truth(theirs, start=True)
    stop(colleague.runs.get(kind="solve"))
    assert hooks.ground_truth(mine, start=True)["status"] == "pending"
    assert owner.runs.get(kind="solve").is_active
