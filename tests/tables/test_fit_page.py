import re

import pytest
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from synth_engine.records import Agreement, Branch, Entry
from tests.sharing.links import share
from tests.tables.fits import finished_fit

SALARIES = "team,salary,bonus\nred,73219,7411\nRed,48807,5023\nblue,91453,9377\nblue,66601,\n"
CELLS = ("73219", "48807", "66601", "7411", "9377")


def all_that_is_sent(client, run):
    paths = [run.get_absolute_url(), reverse("exports:run", args=[run.pk, "json"])]
    paths += [reverse(f"tables:{name}", args=[run.pk]) for name in ("news", "inspect")]
    paths.append(reverse("exports:ship", args=[run.pk]))
    paths.append(reverse("exports:program", args=[run.pk, "python"]))
    answers = [client.get(path) for path in paths]
    assert {answer.status_code for answer in answers} == {200}
    return "".join(answer.text for answer in answers)


@pytest.mark.parametrize("is_chosen", [False, True])
def test_cells_are_shared_only_if_the_owner_chose_that(signed_in, owner, is_chosen):
    run, guest = finished_fit(owner, SALARIES, "bonus", "x3"), Client()
    guest.get(share(signed_in, run, **({"rows": "on"} if is_chosen else {})))
    offline = signed_in.get(f"/runs/{run.pk}/offline.html", {"rows": "1"} if is_chosen else {})
    for text in (all_that_is_sent(guest, run), offline.getvalue().decode()):
        assert [bool(re.search(rf"\b{cell}\b", text)) for cell in CELLS] == [is_chosen] * len(CELLS)
        assert ("as one label" in text) == is_chosen
    assert guest.get(reverse("tables:predictions", args=[run.pk])).status_code != 200


def test_a_guests_page_works_without_the_rows(page, live_server, signed_in, owner):
    page.goto(live_server.url + share(signed_in, finished_fit(owner, SALARIES, "bonus", "x3")))
    expect(page.locator("#formula")).to_contain_text("salary")
    expect(page.get_by_text("its owner has not shared")).to_be_visible()


def test_shares_and_predictions_follow_the_chosen_program(owner_page, live_server, owner):
    branch = Branch((), "x > 2", 0.25, 0.75)
    classes = Agreement("cold", 0.6, 1.0), Agreement("warm", 0.4, 0.5)
    split = Entry("(if (gt x1 2) a1 a0)", 6, 0.0, 0.2, 0.8, None, None, (branch,), classes)
    run = finished_fit(owner, "x,y\n1,cold\n3,warm\n2,cold\n9,", "y", "a0", split)
    page = owner_page
    page.goto(live_server.url + run.get_absolute_url())
    expect(page.locator("#branches tbody tr > *")).to_have_text(["x > 2", "25%", "75%"])
    expect(page.locator("#agreement tbody tr").last).to_have_text("warm40%50%")
    expect(page.locator("#unknown td")).to_have_text(["5", "warm"])
    page.locator("#front-rows button").first.click()
    expect(page.locator("#branches")).to_be_hidden()
    expect(page.locator("#unknown td")).to_have_text(["5", "cold"])


def test_each_target_has_ticks_that_tell_its_values_apart(owner_page, live_server, owner):
    text = "x,time,mass\n" + "".join(f"{x},{1767225600 + x},{x}e-27\n" for x in range(60))
    program = "(tuple (add x1 1767225600) (mul x1 1e-27))"
    page = owner_page
    page.goto(
        live_server.url + finished_fit(owner, text, ["time", "mass"], program).get_absolute_url()
    )
    expect(page.locator("#predicted .xtick")).to_contain_text(["1767225600", "1767225620"])
    page.get_by_label("Target").select_option("mass")
    expect(page.locator("#predicted .xtick")).to_contain_text(["2e−26", "4e−26"])


def test_a_file_holds_the_selected_program_and_says_what_it_lacks(
    page, signed_in, owner, tmp_path, monkeypatch
):
    monkeypatch.setattr("webapp.tables.run_views.MOST_IN_A_FILE", 2)
    run, file = finished_fit(owner, SALARIES, "bonus", "1", "2", "x3"), tmp_path / "fit.html"
    file.write_bytes(signed_in.get(f"/runs/{run.pk}/offline.html?tokens=3").getvalue())
    page.goto(file.as_uri())
    expect(page.locator("#formula")).to_have_text("salary")
    page.get_by_role("button", name="2", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("This file does not hold that")


def test_a_lost_program_is_noticed_and_a_lost_network_waited_out(owner_page, live_server, owner):
    run, page = finished_fit(owner, SALARIES, "bonus", "x3", "(mul 0.1 x3)"), owner_page
    page.goto(f"{live_server.url}{run.get_absolute_url()}?tokens=9")
    expect(page.get_by_role("alert")).to_contain_text("Iteration 1 has no program of 9 tokens.")
    expect(page.get_by_role("treeitem")).to_have_count(3)

    page.route("**/program/?*", lambda route: route.abort())
    page.locator("#front-rows button").first.click()
    expect(page.locator("#toasts")).to_contain_text("The server is not answering")
    expect(page.locator("#tokens")).to_be_hidden()
    page.unroute("**/program/?*")
    expect(page.get_by_role("treeitem")).to_have_count(1)
    expect(page.get_by_role("alert")).to_have_count(0)
