import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.stored import store
from tests.browsing import follow, reload_at
from tests.inspector.browsing import (
    click_chart,
    colour_at,
    expect_reading,
    heatmap,
    set_clock,
    settle,
)
from tests.inspector.runs import (
    GENTLE_SWING_UP,
    SWING_UP,
    add_iteration,
    finished_run,
    queued_run,
)
from webapp.runs.inputs import oracle_of, task_of
from webapp.runs.models import Run


def tokens(page):
    return page.locator("#figure-tokens dd").first


def test_one_control_drives_every_panel_and_the_url_keeps_it(visit, run):
    page = visit(run.get_absolute_url())
    expect(tokens(page)).to_have_text("14")
    expect(page.locator("#figure-return")).to_contain_text(
        "100 test episodes, simulated; Gymnasium's starts"
    )
    expect(page.locator("#edits")).to_contain_text("theta_dot became theta_dot * (0.6 - cos_theta)")
    expect(page.locator("#tree .changed:not(.reused)")).to_have_count(4)
    expect_reading(page, "Program − oracle", 0.3, 3, "0")

    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    page.wait_for_selector("#results[data-drawn='1']")
    expect(page.get_by_role("treeitem")).to_have_accessible_name("θ̇, Float")
    expect_reading(page, "Program", 2, -0.48, "−0.48")
    (top_red, _, top_blue), (bottom_red, _, bottom_blue) = (
        colour_at(page, "Program", 0.2, down) for down in (0.2, 0.8)
    )
    assert top_red > top_blue and bottom_blue > bottom_red
    expect(page.locator("#maps .ramp").nth(0)).to_have_text("−22")
    expect(page.locator("#maps .ramp").nth(1)).to_have_text("−22")

    reload_at(page, "iteration=1")
    expect(page.locator("#stepper output")).to_have_text("Iteration 1 of 3")
    page.get_by_label("Play the iterations").click()
    expect(tokens(page)).to_have_text("14")


def test_a_program_of_the_front_can_be_picked_read_as_code_and_exported(visit, run):
    page = settle(visit(run.get_absolute_url()))
    front = page.locator("#front-chart")
    click_chart(front, 10, front.evaluate("plot => plot.data.find(({ text }) => text).y[1]"))
    expect(tokens(page)).to_have_text("10")
    expect(page).to_have_url(re.compile("tokens=10"))
    page.get_by_role("button", name="Python").click()
    expect(page.locator("#code")).to_contain_text("def policy(observation")

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Python").click()
    assert download.value.path().read_text() == page.locator("#code").text_content()


def test_a_condition_shows_where_it_holds_and_what_it_is_worth(visit, run):
    page = visit(run.get_absolute_url())
    page.get_by_role("treeitem").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#part-formula")).to_have_text("cos_theta > 0.8")
    expect_reading(page, "Where it holds", 0.55, 0, "holds")
    expect_reading(page, "Where it holds", 0.75, 0, "does not hold")
    expect(page.locator("#part-ablation")).to_contain_text(
        re.compile(r"held at false.* less than before")
    )

    page.get_by_role("button", name="Edit without it").click()
    expect(page.get_by_label("Program text")).to_have_value(re.compile("^if false then"))


def test_an_episode_plays_from_a_clicked_state_and_lights_the_live_branch(visit, run):
    page = settle(visit(run.get_absolute_url()))
    set_clock(page, 0)
    click_chart(heatmap(page, "Program"), 0.0, 0.8)
    expect(page.locator("#start-note")).to_have_text("From θ = 0, θ̇ = 0.8")
    expect(page.get_by_label("Pause the episode")).to_be_visible()
    set_clock(page, 250)
    expect(page.locator("#step")).to_have_text("5 / 200")
    expect(page.locator("#tree [data-branch='1']")).to_have_class("live")
    expect(page.locator("#tree [data-branch='2']")).to_have_class("idle")
    page.get_by_label("Pause the episode").click()
    page.get_by_label("Step", exact=True).fill("0")
    expect(page.locator(".gauge").last).to_contain_text("torque−0.80")
    expect(page.locator(".time-plot figcaption")).to_have_text(
        ["torque · action", "cos θ", "sin θ", "θ̇ (dθ/dt)"]
    )

    returns = play(task_of(run), oracle_of(run).act, TEST_SEEDS).returns
    page.get_by_role("button", name="Worst episode").click()
    expect(page.locator(".earned").last).to_contain_text(f"return −{-min(returns):,.1f}")


