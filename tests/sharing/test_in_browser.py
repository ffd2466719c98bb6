"""Share links and offline files, opened as their recipients open them."""

import io

import pytest
from playwright.sync_api import expect

from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.settings import make_settings
from synth_engine.tables import make_table
from synth_engine.training.settings import make_training_settings
from tests.browsing import hold
from tests.dashboard.samples import (
    FIRST_PROGRAM,
    LAST_PROGRAM,
    SHORT_PROGRAM,
    add_iteration,
    expert_file,
    finished_run,
    queued_run,
)
from webapp.accounts.models import ApiToken
from webapp.mdps.solves import Source, launch_solve
from webapp.oracles.launching import launch_training
from webapp.runs.turns import take_turns
from webapp.sharing.models import ShareLink
from webapp.tables.fitting import launch_fit
from webapp.tables.uploads import keep_table, sheet_of


@pytest.fixture
def guest(new_page):
    """A signed-out browser of its own, which notes its errors and its requests."""
    page = new_page()
    page.faults, page.requests = [], []
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.faults.append(line.text))
    page.on("request", lambda sent: page.requests.append(sent.url))
    return page


@pytest.fixture
def offline(signed_in, guest, tmp_path):
    def open_file(address=None, saved=None):
        file = tmp_path / "page.html"
        file.write_bytes(saved or signed_in.get(address).getvalue())
        guest.goto(file.as_uri())
        return guest

    yield open_file
    assert guest.faults == []
    assert {url.split(":")[0] for url in guest.requests} <= {"file", "data", "blob"}


def test_a_link_keeps_the_iteration_stays_live_and_can_be_revoked(
    owner_page, guest, live_server, owner
):
    run = add_iteration(add_iteration(queued_run(owner), FIRST_PROGRAM), SHORT_PROGRAM)
    owner_page.goto(f"{live_server.url}/runs/{run.pk}/?iteration=1")
    owner_page.get_by_role("button", name="Share").click()
    expect(owner_page.get_by_text("the link only works here")).to_be_visible()
    owner_page.get_by_role("button", name="Create a link").click()
    link = owner_page.get_by_label("Share link").input_value()

    guest.goto(link)
    expect(guest.locator("#formula")).to_contain_text("0.25")
    expect(guest.get_by_role("button", name="Stop")).to_have_count(0)
    add_iteration(run, LAST_PROGRAM, finished="Done.")
    expect(guest.locator("h1 .badge")).to_have_text("finished")
    assert guest.faults == []

    owner_page.get_by_role("button", name="Revoke").click()
    expect(owner_page.get_by_role("button", name="Create a link")).to_be_visible()
    guest.reload()
    expect(guest.get_by_role("heading")).to_have_text("There is nothing here")


def test_the_dialog_saves_a_file_that_opens_at_the_selection(
    owner_page, offline, live_server, owner
):
    run = finished_run(owner, "</script> & friends", notes="Private thoughts")
    owner_page.goto(f"{live_server.url}/runs/{run.pk}/?iteration=1")
    owner_page.get_by_role("button", name="Share").click()
    button = owner_page.get_by_role("button", name="Download the HTML file")
    waiting, failure = owner_page.locator("#offline-wait"), owner_page.locator("#offline-failure")
    held = hold(owner_page, "**/offline.html*")
    button.click()
    expect(waiting).to_be_visible()
    expect(button).to_be_disabled()
    held().fulfill(body="Not a file")
    expect(failure).to_be_visible()

    with owner_page.expect_download() as download:
        button.click()
    assert download.value.suggested_filename == "script-friends.html"
    expect(waiting).to_be_hidden()
    expect(failure).to_be_hidden()

    page = offline(saved=download.value.path().read_bytes())
    expect(page.locator("h1")).to_contain_text("</script> & friends")
    expect(page.locator("#formula")).to_contain_text("0.25")
    expect(page.locator(".js-plotly-plot .heatmaplayer image").first).to_be_visible()
    page.get_by_role("slider", name="Iteration").press("ArrowRight")
    expect(page.locator("#formula")).to_contain_text("sin")
    assert not any(secret in page.content() for secret in ("Private thoughts", "csrf"))


