import re

from playwright.sync_api import expect

from tests.browsing import hold, reload_at
from tests.inspector.browsing import expect_reading
from webapp.runs.models import Run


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
    expect_reading(page, "Program", 1, 1, "0.5")
    expect(page.locator(".gauge").last).to_contain_text("0.50")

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


def test_a_program_that_was_put_in_the_editor_survives_a_reload(visit, run):
    page = visit(run.get_absolute_url())
    page.get_by_role("button", name="Edit", exact=True).click()
    text = page.get_by_label("Program text")
    text.fill("cos_theta")
    page.locator("#front-rows button").first.click()
    expect(text).to_have_value("theta_dot")
    page.reload()
    expect(text).to_have_value("theta_dot")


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