def test_a_live_run_fills_in_keeps_the_zoom_and_stops(tab, live_server, owner):
    run = queued_run(owner, "Pendulum-v1", GENTLE_SWING_UP)
    Run.objects.update(status="running", compiling=True)
    tab.goto(live_server.url + run.get_absolute_url())
    expect(tab.get_by_text("Waiting for the first program")).to_be_visible()
    expect(tab.locator("#notice")).to_contain_text("Compiling")

    Run.objects.update(compiling=False)
    add_iteration(run, "theta_dot")
    tab.wait_for_selector("#results[data-drawn='1']")
    expect(tab.locator("#notice")).to_be_hidden()
    program = heatmap(settle(tab), "Program")
    program.scroll_into_view_if_needed()
    box = program.bounding_box()
    tab.mouse.move(box["x"] + 100, box["y"] + 50)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 200, box["y"] + 150, steps=3)
    tab.mouse.up()
    look = "plot => [plot._fullLayout.xaxis.range, scrollY]"
    tab.wait_for_function(
        "({ _fullLayout: { xaxis } }) => xaxis.range[1] - xaxis.range[0] < 3",
        arg=program.element_handle(),
    )
    zoomed = program.evaluate(look)

    add_iteration(run, SWING_UP)
    tab.wait_for_selector("#results[data-drawn='2']")
    assert program.evaluate(look) == zoomed

    tab.get_by_label("Previous iteration").click()
    add_iteration(run, GENTLE_SWING_UP)
    expect(tab.locator("#stepper output")).to_have_text("Iteration 1 of 3")
    Run.objects.filter(pk=run.pk).update(status="queued")
    tab.get_by_role("button", name="Stop").click()
    expect(tab.locator("#status")).to_have_text("stopped")
    expect(tab).to_have_url(re.compile("iteration=1"))

    tab.get_by_role("button", name="Continue", exact=True).click()
    tab.get_by_label("More iterations").fill("2")
    follow(tab.get_by_role("button", name="Continue the run"))
    expect(tab.locator("#status")).to_have_text("queued")
    assert Run.objects.get(pk=run.pk).planned_iterations == 5


def test_a_live_projection_shows_its_latest_network(visit, owner):
    run = queued_run(owner, "Pendulum-v1", "0.25")
    Run.objects.update(kind="project")
    add_iteration(run, "theta_dot")
    page = visit(run.get_absolute_url())
    expect_reading(page, "Oracle", 1, 1, "0.25")
    run.write_file("oracle", store(ProgramOracle(task_of(run), "-0.5")))
    add_iteration(run, "theta_dot")
    expect_reading(page, "Oracle", 1, 1, "−0.5")


def test_a_failed_run_says_why_and_shows_names_as_text(tab, live_server, owner):
    run = queued_run(owner, "Pendulum-v1", "x1", name="<img src=x>")
    Run.objects.update(status="failed", message="The oracle gave <b>NaN</b>.")
    tab.goto(live_server.url + run.get_absolute_url())
    expect(tab.get_by_role("alert")).to_have_text("This run failed. The oracle gave <b>NaN</b>.")
    expect(tab.locator("h1")).to_contain_text("<img src=x>")
    expect(tab.get_by_role("button", name="Stop")).to_be_hidden()


