"""The launch page and the list of runs, as a person uses them."""

import re

from playwright.sync_api import expect

from tests.browsing import follow, hold
from tests.dashboard.samples import (
    FIRST_PROGRAM,
    LAST_PROGRAM,
    add_iteration,
    expert_file,
    finished_run,
    onnx_agent,
    queued_run,
)
from tests.processes import PATIENCE
from tests.services import shared_file
from webapp.dashboard.examples import EXAMPLES
from webapp.oracles.models import Oracle
from webapp.runs.models import Run


def choose_file(page, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.get_by_label("Upload an agent").set_input_files(file)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def submit(page, name):
    follow(page.get_by_role("button", name=name, exact=True))


def test_a_new_user_uploads_an_agent_and_sees_its_program(served, page):
    agent = "sac_Pendulum-v1.zip"
    data = shared_file(f"agents/{agent}").read_bytes()
    page.goto(served.sign_in_url)
    follow(page.get_by_role("link", name="Upload an agent"))
    choose_file(page, agent, data)
    expect(page.locator("#verdict")).to_contain_text("Pendulum-v1")
    page.get_by_label("Quick").check()
    submit(page, "Start")

    expect(page.locator("h1 .badge")).to_have_text("finished", timeout=PATIENCE * 1000)
    expect(page.locator("#formula")).to_contain_text("θ")
    page.get_by_role("link", name="Runs", exact=True).click()
    row = page.get_by_role("row", name="sac_Pendulum-v1")
    expect(row.locator(".result")).to_contain_text("theta")
    # A pendulum that is never swung up earns about −1,200.
    assert float(row.locator("[data-label=return]").inner_text().replace("−", "-")) > -400


def test_an_example_starts_with_one_click(owner_page, live_server):
    owner_page.goto(live_server.url)
    owner_page.get_by_role("button", name="Follow the car ahead").click()
    expect(owner_page.locator("h1")).to_contain_text("cruise-td3")
    expect(owner_page.get_by_text("a random policy earns")).to_be_visible()
    run = Run.objects.get(kind="extract")
    assert (run.status, run.settings["max_tokens"]) == ("queued", 9)
    assert run.settings["requirements"] == [EXAMPLES[0].requirement]


def test_mistakes_are_mended_without_uploading_or_typing_again(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/launch/")
    page.get_by_label("Name").fill("Second try")
    choose_file(page, "notes.zip", b"not an agent")
    expect(page.get_by_role("alert")).to_contain_text("notes.zip is truncated")
    press(page, "Remove notes.zip")
    expect(page.get_by_role("alert")).to_have_count(0)
    choose_file(page, "expert.oracle", expert_file().read())
    expect(page.locator("#verdict")).to_contain_text("A random policy's")

    page.get_by_text("All settings").click()
    page.get_by_label("Paper").check()
    expect(page.get_by_label("Oracle episodes")).to_have_attribute("placeholder", "5")
    expect(page.locator("#estimate")).to_contain_text("one exact step covers")
    page.get_by_label("Iterations").fill("5000")
    page.get_by_label("Seeds").fill("2")
    submit(page, "Start")
    expect(page.get_by_text("iterations cannot be 5000")).to_be_visible()
    page.get_by_label("Iterations").fill("5")
    submit(page, "Start")
    expect(page.get_by_role("heading", name="Second try: 0 of 2 finished")).to_be_visible()
    assert {(run.oracle_name, run.settings["search"]) for run in Run.objects.all()} == {
        ("expert", "exact")
    }


def test_a_choice_made_while_an_oracle_is_being_measured_is_kept(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/launch/")
    held = hold(page, "**/launch/oracle/")
    page.get_by_label("Or pick an oracle").select_option("pendulum-td3")
    first_check = held()
    choose_file(page, "expert.oracle", expert_file().read())
    first_check.continue_()
    expect(page.get_by_role("list", name="Uploaded files")).to_contain_text("expert.oracle")


def test_rows_follow_their_runs_and_keep_their_ticks(owner_page, live_server, owner):
    run = queued_run(owner, "Live")
    owner_page.goto(live_server.url)
    row = owner_page.get_by_role("row", name="Live")
    expect(row).to_contain_text("no. 1 in the queue")
    expect(owner_page.get_by_text("No worker is alive")).to_be_visible()
    row.get_by_role("checkbox").check()
    add_iteration(run, FIRST_PROGRAM)
    expect(row).to_contain_text("1 of 12")
    add_iteration(run, LAST_PROGRAM, finished="Done.")
    expect(row).to_contain_text("finished")
    expect(row).to_contain_text("sin_theta")
    expect(row.get_by_role("checkbox")).to_be_checked()


def test_search_compare_rename_clone_and_delete(owner_page, live_server, owner):
    page = owner_page
    for name in ("Trial one", "Trial two", "Other"):
        finished_run(owner, name)
    page.goto(live_server.url)
    page.get_by_role("searchbox").fill("trial")
    with page.expect_navigation():
        page.get_by_label("Sort").select_option("oldest")
    expect(page.locator("tbody th > a")).to_have_text(["Trial one", "Trial two"])
    page.get_by_label("Select every run").check()
    submit(page, "Compare")
    expect(page).to_have_url(re.compile(r"/compare/\?side=.*&side="))

    page.go_back()
    follow(page.get_by_role("link", name="Trial one"))
    page.get_by_text("More", exact=True).click()
    follow(page.get_by_role("link", name="Name and notes"))
    page.get_by_label("Name").fill("Renamed")
    submit(page, "Save")
    page.get_by_text("More", exact=True).click()
    submit(page, "Clone")
    expect(page.get_by_label("Name")).to_have_value("Renamed")
    expect(page.locator("#verdict")).to_contain_text("Pendulum-v1")

    page.goto(f"{live_server.url}/?kind=extract")
    page.get_by_label("Select Other").check()
    page.once("dialog", lambda question: question.accept())
    press(page, "Delete")
    expect(page.locator("tbody th > a")).to_have_text(["Trial two", "Renamed"])


def test_a_press_of_start_outlasts_the_check_that_it_sets_off(owner_page, live_server):
    owner_page.goto(f"{live_server.url}/launch/?oracle=optimal")
    expect(owner_page.get_by_role("alert")).to_contain_text("serves many environments")
    owner_page.get_by_label("Environment", exact=True).fill("FrozenLake-v1")
    submit(owner_page, "Start")
    assert Run.objects.get().env_id == Oracle.objects.get().env_id == "FrozenLake-v1"


def test_a_suggested_wrapper_is_one_click_away(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/launch/?env=Pendulum-v1")
    expect(page.locator("#verdict")).to_contain_text("No oracle")
    choose_file(page, "timed.onnx", onnx_agent((0, 0, 0, 0)).read())
    press(page, "Pendulum-v1 (time_feature)")
    expect(page.locator("#verdict")).to_contain_text("Pendulum-v1 (time_feature)")
    page.get_by_label("Add a wrapper").select_option("rescale_action:-1:1")
    expect(page.locator("#verdict")).to_contain_text("time_feature, rescale_action")


def test_a_clone_with_another_oracle_keeps_its_arguments_but_not_its_name(
    owner_page, live_server, owner
):
    run, page = finished_run(owner, "The expert on the Moon"), owner_page
    Run.objects.update(env_kwargs={"g": 1.6})
    page.goto(f"{live_server.url}/launch/?clone={run.pk}&oracle=pendulum-expert")
    expect(page.locator("#verdict")).to_contain_text("g=1.6")
    page.get_by_label("Or pick an oracle").select_option("pendulum-td3")
    submit(page, "Start")
    clone = Run.objects.exclude(pk=run.pk).get()
    assert clone.env_kwargs == {"g": 1.6}
    assert "pendulum-td3" in clone.name


def test_the_list_says_when_the_server_is_away(owner_page, live_server, owner):
    add_iteration(queued_run(owner, "Live"), FIRST_PROGRAM)
    owner_page.goto(live_server.url)
    row = owner_page.get_by_role("row", name="Live")
    owner_page.route("**/runs/status/*", lambda route: route.abort())
    expect(owner_page.get_by_role("alert")).to_contain_text("not answering")
    expect(row).not_to_contain_text("running")
    owner_page.unroute("**/runs/status/*")
    expect(row).to_contain_text("running")
    expect(owner_page.get_by_role("alert")).to_have_count(0)
