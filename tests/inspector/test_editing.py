import re

from playwright.sync_api import expect

from tests.browsing import follow, hold, reload_at
from tests.inspector.browsing import expect_reading
from tests.inspector.runs import add_iteration, finished_run
from webapp.runs.models import Run


def type_program(page, text):
    page.get_by_role("button", name="Edit", exact=True).click()
    field = page.get_by_label("Program text")
    field.fill(text)
    return field


def test_an_edit_is_checked_measured_kept_and_saved(visit, run):
    page = visit(run.get_absolute_url())
    page.get_by_role("button", name="Edit", exact=True).click()
    text = page.get_by_label("Program text")
    expect(text).to_have_value(re.compile("^if cos_theta > 0.8"))

    text.fill("theta_dot + (cos_theta > 0)")
    expect(page.locator("#editor-problem mark")).to_have_text(re.compile(r"^\(?cos_theta > 0\)?$"))
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()

    text.fill("(mul 0.25 1)")
    expect(page.locator("#figure-oracle")).to_contain_text("less than this")
    expect_reading(page, "Program", 1, 1, "0.25")
    expect(page.locator(".gauge").last).to_contain_text("0.25")

    page.reload()
    expect(text).to_have_value("(mul 0.25 1)")
    page.get_by_role("button", name="As a formula").click()
    expect(text).to_have_value("0.25 * 1")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_label("Name of the edit").fill("<b>steady</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#origin")).to_have_text("<b>steady</b>")
    assert run.saved_edits.get().program == "(mul 0.25 1)"

    reload_at(page, f"edit={run.saved_edits.get().pk}")
    expect(page.locator("#origin")).to_have_text("<b>steady</b>")
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Delete <b>steady</b>").click()
    expect(page.locator("#origin")).to_have_text("recommended")
    assert not run.saved_edits.exists()


def test_a_saved_edit_is_compared_with_the_program_that_it_came_from(visit, run):
    page = visit(run.get_absolute_url() + "?iteration=1")
    compare = page.get_by_role("main").get_by_role("link", name="Compare")
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Program text").fill("theta_dot * 0.125")
    expect(page.locator("#formula")).to_contain_text("0.125")
    compare.click()
    expect(page.locator("#toasts")).to_contain_text("Save the edit first")

    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_label("Name of the edit").fill("Mended")
    page.keyboard.press("Enter")
    expect(page.locator("#origin")).to_have_text("Mended")
    compare.click()
    expect(page.locator(".side h2")).to_contain_text(["Iteration 1", "Mended", "Oracle"])


def test_the_search_goes_on_from_an_edit(visit, run):
    page = visit(run.get_absolute_url())
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Program text").fill("theta_dot * cos_theta")
    page.get_by_role("button", name="Search from here").click()
    expect(page.locator("h1")).to_contain_text("from an edit")
    assert Run.objects.get(name__endswith="from an edit").settings["start_program"] == "(mul x3 x1)"


def test_typing_that_a_click_replaced_comes_back_even_after_a_reload(visit, run):
    run.saved_edits.create(name="Kept", program="x2")
    page = visit(run.get_absolute_url())
    text = type_program(page, "cos_theta + (")
    page.locator("#front-rows button").first.click()
    expect(text).to_have_value("theta_dot")
    page.reload()
    expect(text).to_have_value("theta_dot")
    page.get_by_role("button", name="Bring back what you typed").click()
    expect(text).to_have_value("cos_theta + (")
    for name in ("Discard", "sin_theta"):
        page.get_by_role("button", name=name, exact=True).click()
        page.get_by_role("button", name="Bring back what you typed").click()
        expect(text).to_have_value("cos_theta + (")


def test_no_way_out_takes_another_program_than_the_one_on_screen(visit, run):
    page = visit(run.get_absolute_url() + "?tokens=10")
    text = type_program(page, "theta_dot * 0.125")
    expect(page.locator("#formula")).to_contain_text("0.125")
    page.get_by_role("button", name="Share").click()
    expect(page.locator("#toasts")).to_contain_text("Save the edit first, to share it.")

    text.fill("theta_dot *")
    page.get_by_text("Export", exact=True).click()
    page.get_by_role("link", name="Python").click()
    expect(page.locator("#toasts")).to_contain_text("Mend or discard it, to export.")

    page.locator("#front-rows button").first.click()
    expect(page.locator("#figure-tokens dd").first).to_have_text("1")
    page.get_by_role("main").get_by_role("link", name="Compare").click()
    expect(page.locator(".side h2").first).to_contain_text("Iteration 3, 1 token")


def test_tuning_names_its_goal_and_shows_before_and_after(visit, owner):
    run = finished_run(owner, "Pendulum-v1", "theta_dot", ["0.2 * theta_dot"], goal="fidelity")
    page = visit(run.get_absolute_url())
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_role("button", name="Tune its constants").click()
    expect(page.get_by_role("radio", name="fidelity")).to_be_checked()
    page.get_by_role("radio", name="match").check()
    follow(page.get_by_role("button", name="Start tuning"))
    tuned = Run.objects.get(name="A run, tuned for match")
    assert tuned.settings["goal"] == "match"

    add_iteration(tuned, "1 * theta_dot", "finished")
    expect(page.locator("#before-rows td").first).to_have_text("0.2 * theta_dot")
    expect(page.locator("#before-rows td").last).to_have_text(re.compile(r"^−?0\.\d\d$"))
    expect(page.locator("#after-rows td").last).to_have_text("1.00")


def test_controls_wait_for_the_first_program(tab, live_server, run):
    held = hold(tab, "**/data/program?*")
    tab.goto(live_server.url + run.get_absolute_url())
    description = held()
    tab.get_by_role("button", name="Python").click()
    expect(tab.get_by_role("button", name="Edit", exact=True)).to_be_disabled()
    description.continue_()
    expect(tab.locator("#code")).to_contain_text("def policy")


def test_a_deletion_that_fails_says_so(owner_page, live_server, run):
    run.saved_edits.create(name="Kept", program="x1")
    owner_page.goto(live_server.url + run.get_absolute_url())
    owner_page.route("**/edits/forget/", lambda route: route.fulfill(status=503))
    owner_page.on("dialog", lambda question: question.accept())
    owner_page.get_by_label("Delete Kept").click()
    expect(owner_page.locator("#toasts")).to_contain_text("503")