def test_more_variables_get_axes_and_sliders_and_choices_a_legend(visit, owner):
    run = finished_run(
        owner,
        "CartPole-v1",
        "if theta + theta_dot > 0 then right else left",
        ["if x > 1 then right else left"],
    )
    page = visit(run.get_absolute_url())
    expect(page.locator("#maps .legend").first).to_have_text("leftright")
    program = heatmap(page, "Program")
    expect(program.locator(".xtitle")).to_have_text("θ")
    expect_reading(page, "Program", 0, 0, "left")
    page.get_by_role("slider", name="x", exact=True).press("End")
    expect_reading(page, "Program", 0.1, 1, "right")
    page.get_by_label("Across").select_option(label="x")
    expect(program.locator(".xtitle")).to_have_text("x")

    expect(page.locator("#agreement tbody th")).to_have_text(["left", "right"])
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth === 390")


@pytest.mark.parametrize(
    ("env_id", "program"),
    [
        ("MountainCarContinuous-v0", "sign(velocity)"),
        ("Acrobot-v1", "if x6 > 0 then a2 else a0"),
        ("five-tiles", "if x1 > 2 then a0 else a1"),
        ("CliffWalking-v1", "if row > 2 then up else if column > 10 then down else right"),
        ("LunarLanderContinuous-v3", "(-y_dot, theta)"),
    ],
)
def test_the_picture_moves_as_the_episode_plays(visit, owner, env_id, program):
    page = visit(finished_run(owner, env_id, program, [program]).get_absolute_url())
    picture = page.locator(".screen :is(canvas, img)").last
    expect(picture).to_be_visible()
    read = "picture => picture.src ?? picture.toDataURL()"
    page.get_by_label("Step", exact=True).wait_for()
    expect(page.locator(".earned").last).to_contain_text("return")
    first = picture.evaluate(read)
    page.get_by_label("Step", exact=True).press("End")
    page.wait_for_function(
        f"([picture, first]) => ({read})(picture) !== first", arg=[picture.element_handle(), first]
    )


def test_an_exact_search_can_be_followed_step_by_step(visit, run):
    for row, program in zip(
        run.iterations.all(), ["x1", "(neg x1)", "(abs (neg x1))"], strict=True
    ):
        row.data["current"] = row.data["front"][0] | {"program": program}
        row.data["current_edits"] = [{"path": [], "before": "(neg x1)", "after": program}]
        row.save()
    page = visit(run.get_absolute_url())
    page.get_by_label("The search's own step").check()
    expect(tokens(page)).to_have_text("3")
    expect(page.locator("#tree .changed:not(.reused)")).to_have_count(1)
    page.get_by_label("Previous iteration").click()
    expect(tokens(page)).to_have_text("2")
    page.get_by_role("main").get_by_role("link", name="Compare").click()
    expect(page.get_by_role("region", name="Side A")).to_contain_text("Step 2")


def test_the_offline_file_works_without_a_server(tab, signed_in, run, tmp_path):
    file = tmp_path / "run.html"
    file.write_bytes(signed_in.get(reverse("sharing:offline", args=[run.pk])).getvalue())
    tab.context.set_offline(True)
    tab.goto(file.as_uri())
    tab.wait_for_selector("#results[data-drawn]")
    tab.locator("#tree [data-path='0']").click()
    expect(tab.locator("#part-ablation")).to_contain_text("less than before")
    tab.get_by_label("Previous iteration").click()
    expect(tokens(tab)).to_have_text("10")
    set_clock(tab, 0)
    tab.get_by_role("button", name="Worst episode").click()
    expect(tab.get_by_label("Pause the episode")).to_be_visible()
    expect(tab.locator(".cover:visible")).to_have_count(0)


def test_on_a_phone_nothing_spills_and_no_toolbar_covers_a_legend(visit, tab, run):
    tab.set_viewport_size({"width": 390, "height": 800})
    for path in (run.get_absolute_url(), f"/compare/?side={run.pk}&side={run.pk}:oracle"):
        assert visit(path).evaluate("document.documentElement.scrollWidth") == 390
        curve = tab.locator("#return-curve")
        legend, toolbar = (curve.locator(part).bounding_box() for part in (".legend", ".modebar"))
        assert legend["y"] + legend["height"] <= toolbar["y"]
