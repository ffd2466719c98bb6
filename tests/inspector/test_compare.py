import pytest
from playwright.sync_api import expect

from tests.browsing import follow
from tests.inspector.browsing import number_in
from tests.inspector.runs import GENTLE_SWING_UP, SWING_UP, finished_run


def test_programs_of_two_runs_are_picked_and_compared(tab, live_server, owner, run):
    finished_run(owner, "Pendulum-v1", GENTLE_SWING_UP, [SWING_UP], name="Second try", seed=7)
    finished_run(owner, "CartPole-v1", "left", ["right"], name="Second cart")
    tab.goto(f"{live_server.url}/compare/")
    for search, choice in [
        ("A run", "recommended"),
        ("second", "10 tokens"),
        ("A run", "The oracle"),
    ]:
        tab.get_by_role("button", name="Add a program").click()
        tab.get_by_label("Search runs").fill(search)
        expect(tab.locator(".option")).to_have_count(1)
        tab.locator(".option").click()
        follow(tab.get_by_role("button", name=choice))
    tab.wait_for_selector("#results[data-drawn]")

    expect(tab.get_by_role("region", name="Side B")).to_contain_text(
        "theta_dot * (0.6 - cos_theta) became theta_dot"
    )
    expect(tab.locator("#differences tbody th")).to_have_text(["Iterations", "Seed"])
    expect(tab.locator(".map h3")).to_contain_text(["A ·", "B ·", "C ·", "B − A", "C − A"])
    first, second, third = (row.locator("td") for row in tab.locator("#returns tr").all())
    gap = number_in(second.nth(2)) - number_in(first.nth(2))
    assert number_in(second.nth(3)) == pytest.approx(gap, abs=0.11)
    expect(third.last).to_have_text("the same as A")

    tab.get_by_label("Step", exact=True).fill("200")
    earned = tab.locator(".earned").all_inner_texts()
    assert earned[0] == earned[2] != earned[1]

    tab.get_by_label("Remove B").click()
    expect(tab.locator("#returns tr")).to_have_count(2)
