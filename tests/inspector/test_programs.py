"""The page for each kind of program and run: long, with memory, with a DSL's functions, alone."""

import html
import json
import re
from urllib.parse import parse_qs

import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect

import tests.inspector.plants  # noqa: F401
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.language.dsl import parse_dsl
from tests.inspector.browsing import expect_reading
from tests.inspector.runs import finished_run, queued_run
from tests.inspector.test_answers import ask
from webapp.runs.inputs import task_of


def test_a_program_with_memory_is_mapped_at_the_players_step(visit, owner):
    program = "let count = total(1) in (if room < 0 then 0 else count - 1, 0)"
    page = visit(finished_run(owner, "InspectedRoom-v0", "(2, 0)", [program]).get_absolute_url())
    expect(page.locator("#units")).to_contain_text("rounded and clipped")
    expect(page.locator("#formula .line-name")).to_have_text(["count=", "stage=", "boost="])
    expect(page.locator("#branches td")).to_have_text(["0%", "100%"])
    expect(page.locator(".time-plot figcaption")).to_contain_text(
        ["kept by total · memory", "count"]
    )
    top, bottom = page.locator(".time-plot", has_text="room").locator(".up span").all_inner_texts()
    assert 292 <= float(bottom) < float(top) < 295
    expect_reading(page, "Program", 275, 293, "0")

    page.get_by_label("Step", exact=True).fill("2")
    expect(page.locator("#memory-note")).to_contain_text("after 2 steps")
    expect_reading(page, "Program", 275, 293, "2")
    expect(page.locator(".gauge").last).to_have_text("kept by total3")


def test_a_robot_is_drawn_and_its_long_program_folds(visit, owner, mujoco):
    terms = " - ".join(f"0.{k} * x{k}" for k in range(1, 8))
    program = f"let f = max(0, {terms}) in (2 * f + {terms}, -f, 0.5)"
    run = finished_run(
        owner, "Hopper-v5", "(0, 0, 0)", [program], env_kwargs={"max_episode_steps": 4}
    )
    page = visit(run.get_absolute_url())
    expect(page.locator("#formula .line-name")).to_have_text(["f=", "thigh=", "leg=", "foot="])
    assert page.locator("#program").bounding_box()["width"] > 1300
    weights = page.locator("#weights-table tr")
    expect(weights.filter(has_text="rooty_angle").locator("td")).to_have_text(
        ["−0.2", "−0.2", "", ""]
    )
    expect(weights.last.locator("td")).to_have_text(["", "", "", "0.5"])

    expect(page.get_by_role("treeitem")).to_have_count(5)
    page.get_by_role("treeitem", name="thigh").press("ArrowRight")
    expect(page.get_by_role("treeitem")).to_have_count(13)

    expect(page.locator(".earned").last).to_contain_text("return")
    picture = page.locator(".screen canvas").last
    first = picture.evaluate("canvas => canvas.toDataURL()")
    page.get_by_label("Step", exact=True).press("End")
    page.wait_for_function(
        "([canvas, first]) => canvas.toDataURL() !== first", arg=[picture.element_handle(), first]
    )

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth === 390")
    assert page.locator("#formula").evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    weights.filter(has_text="foot_angle").get_by_role("button").first.click()
    expect(page.locator("#part-formula")).to_have_text("0.5 * foot_angle")
    expect(page.locator("#part")).to_be_in_viewport()
    expect(page.locator("#part .xtitle")).to_have_text("foot_angle")


def test_a_run_with_no_oracle_shows_its_program_alone_with_its_dsls_functions(visit, owner):
    dsl = parse_dsl("primitives: add mul\ntwice = (lambda y (add y y))\nunused = (lambda y y)")
    run = finished_run(owner, "Pendulum-v1", None, ["(twice x2)"], goal="return", dsl=dsl)
    page = visit(run.get_absolute_url())
    expect(page.locator(".run-header")).to_contain_text("no oracle")
    expect(page.locator(".definitions .line-name")).to_have_text(["twice(y)="])
    expect(page.locator("#figure-return")).to_contain_text("100 test episodes")
    expect(page.locator("#maps h3")).to_have_text(["Program"])
    expect(page.locator(".stage")).to_have_count(1)
    expect(page.get_by_text(re.compile("Fidelity")).locator("visible=true")).to_have_count(0)
    page.get_by_role("button", name="LaTeX").click()
    expect(page.locator("#code")).to_contain_text(re.compile(r"twice.*y \+ y"))


def test_a_shortfall_is_said_and_hopeless_programs_do_not_flatten_the_front(visit, run):
    row = run.iterations.last()
    row.data["shortfall"] = "No program keeps the oracle's return."
    for entry, mean in zip(row.data["front"], [-1600, -143, -140], strict=True):
        entry["validation"]["mean"] = mean
    row.save()
    for each, mean in zip(run.iterations.all(), [-1600, -143, -140], strict=True):
        each.data["front"][-1]["validation"] |= {"mean": mean, "error": 0}
        each.data["oracle_validation"] |= {"mean": -130, "error": 0}
        each.save()
    page = visit(run.get_absolute_url())
    expect(page.locator("#shortfall")).to_contain_text(row.data["shortfall"])
    heights = page.locator("#front-chart").evaluate(
        "({ data }) => data.filter(({ text }) => text).map(({ y }) => y.slice(0, 3))"
    )
    (worst, middle, best), fidelities = heights
    # On an even scale, it would be 0.002.
    assert (best - middle) / (best - worst) > 0.03
    assert fidelities == sorted(fidelities)
    expect(page.locator("#fidelity-curve .point")).to_have_count(3)
    worst, middle, best = page.locator("#return-curve").evaluate("({ data }) => data.at(-1).y")
    assert (best - middle) / (best - worst) > 0.03


