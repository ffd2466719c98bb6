from playwright.sync_api import expect

from synth_engine.mdp.reading import read_transitions
from tests.browsing import follow, reload_at
from tests.mdp.test_reading import MACHINE
from webapp.mdps.solves import Source, launch_solve
from webapp.runs.models import Run
from webapp.runs.turns import take_turns


def test_the_articles_steps_can_be_followed_beside_value_iteration(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/mdps/")
    follow(page.get_by_role("button", name="Solve"))
    expect(page.locator("#status")).to_have_text("queued")
    take_turns()
    expect(page.locator("#status")).to_have_text("finished")
    policy, value = page.locator('[data-side="0"]'), page.locator('[data-side="1"]')
    expect(policy).to_contain_text("Improvement 2. No action changed.")
    expect(value).to_contain_text("This policy is optimal.")
    expect(policy.locator(".textpoint")).to_contain_text(["→5.68", "→7.61", "◎10", "←7.61"])

    page.get_by_role("slider").fill("1")
    expect(policy).to_contain_text("Start.")
    for sweep in (1, 2, 3):
        page.get_by_role("button", name="Next step").click()
        expect(policy).to_contain_text(f"Evaluation 1, sweep {sweep}.")
        expect(value).to_contain_text(f"Sweep {sweep}.")
    # The start, and the 186 sweeps of the first evaluation.
    page.get_by_role("slider").fill("188")
    expect(policy).to_contain_text("Improvement 1.")
    expect(policy).to_contain_text("2 actions changed.")
    expect(policy.locator(".scatterlayer .js-line")).to_have_count(2)
    page.keyboard.press("ArrowLeft")
    reload_at(page, "step=187")
    expect(policy).to_contain_text("Evaluation 1, sweep 186.")
    expect(policy.locator(".textpoint")).to_contain_text(["←−8.62", "←−7.08"])


def test_a_page_shows_no_result_that_its_status_does_not_know_of(signed_in, owner):
    """It would look finished, and then reload under the reader's hands."""
    run = launch_solve(owner, Source("five-tiles"), beside="value")
    take_turns()
    Run.objects.update(status="running", iteration_count=1)
    assert len(signed_in.get(run.get_absolute_url()).context["outcomes"]) == 1


def test_names_from_a_file_stay_text(owner_page, live_server, owner):
    table = read_transitions(MACHINE.replace("broken", "<b>x</b>").encode(), "machine.csv")
    run = launch_solve(owner, Source("machine.csv", table=table))
    take_turns()
    owner_page.goto(live_server.url + run.get_absolute_url())
    expect(owner_page.locator(".solve-board")).to_contain_text("<b>x</b>")


def test_a_solve_works_as_an_offline_file(page, signed_in, owner, tmp_path):
    run = launch_solve(owner, Source("five-tiles"))
    take_turns()
    file = tmp_path / "solve.html"
    file.write_bytes(signed_in.get(f"/runs/{run.pk}/offline.html").getvalue())
    page.goto(file.as_uri())
    expect(page.locator(".solve-board")).to_contain_text("7.61")
