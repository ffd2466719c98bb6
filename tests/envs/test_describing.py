"""The `environment` command and the Environments page."""

import json

import pytest
from django.core.management import CommandError
from playwright.sync_api import expect

from tests.browsing import follow
from tests.envs.test_commands import command
from webapp.runs.models import Run

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_compiled_environment_is_described_with_its_arguments():
    told = json.loads(command("environment", "Pendulum-v1", "--env-kwargs", '{"g": 1.6}', "--json"))
    assert (told["compiled"], told["reason"], told["solved_by"]) == (True, "", "grid")
    assert {"name": "g", "value": 1.6} in told["parameters"]
    assert told["observations"][2] == {"name": "theta_dot", "low": -8, "high": 8}
    assert told["actions"] == [{"name": "torque", "low": -2, "high": 2}]
    assert [each["name"] for each in told["variables"]][:2] == ["theta", "theta_dot"]


def test_the_terminal_says_what_has_no_bound_and_why_there_is_no_grid():
    lines = [" ".join(line.split()) for line in command("environment", "CartPole-v1").splitlines()]
    assert {"x −4.8 to 4.8", "x_dot any number", "right 1", "gravity 9.8"} <= set(lines)
    assert "Optimal policy None, as it has 4 state variables" in lines


def test_one_that_is_not_compiled_names_the_file_and_line():
    told = json.loads(command("environment", "LunarLander-v3", "--json"))
    assert not told["compiled"] and told["reason"].startswith("lunar_lander.py, line ")
    assert {"name": "gravity", "value": -10} in told["parameters"]


def test_an_unknown_id_is_named():
    with pytest.raises(CommandError, match="Did you mean Pendulum-v1"):
        command("environment", "Pendulom-v1")


def test_the_page_leads_from_the_list_to_a_solve(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/environments/")
    follow(page.get_by_role("link", name="MountainCar-v0"))
    page.get_by_label("Environment arguments").fill('{"speed": "<b>1</b>"}')
    follow(page.get_by_role("button", name="Describe"))
    expect(page.locator(".errorlist")).to_contain_text("<b>1</b>")
    page.get_by_label("Environment arguments").fill('{"goal_velocity": 0.02}')
    follow(page.get_by_role("button", name="Describe"))
    expect(page.get_by_label("Summary")).to_contain_text("Yes, to")
    expect(page.get_by_role("row", name="goal_velocity")).to_contain_text("0.02")
    follow(page.get_by_role("link", name="Solve"))
    page.get_by_label("Cells a side").fill("10")
    follow(page.get_by_role("button", name="Solve"))
    assert Run.objects.get().env_kwargs == {"goal_velocity": 0.02}


def test_a_grid_that_cannot_be_laid_blames_the_environment(signed_in):
    chosen = {"env": "Acrobot-v1", "method": "modified"}
    form = signed_in.post("/mdps/?source=grid", chosen).context["form"]
    assert "it has 4 state variables" in form.errors["env"][0]
