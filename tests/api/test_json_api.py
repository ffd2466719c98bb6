import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.dashboard.samples import LAST_PROGRAM, expert_file, finished_run
from webapp.accounts.models import ApiToken
from webapp.runs.models import Run

JSON = "application/json"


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
    assert module["policy"]([1.0, 0.1, -0.2]) == pytest.approx([-0.6 + 0.2])


def test_c_comes_in_the_precision_and_under_the_name_asked_for(api, owner):
    path = f"/api/runs/{finished_run(owner).pk}/programs/header"
    header = api.get(path, {"precision": "float", "function": "swing"}).text
    assert "void swing(const float *observation, float *action)" in header
    assert api.get(path, {"precision": "half"}).status_code == 400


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
        ({"oracle": None}, 400, "Give an oracle"),
        ({"oracle": None, "env": "Pendulum-v1"}, 400, "The goal match needs an oracle"),
        ({"settings": {"constants_only": True}}, 400, "start program"),
        ({"settings": {"requirements": ["always speeed < 1"]}}, 400, "speeed"),
        ({"settings": {"vary": {"gravty": [1, 2]}}}, 400, "gravty"),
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


def test_a_run_on_return_needs_no_oracle_and_travels(api):
    wish = {"env": "Pendulum-v1", "env_kwargs": {"g": 1.6}, "settings": {"goal": "return"}}
    [run] = api.post("/api/runs", wish, JSON).json()
    assert (run["oracle_name"], run["env_kwargs"]) == ("", {"g": 1.6})
    assert run["name"] == "Pendulum-v1 (g=1.6) · no oracle"
    saved = SimpleUploadedFile("run", api.get(f"/api/runs/{run['id']}/file").getvalue())
    assert api.post("/api/runs/import", {"file": saved}).json()["name"] == run["name"]


def test_branches_agreement_and_shortfall_are_served_and_travel(api, owner):
    run = finished_run(owner)
    last = run.iterations.last()
    added = {
        "branches": [{"path": [1], "condition": "x1 > 0", "then": 0.25, "otherwise": 0.75}],
        "agreement": [{"action": "left", "share": 0.5, "agreement": 0.9}],
    }
    last.data["front"][0] |= added
    last.data["shortfall"] = "No program keeps the return."
    last.save()
    saved = SimpleUploadedFile("run", api.get(f"/api/runs/{run.pk}/file").getvalue())
    copy = api.post("/api/runs/import", {"file": saved}).json()["id"]
    answer = api.get(f"/api/runs/{copy}/programs").json()
    assert answer["shortfall"] == "No program keeps the return."
    assert answer["front"][0].items() >= added.items()
    assert answer["oracle_validation"]["mean"] == -150


@pytest.mark.parametrize(
    ("query", "body", "status", "planned"),
    [
        ("", {"iterations": 3}, 200, 5),
        ("?iterations=4", "", 200, 6),
        ("?iterations=4", {}, 200, 6),
        ("?iterations=4", {"iterations": 3}, 400, None),
        ("", {"iteration": 3}, 422, None),
    ],
)
def test_continue_obeys_the_query_or_the_body(api, owner, query, body, status, planned):
    response = api.post(f"/api/runs/{finished_run(owner).pk}/continue{query}", body, JSON)
    assert response.status_code == status
    assert response.json().get("progress", {}).get("planned") == planned


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("get", "/api/run", 404),
        ("get", "/api/", 404),
        ("get", "/api/runs/", 404),
        ("put", "/api/runs", 405),
        ("get", f"/api/runs/{10**30}", 404),
        ("get", f"/api/runs?limit={10**30}", 422),
        ("get", f"/api/oracles?offset={10**30}", 422),
        ("get", "/api/runs?q=%00", 400),
    ],
)
def test_every_refusal_is_json(api, method, path, status):
    response = getattr(api, method)(path)
    assert (response.status_code, "detail" in response.json()) == (status, True)
