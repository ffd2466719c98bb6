import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tests.dashboard.samples import LAST_PROGRAM, expert_file, finished_run
from webapp.accounts.models import ApiToken
from webapp.runs.models import Run

JSON = "application/json"


@pytest.fixture
def token(signed_in):
    return signed_in.post("/accounts/tokens/", {"name": "script"}).context["new_token"]


@pytest.fixture
def api(token):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})


def test_upload_launch_poll_and_stop(api):
    options = {"files": expert_file(), "env_kwargs": '{"g": 9.81}'}
    oracle = api.post("/api/oracles", options).json()
    assert oracle["env_id"] == "Pendulum-v1"
    assert oracle["mean_return"] > -300 > -900 > oracle["random_return"]
    assert api.get("/api/oracles").json()["items"] == [oracle]

    wish = {"oracle": oracle["id"], "preset": "quick", "settings": {"seed": 3}, "seeds": 2}
    first, second = api.post("/api/runs", wish, JSON).json()
    assert (second["settings"]["seed"], second["settings"]["iterations"]) == (4, 4)
    assert Run.objects.get(pk=first["id"]).env_kwargs == {"g": 9.81}
    assert first["path"] == f"/runs/{first['id']}/"
    assert api.get(f"/api/runs/{second['id']}").json()["progress"]["position"] == 2
    assert api.post(f"/api/runs/{first['id']}/stop").json()["status"] == "stopped"
    listed = api.get("/api/runs", {"status": "queued"}).json()
    assert [run["id"] for run in listed["items"]] == [second["id"]]
    assert api.post(f"/api/runs/{first['id']}/continue").json()["status"] == "queued"
    assert api.delete(f"/api/runs/{first['id']}").status_code == 204
    assert Run.objects.get().pk == second["id"]


def test_programs_come_with_code_that_runs(api, owner):
    run = finished_run(owner)
    answer = api.get(f"/api/runs/{run.pk}/programs").json()
    best = answer["front"][answer["recommended"]]
    assert best["program"] == LAST_PROGRAM
    assert api.get(f"/api/runs/{run.pk}/programs/python").text == best["python"]
    module = {}
    exec(best["python"], module)
    assert module["policy"]([1.0, 0.1, -0.2]) == pytest.approx([2 * (-0.6 + 0.2)])


def test_a_run_file_goes_out_and_comes_back(api, owner):
    saved = api.get(f"/api/runs/{finished_run(owner).pk}/file").getvalue()
    copy = api.post("/api/runs/import", {"file": SimpleUploadedFile("run", saved)})
    assert (copy.status_code, copy.json()["summary"]["program"]) == (201, LAST_PROGRAM)


@pytest.mark.parametrize(
    ("wish", "status", "cause"),
    [
        ({"oracle": "/etc/hostname"}, 400, "no built-in oracle"),
        ({"oracle": 10**30}, 400, "You have no oracle"),
        ({"dsl": "pyproject.toml"}, 400, "There is no DSL called"),
        ({"preset": "best"}, 400, "There is no preset 'best'"),
        ({"seeds": 0}, 400, "from 1 to 500"),
        ({"settings": {"iterations": 0}}, 422, "iterations"),
        ({"settings": {"iteration": 3}}, 422, "iteration"),
        ({"sede": 3}, 422, "sede"),
        ({"name": "a\0"}, 422, "name"),
    ],
)
def test_a_bad_launch_names_its_cause(api, wish, status, cause):
    response = api.post("/api/runs", {"oracle": "pendulum-expert"} | wish, JSON)
    assert response.status_code == status
    assert cause in str(response.json()["detail"])
    assert not Run.objects.exists()


def test_a_browsers_session_is_no_token(signed_in):
    assert signed_in.get("/api/runs").status_code == 401


def test_a_revoked_token_is_refused(api, signed_in):
    assert api.get("/api/runs").status_code == 200
    signed_in.post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert api.get("/api/runs").status_code == 401


def test_a_token_is_shown_once_and_not_stored(signed_in, token):
    assert token not in signed_in.get("/accounts/").text
    assert token not in str(ApiToken.objects.values().get())