def test_another_apps_panel_follows_the_program_plays_a_scenario_and_hatches(visit, run):
    page = visit(run.get_absolute_url() + "?tokens=1")
    heard = page.evaluate(
        """async () => {
        const screen = await import("/static/inspector/screen.js");
        const heard = await new Promise(screen.onProgram);
        const boxes = [{ low: [-1, -2], high: [1, 2] }];
        await screen.paintRegions({ label: "40% proved", names: ["θ", "θ̇"], boxes });
        await screen.showObservation([0, 1, 3]);
        await screen.playScenario({ seed: 3, delay: 1 }, { label: "Falls", step: 2 });
        return heard;
    }"""
    )
    assert heard == {"program": "x3", "formula": "theta_dot", "isEdit": False, "isStale": False}
    expect(page.locator("#region-note")).to_have_text("Hatched: 40% proved")
    expect(page.locator("#start-note")).to_contain_text("Falls")
    expect(page.locator("#step")).to_have_text("2 / 200")
    expect(page.get_by_label("Play the episode")).to_be_visible()


def test_an_edit_agrees_with_the_oracle_action_by_action(signed_in, owner):
    oracle = "if theta + theta_dot > 0 then right else left"
    score = ask(
        signed_in, finished_run(owner, "CartPole-v1", oracle, ["a0"]), "score", program="a1"
    )
    left, right = score["agreement"]
    assert [left["agreement"], right["agreement"]] == [0, 1]
    assert score["fidelity"] == right["share"] == pytest.approx(0.5, abs=0.05)


def test_a_lander_is_measured_on_every_test_episode_and_first_mapped_in_flight(signed_in, owner):
    oracle = "if x7 + x8 > 0.5 then a0 else if y_dot < -0.2 then a2 else a0"
    run = finished_run(
        owner, "LunarLander-v3", oracle, ["a0"], env_kwargs={"max_episode_steps": 400}
    )
    space = ask(signed_in, run, "space")
    assert {space["x"], space["y"]}.isdisjoint({6, 7})
    assert space["at"][6:] == [0, 0]
    states = np.concatenate(ask(signed_in, run, "score", glance=1)["paths"])
    for axis, values in zip(space["axes"], states.T, strict=True):
        assert axis["low"] <= values.min() and values.max() <= axis["high"]
    assert ask(signed_in, run, "ablation", program="a0", path="")["episodes"] == 100
    falls = play(task_of(run), lambda seen: np.zeros(len(seen), int), TEST_SEEDS).returns
    sides = [f"{run.pk}:i1t1", f"{run.pk}:i1t1"]
    compared = signed_in.get(reverse("inspector:compare_answer", args=["score"]), {"side": sides})
    for score in (ask(signed_in, run, "score", program="a0"), compared.json()):
        assert score["worst"] == falls.argmin()
        assert score["estimate"]["mean"] == pytest.approx(falls.mean())


def test_the_goal_return_is_a_controller_of_its_own(signed_in, owner):
    for goal in ("return", "match"):
        run = queued_run(owner, "Pendulum-v1", "x1", goal=goal)
        said = "a controller of its own. It need not" in signed_in.get(run.get_absolute_url()).text
        assert said == (goal == "return")


def test_a_compiled_plant_starts_from_a_chosen_state_with_its_hidden_part(visit, owner):
    run = finished_run(owner, "InspectedRoom-v0", "(2, 0)", ["(0, 0)"])
    page = visit(run.get_absolute_url())
    expect(page.locator(".run-header")).to_contain_text("InspectedRoom-v0, compiled")
    expect(page.locator("#figure-return")).to_contain_text("100 test episodes, simulated")
    page.get_by_role("button", name="Choose a start").click()
    for name, value in {"room": "280", "wall": "300"}.items():
        page.get_by_role("dialog").get_by_label(name).fill(value)
    page.get_by_role("button", name="Play from here").click()
    expect(page.locator("#start-note")).to_contain_text("room = 280")
    page.get_by_label("Step", exact=True).fill("1")
    # With no heat, the wall warms the room by a twentieth of 20 K.
    expect(page.locator(".stage").last).to_contain_text("room281")


def test_the_page_says_why_an_environment_did_not_compile(signed_in, owner):
    run = queued_run(owner, "LunarLander-v3", "a0", env_kwargs={"gravity": -5.0})
    text = signed_in.get(run.get_absolute_url()).text
    link = re.search(r'href="([^"]+)">LunarLander-v3 \(gravity=-5.0\)</a>, not compiled', text)
    assert json.loads(parse_qs(html.unescape(link[1]))["env_kwargs"][0]) == {"gravity": -5.0}
    assert re.search(r"lunar_lander\.py, line \d+", text)
