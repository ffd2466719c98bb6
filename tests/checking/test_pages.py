"""Checks as jobs of a run, on its page, in its report, and for those it is shared with."""

import json

import pytest
from django.test import Client
from playwright.sync_api import expect

from tests.inspector.runs import finished_run
from tests.sharing.links import share
from webapp.checks.launching import launch_check, stop_check
from webapp.checks.reading import verdict_lines
from webapp.runs.models import Run
from webapp.runs.turns import take_turns

PROGRAM = "clip(-8 * sin_theta - 2 * theta_dot, -1.5, 1.5)"
TRUE, FALSE = "everywhere abs(torque) < 1.6", "everywhere torque < 1"
FALLS = "after 15 steps cos_theta > 0.9"


@pytest.fixture
def run(owner):
    options = {"env_kwargs": {"max_episode_steps": 20}, "threads": 1}
    return finished_run(owner, "Pendulum-v1", "-8 * sin_theta", [PROGRAM], **options)


def checked(run, *requirements, program=PROGRAM, what="verify", **options):
    check = launch_check(run, what, program, requirements, effort=0.02, **options)
    take_turns()
    check.refresh_from_db()
    return check


def test_a_job_stores_a_verdict_for_each_requirement(run):
    check = checked(run, TRUE, FALSE)
    assert [each["verdict"] for each in check.results] == ["proved", "refuted"]
    assert (check.job.status, check.job.iteration_count) == ("finished", 2)


def test_verdicts_are_told_of_the_program_checked_and_no_other(run):
    check = checked(run, TRUE)
    assert verdict_lines(run, check.program)[0].startswith(f"Proved: {TRUE}.")
    assert verdict_lines(run, "x3") == [f"Not checked for this program: {TRUE}."]


def test_a_stopped_check_leaves_the_earlier_verdicts(run):
    check = checked(run, TRUE)
    stop_check(later := launch_check(run, "verify", PROGRAM, [FALSE]))
    assert later.job.status == "stopped"
    assert [line.split(":")[0] for line in verdict_lines(run, check.program)] == [
        "Proved",
        "Not checked for this program",
    ]


def test_deleting_a_run_deletes_the_jobs_of_its_checks(run):
    launch_check(run, "verify", PROGRAM, [TRUE])
    run.delete()
    assert not Run.objects.exists()


def test_a_guest_sees_the_verdicts_but_not_those_on_a_draft(run, signed_in):
    own = checked(run, TRUE)
    draft = checked(run, TRUE, program="0.123")
    guest = Client()
    guest.get(share(signed_in, run))
    listed = guest.get(f"/runs/{run.pk}/checks/").json()["checks"]
    assert [each["program"] for each in listed] == [own.program]
    assert guest.get(f"/runs/{run.pk}/report/", {"program": draft.program}).status_code == 404


@pytest.mark.parametrize(
    ("wish", "field", "says"),
    [
        ({"requirements": ""}, "requirements", "at least one"),
        ({"requirements": TRUE, "vary": "g=9"}, None, ""),
        ({"requirements": TRUE, "vary": "g=11:9"}, "vary", "from low to high"),
        ({"requirements": TRUE, "vary": "g 9 to 11"}, "vary", "NAME=LOW:HIGH"),
        ({"requirements": TRUE, "vary": "action_delay=0:999"}, "vary", "from 0 to 16"),
    ],
)
def test_a_wish_is_queued_or_its_fault_named(run, signed_in, wish, field, says):
    body = json.dumps({"what": "verify", "program": PROGRAM} | wish)
    answer = signed_in.post(f"/runs/{run.pk}/checks/start/", body, "application/json").json()
    problem = answer.get("problem", {"field": None, "message": ""})
    assert problem["field"] == field
    assert says in problem["message"]
    assert run.checks.exists() == (field is None)


def test_checking_in_the_browser(run, owner_page, live_server, tmp_path):
    page, panel = owner_page, owner_page.locator("#checks")
    page.goto(live_server.url + run.get_absolute_url())
    panel.get_by_label("Effort").select_option("Quick")
    panel.get_by_label("Requirements").fill(f"{TRUE}\nalways theta_dt < 1")
    panel.get_by_role("button", name="Check requirements").click()
    expect(panel.locator("mark")).to_have_text("theta_dt")

    panel.get_by_label("Requirements").fill("\n".join([TRUE, FALSE, FALLS]))
    panel.get_by_label("Ranges").fill("action_delay=0:1\ng=8:12")
    for name in ("Check requirements", "Stress"):
        panel.get_by_role("button", name=name).click()
    expect(panel.get_by_role("button", name="Stop")).to_have_count(2)
    take_turns()
    expect(panel.locator(".verdict .badge")).to_have_text(["proved", "refuted", "refuted"])
    expect(panel.locator(".stress-plots .main-svg:first-child")).to_have_count(4)
    panel.get_by_role("button", name="Paint the proved part").first.click()
    expect(page.locator("#region-note")).to_have_text(f"Hatched: Proved: {FALSE}")
    page.locator("#maps").screenshot(path=tmp_path / "maps.png")
    panel.get_by_role("button", name="Play the counterexample").click()
    expect(page.locator("#episode")).to_contain_text(f"Counterexample to {FALLS}")
    panel.screenshot(path=tmp_path / "panel.png")
    report = panel.get_by_role("link", name="Printable report").get_attribute("href")

    page.get_by_role("button", name="Edit", exact=True).click()
    page.locator("#program textarea").fill("2 * theta_dot")
    expect(panel.locator(".verdict .badge").first).to_have_text("stale: was proved")

    page.goto(report)
    page.wait_for_selector("main[data-drawn]")
    expect(page.locator(".verdict .badge")).to_have_text(["proved", "refuted", "refuted"])
    expect(page.get_by_role("figure", name="cos_theta against step")).to_be_visible()
    page.screenshot(path=tmp_path / "report.png", full_page=True)


def test_a_link_and_an_offline_file_show_verdicts_and_play_a_counterexample(
    run, signed_in, owner_page, live_server, tmp_path
):
    checked(run, TRUE, FALLS, vary={"theta": (-0.3, 0.3)})
    page, file = owner_page, tmp_path / "run.html"
    file.write_bytes(signed_in.get(f"/runs/{run.pk}/offline.html").getvalue())
    page.context.clear_cookies()
    for address in (live_server.url + share(signed_in, run), file.as_uri()):
        page.goto(address)
        expect(page.locator(".verdict .badge")).to_have_text(["proved", "refuted"])
        expect(page.locator("#checks-form")).to_have_count(0)
        page.get_by_role("button", name="Play the counterexample").click()
        expect(page.locator("#episode")).to_contain_text(f"Counterexample to {FALLS}")
    page.screenshot(path=tmp_path / "offline.png", full_page=True)
