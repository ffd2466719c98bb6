"""An address, a file or a slider shows the program that it names, or says why not."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from tests.browsing import follow
from tests.inspector.runs import PENDULUM_PROGRAMS, add_iteration, finished_run, queued_run
from tests.sharing.links import share


def tokens(page):
    return page.locator("#figure-tokens dd").first


def test_a_bookmark_outlasts_more_iterations_and_a_wrong_one_is_noticed(visit, run):
    page = visit(run.get_absolute_url())
    expect(page).to_have_url(re.compile("iteration=3"))
    add_iteration(run, "(sin x3)", "finished")
    page.reload()
    expect(page.locator("#stepper output")).to_have_text("Iteration 3 of 4")
    expect(tokens(page)).to_have_text("14")
    expect(page.locator("#missing")).to_be_hidden()

    for query, notice in [
        ("edit=999", "That saved edit is gone"),
        (
            "iteration=9",
            "This run has no iteration 9. This is the recommended program of iteration 4",
        ),
    ]:
        visit(f"{run.get_absolute_url()}?{query}")
        expect(page.get_by_role("alert")).to_contain_text(notice)


def test_signing_in_to_copy_leads_back_to_the_program_on_screen(page, live_server, signed_in, run):
    page.goto(live_server.url + share(signed_in, run))
    page.locator("#front-rows button").first.click()
    expect(tokens(page)).to_have_text("1")
    follow(page.get_by_role("link", name="Sign in to copy"))
    assert parse_qs(urlsplit(page.url).query)["next"] == [f"/runs/{run.pk}/?iteration=3&tokens=1"]


def test_the_slider_waits_out_a_lost_network(owner_page, live_server, run):
    page = owner_page
    page.goto(live_server.url + run.get_absolute_url())
    page.wait_for_selector("#results[data-drawn]")
    page.route("**/data/**", lambda route: route.abort())
    page.get_by_role("slider", name="Iteration").fill("1")
    expect(page.locator("#toasts")).to_contain_text("The server is not answering")
    expect(tokens(page)).to_be_hidden()

    page.unroute("**/data/**")
    expect(tokens(page)).to_have_text("1")
    expect(tokens(page)).to_be_visible()
    expect(page.locator("#disconnected")).to_have_count(0)


def test_the_offline_file_of_an_earlier_program_is_whole_and_not_running(
    tab, signed_in, owner, tmp_path
):
    run = queued_run(owner, "LunarLander-v3", "a0", env_kwargs={"max_episode_steps": 5})
    for program in ["if y_dot < -0.1 then a2 else a0", "a1"]:
        add_iteration(run, program)
    address = reverse("sharing:offline", args=[run.pk]) + "?iteration=1&part=0&episode=7&x=2&y=5"
    file = tmp_path / "run.html"
    file.write_bytes(signed_in.get(address).getvalue())
    tab.context.set_offline(True)
    tab.goto(file.as_uri())
    expect(tab.locator("#figure-return")).to_contain_text("100 test episodes")
    expect(tab.locator("#part-ablation")).to_contain_text("Without it")
    expect(tab.locator("#status")).to_have_text("unfinished")
    expect(tab.get_by_text(re.compile(r"Offline copy of \d+ \w+ \d{4}"))).to_be_visible()
    expect(tab.get_by_label("Start", exact=True)).to_have_value("6")
    expect(tab.locator("#maps .xtitle").first).to_contain_text("dx/dt")
    tab.get_by_role("button", name="Worst episode").click()
    expect(tab.locator("#step")).to_have_text("5 / 5")
    expect(tab.get_by_text("This file does not hold that")).to_have_count(0)


def test_a_comparison_outlives_one_of_its_runs(signed_in, owner, run):
    other = finished_run(owner, "Pendulum-v1", "x1", PENDULUM_PROGRAMS[:1])
    sides = [f"{other.pk}:i1t1", f"{run.pk}:i1t1", f"{run.pk}:oracle"]
    link = share(signed_in, other, run, page="/compare/?" + urlencode({"side": sides}, True))
    other.delete()
    for response in (signed_in.get("/compare/", {"side": sides}), Client().get(link, follow=True)):
        assert response.context["addresses"] == sides[1:]
        assert "Its run has been deleted" in response.text
    assert signed_in.get("/compare/", {"side": sides[0]}).status_code == 404