def test_a_comparisons_offline_file(offline, signed_in, owner):
    sides = [finished_run(owner, name).pk for name in ("First", "Second")]
    query = signed_in.get("/compare/", {"side": sides}).url.split("?")[1]
    page = offline(f"/sharing/comparison.html?{query}")
    expect(page.locator(".js-plotly-plot .heatmaplayer image").first).to_be_visible()
    expect(page.locator("#returns")).to_contain_text("the same as A")


def fit(owner):
    table = keep_table(owner, io.BytesIO(b"x,y\n1,2.5\n2,4.5\n3,6.5\n"), "Table")
    read = make_table(sheet_of(table), "y")
    run = launch_fit(owner, read, "Table", builtin_dsl("control"), make_settings())
    return add_iteration(run, "x1", finished="Done.")


def solve(owner):
    run = launch_solve(owner, Source("five-tiles"))
    take_turns()
    return run


def training(owner):
    task = make_task("Pendulum-v1")
    run = launch_training(owner, task, make_training_settings(task))
    point = {"steps": 2000, "best_return": -900, "improved": True, "seconds": 1}
    run.iterations.create(index=0, data=point | {"mean": -900, "error": 20, "episodes": 20})
    run.iteration_count, run.status = 1, "running"
    run.save()
    return run


@pytest.mark.parametrize("make_run", [fit, solve, training])
def test_other_kinds_of_run_draw_their_charts_offline(offline, owner, make_run):
    page = offline(f"/runs/{make_run(owner).pk}/offline.html")
    expect(page.locator(".js-plotly-plot .main-svg").first).to_be_visible()


def test_the_file_of_a_running_fit_does_not_poll(offline, guest, owner):
    run = add_iteration(fit(owner), "x1")
    guest.clock.install()
    page = offline(f"/runs/{run.pk}/offline.html")
    expect(page.locator("#status")).to_have_text("unfinished")
    page.clock.run_for(5000)
    expect(page.locator("#trouble")).to_be_hidden()


def test_the_api_page_needs_no_other_host_and_uploads_with_its_defaults(
    guest, live_server, owner, tmp_path
):
    (file := tmp_path / "expert.oracle").write_bytes(expert_file().read())
    guest.goto(f"{live_server.url}/api/docs")
    expect(guest.get_by_text("/api/runs/{id}/stop")).to_be_visible()
    guest.get_by_role("button", name="Authorize").first.click()
    guest.locator(".modal-ux input").fill(ApiToken.issue(owner, "")[1])
    guest.locator(".modal-ux button.authorize").click()
    guest.locator(".modal-ux button.btn-done").click()
    guest.get_by_text("Upload An Agent").click()
    guest.get_by_role("button", name="Try it out").click()
    guest.locator("input[type=file]").set_input_files(file)
    with guest.expect_response("**/api/oracles") as answer:
        guest.get_by_role("button", name="Execute").click()
    assert answer.value.status == 201, answer.value.text()
    assert answer.value.json()["name"] != "string"
    assert guest.faults == []
    assert all(url.startswith((live_server.url, "data:")) for url in guest.requests)


def test_the_dialog_shares_rows_only_once_the_box_is_ticked(owner_page, live_server, owner):
    owner_page.goto(live_server.url + fit(owner).get_absolute_url())
    owner_page.get_by_role("button", name="Share").click()
    owner_page.get_by_label("Who the link is for").fill("Everyone")
    owner_page.get_by_label("Who the link is for").press("Enter")
    expect(owner_page.get_by_label("Share link")).to_be_visible()
    owner_page.get_by_label("Show rows of the table").click()
    expect(owner_page.get_by_text("Another link, for Everyone")).to_be_visible()
    owner_page.get_by_role("button", name="Create a link").click()
    expect(owner_page.get_by_label("Share link")).to_be_visible()
    links = ShareLink.objects.values_list("name", "shows_rows")
    assert set(links) == {("Everyone", False), ("", True)}
