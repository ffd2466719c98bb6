"""Every kind of run is launched over HTTP, and gives its results there."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from webapp.runs.models import Run
from webapp.runs.turns import take_turns

JSON = "application/json"
BRIEF = {"iterations": 1, "steps": 100, "validation_episodes": 2}
SALES = (
    b"price,count,till,total\n2.5,4,1,10\n1.5,7,2,10.5\n3,3,2,9\n0.5,9,1,4.5\n7,2,1,14\n4,5,2,\n"
)


def result_of(api, launched):
    assert launched.status_code == 201, launched.text
    path = f"/api/runs/{launched.json()['id']}"
    assert "no results yet" in api.get(f"{path}/result").json()["detail"]
    take_turns()
    result = api.get(f"{path}/result").json()
    assert result["status"] == "finished"
    return result


@pytest.fixture
def table(api):
    return api.post("/api/tables", {"file": SimpleUploadedFile("sales.csv", SALES)}).json()


def test_a_table_is_uploaded_fitted_and_predicted(api, table):
    assert [column["name"] for column in table["columns"]] == ["price", "count", "till", "total"]
    assert api.get("/api/tables").json()["items"] == [table]
    settings = {"search": "exact", "edit_size": 3, "iterations": 1}
    wish = {"table": table["id"], "target": "total", "ignore": ["till"], "settings": settings}
    result = result_of(api, api.post("/api/runs/fit", wish, JSON))
    assert result["predictions"] == [{"row": 7, "values": ["20"]}]
    rows = api.get(f"/api/runs/{result['id']}/predictions").getvalue().decode().splitlines()
    assert rows[-1] == "4,5,2,,20"
    assert api.delete(f"/api/tables/{table['id']}").status_code == 204
    assert api.get("/api/tables").json()["count"] == 0


def test_a_solution_becomes_the_oracle_of_an_extraction(api):
    wish = {"env": "FrozenLake-v1", "env_kwargs": {"is_slippery": False}, "beside": "value"}
    result = result_of(api, api.post("/api/runs/solve", wish | {"settings": {"gamma": 0.9}}, JSON))
    # The goal is six moves away.
    assert result["start_value"] == pytest.approx(0.9**5)
    assert result["beside"]["method"] == "value"
    oracle = api.post(f"/api/runs/{result['id']}/oracle").json()
    assert oracle["mean_return"] == 1
    [extraction] = api.post("/api/runs", {"oracle": oracle["id"]}, JSON).json()
    assert extraction["env_kwargs"] == {"is_slippery": False}
    assert api.post(f"/api/runs/{extraction['id']}/oracle").status_code == 400


def test_a_file_of_transitions_is_solved(api):
    rows = b"state,action,next_state,probability,reward,remark\non,stay,on,1,3,fine\n"
    wish = {"file": SimpleUploadedFile("one.csv", rows), "ignore": "remark", "beside": ""}
    launched = api.post("/api/runs/solve/file", wish | {"settings": json.dumps({"gamma": 0.5})})
    assert result_of(api, launched)["values"] == pytest.approx([3 / (1 - 0.5)])


def test_a_trained_network_joins_the_library(api):
    wish = {"env": "Pendulum-v1", "training": BRIEF}
    result = result_of(api, api.post("/api/runs/train", wish, JSON))
    assert [point["steps"] for point in result["curve"]] == [100]
    assert result["summary"].endswith("Continue its run for more iterations.")
    assert [oracle["id"] for oracle in api.get("/api/oracles").json()["items"]] == [
        result["oracle"]
    ]


def test_training_is_not_continued_past_its_limit(api):
    wish = {"env": "Pendulum-v1", "training": {"steps": 100_000}}
    path = f"/api/runs/{api.post('/api/runs/train', wish, JSON).json()['id']}"
    api.post(f"{path}/stop")
    assert "limited to 10,000,000 steps" in api.post(f"{path}/continue?iterations=101").text
    assert api.get(path).json()["status"] == "stopped"


def test_a_projection_takes_its_training_and_its_search(api):
    wish = {"env": "Pendulum-v1", "training": {"steps": 100}, "settings": {"max_tokens": 7}}
    launched = api.post("/api/runs/project", wish | {"rounds": 2, "warm_start": False}, JSON)
    run = Run.objects.get(pk=launched.json()["id"])
    assert (run.kind, run.planned_iterations, run.settings["max_tokens"]) == ("project", 10, 7)
    assert (run.details["rounds"], run.details["warm_start"]) == (2, False)
    assert run.details["training"]["steps"] == 100


def test_an_experiment_is_reproduced(api):
    wish = {"experiment": "examples", "programs": 2, "edit_size": 2}
    assert len(result_of(api, api.post("/api/runs/reproduce", wish, JSON))["recoveries"]) == 2


@pytest.mark.parametrize(
    ("kind", "wish", "status", "cause"),
    [
        ("fit", {"target": "totl"}, 400, "totl"),
        ("fit", {"target": "total", "table": 10**30}, 404, "Not Found"),
        ("fit", {"target": "total", "settings": {"goal": "return"}}, 422, "goal"),
        ("fit", {"target": "total", "env_kwargs": {"g": 1}}, 400, "goes with env"),
        ("solve", {"env": "LunarLander-v9"}, 400, "LunarLander"),
        ("solve", {"env": "five-tiles", "settings": {"gamma": 2}}, 422, "gamma"),
        ("train", {"env": "CartPole-v1", "training": {"algorithm": "td3"}}, 400, "use PPO"),
        ("train", {"env": "CartPole-v1", "training": {"step": 100}}, 422, "step"),
        ("project", {"env": "Pendulum-v1", "settings": {"start_program": "x9"}}, 400, "x9"),
        ("reproduce", {"experiment": "all"}, 422, "experiment"),
    ],
)
def test_a_bad_launch_names_its_cause_and_queues_nothing(api, table, kind, wish, status, cause):
    wish = {"table": table["id"]} | wish if kind == "fit" else wish
    response = api.post(f"/api/runs/{kind}", wish, JSON)
    assert (response.status_code, Run.objects.count()) == (status, 0)
    assert cause in str(response.json()["detail"])
