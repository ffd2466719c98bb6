"""Checks through the JSON API, and in run files. The run's program is -6 sin θ - θ̇."""

import pytest
from django.test import Client

from synth_engine.errors import PolicyscopeError
from tests.dashboard.samples import LAST_PROGRAM, finished_run
from tests.sharing.spoiling import changed
from webapp.accounts.models import ApiToken
from webapp.checks.launching import launch_check
from webapp.runs.turns import take_turns
from webapp.sharing.run_files import export_run, import_run

JSON = "application/json"
REQUIREMENTS = ["everywhere abs(torque) < 2.1", "everywhere torque < 1"]


@pytest.fixture
def api(owner):
    return Client(headers={"Authorization": f"Bearer {ApiToken.issue(owner, '')[1]}"})


@pytest.fixture
def run(owner):
    return finished_run(owner)


def test_start_stop_and_poll(api, run):
    path, wish = f"/api/runs/{run.pk}/checks", {"requirements": REQUIREMENTS}
    first = api.post(path, wish, JSON).json()
    assert (first["program"], first["is_active"]) == (LAST_PROGRAM, True)
    assert api.post(f"{path}/{first['id']}/stop").json()["progress"]["status"] == "stopped"
    second = api.post(path, wish, JSON).json()
    take_turns()
    done = api.get(f"{path}/{second['id']}").json()
    assert [each["verdict"] for each in done["results"]] == ["proved", "refuted"]
    assert api.get(path).json() == [done]
    assert [each["id"] for each in api.get("/api/runs").json()["items"]] == [run.pk]


@pytest.mark.parametrize(
    ("wish", "status", "cause"),
    [
        ({}, 400, "at least one requirement"),
        ({"requirements": ["everywhere speeed < 1"]}, 400, "speeed"),
        ({"requirements": REQUIREMENTS, "vary": {"g": [1]}}, 422, "vary"),
    ],
)
def test_a_bad_check_names_its_cause(api, run, wish, status, cause):
    response = api.post(f"/api/runs/{run.pk}/checks", wish, JSON)
    assert (response.status_code, cause in response.text) == (status, True)


def test_checks_travel_as_hearsay_and_those_of_drafts_stay_behind(run, colleague):
    check = launch_check(run, "verify", LAST_PROGRAM, REQUIREMENTS)
    launch_check(run, "verify", "0.123", REQUIREMENTS[:1])
    take_turns()
    check.refresh_from_db()
    file = export_run(run)
    arrived = import_run(colleague, file, "run").checks.get()
    assert (arrived.results, arrived.imported, arrived.job) == (check.results, True, None)
    with pytest.raises(PolicyscopeError, match=r"damaged.*lines"):
        import_run(colleague, changed(file, ["checks", 0, "results", 0, "lines"], 3), "run")
    with pytest.raises(PolicyscopeError, match="Save that run"):
        export_run(check.job)


def test_a_stress_travels_too(run, owner):
    check = launch_check(run, "stress", LAST_PROGRAM, vary={"g": (9, 11)}, effort=0.01)
    take_turns()
    check.refresh_from_db()
    assert check.job.status == "finished", check.job.message
    arrived = import_run(owner, export_run(run), "run").checks.get()
    assert (arrived.results, arrived.ranges) == (check.results, {"g": (9, 11)})
