import io
import re
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from django.core.management import CommandError
from django.urls import reverse
from playwright.sync_api import expect

from tests.browsing import follow
from tests.export.programs import compile_c, load_python
from tests.inspector.runs import add_iteration, queued_run
from tests.tables.test_run_exports import export

# Single precision cannot see a small angle beside 1e7, so its pole falls.
FRAGILE = "if theta + 0.3 * theta_dot + 1e7 > 1e7 then right else left"


@pytest.fixture
def run(owner):
    run = queued_run(owner, "CartPole-v1", FRAGILE, "Balance", {"max_episode_steps": 60})
    add_iteration(run, FRAGILE, "finished")
    run.refresh_from_db()
    return run


def test_the_page_gives_the_return_of_the_compiled_c(signed_in, run, tmp_path):
    (function,) = compile_c([export(run.pk, "--precision=float")], tmp_path, "policy")
    env, action, steps = gym.make("CartPole-v1", max_episode_steps=60), np.zeros(1, np.float32), 0
    for seed in range(10_000, 10_100):
        (observation, _), done = env.reset(seed=seed), False
        while not done:
            function(observation.ctypes, action.ctypes)
            observation, _, terminated, truncated, _ = env.step(int(action[0]))
            steps, done = steps + 1, terminated or truncated
    shown = signed_in.get(reverse("exports:ship_returns", args=[run.pk])).context
    assert float(shown["double"].split()[0]) == 60
    assert float(shown["single"].split()[0]) == pytest.approx(steps / 100, abs=0.5)
    assert float(shown["change"]) == pytest.approx(steps / 100 - 60)
    assert steps / 100 < 50


def test_an_export_names_the_run_and_the_ranges_that_it_saw(run):
    angles = np.array(run.iterations.get().record.new_states)[:, 2]
    assert export(run.pk).splitlines()[2:6] == [
        f"# Run: Balance (number {run.pk})",
        "# Environment: CartPole-v1 (max_episode_steps=60)",
        "# Ranges of input that the run saw:",
        f"#   theta: {angles.min():.7g} to {angles.max():.7g}",
    ]


def test_an_export_gives_the_verdicts_of_its_own_program_only(run):
    claim = "everywhere theta < 1"
    verdict = {"verdict": "proved", "requirement": claim, "lines": ["It rests on a box."]}
    program = run.iterations.get().record.best.program
    run.checks.create(what="verify", program=program, requirements=[claim], results=[verdict])
    assert f" *   Proved: {claim}. It rests on a box." in export(run.pk, "--format=c")
    assert f"#   Not checked for this program: {claim}." in export(run.pk, "--program=left")


def test_the_command_takes_a_name_units_and_an_action_for_nan(db):
    given = ["--env=Pendulum-v1", "--program=0.25 * cos_theta", "--function=swing"]
    swing = load_python(export(*given, "--dsl=paper-pendulum", "--on-nan=-1"), "swing")
    assert [swing([1, 0, 0]), swing([np.nan, 0, 0])] == [0.5, -1]
    source = export(*given, "--precision=float")
    assert "void swing(const float *observation, float *action)" in source
    with pytest.raises(CommandError, match="Python computes in double"):
        export(*given, "--precision=float", "--format=python")


def test_shipping_in_a_browser(owner_page, live_server, run):
    page = owner_page
    page.goto(live_server.url + run.get_absolute_url())
    expect(page.locator("[data-export=ship]")).to_have_attribute("href", re.compile("tokens="))
    page.get_by_text("Export", exact=True).click()
    follow(page.get_by_role("link", name="Ship as C"))
    expect(page.locator("#returns dd")).to_have_count(2)
    page.get_by_label("Function name").fill("sin")
    expect(page.locator("#function-errors")).to_contain_text("sin is taken")
    page.get_by_label("Function name").fill("balance")
    expect(page.locator("#files")).to_contain_text("void balance(const float *observation")
    page.get_by_label("Action when a reading is NaN").select_option("right")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    page.get_by_label("Double").check()
    expect(page.locator("#files")).to_contain_text("void balance(const double *observation")
    files = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes()))
    assert files.namelist() == ["balance.c", "balance.h", "balance_test.c"]
    assert b"Where a reading is NaN, the action is 1." in files.read("balance.h")
