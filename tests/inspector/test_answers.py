import json

import pytest
from django.test import Client
from django.urls import reverse

from synth_engine.envs.episodes import TEST_SEEDS, play
from tests.inspector.runs import finished_run, pendulum_run, queued_run
from webapp.runs.inputs import oracle_of, task_of
from webapp.runs.models import Run
from webapp.sharing.models import ShareLink


def ask(client, run, question, **parameters):
    response = client.get(f"/runs/{run.pk}/data/{question}", parameters)
    assert response.status_code == 200
    return json.loads(response.content, parse_constant=pytest.fail)


def post(client, run, action, **body):
    return client.post(f"/runs/{run.pk}/edits/{action}/", body, content_type="application/json")


def holder_of(*runs):
    link = ShareLink.objects.create(owner=runs[0].owner, path=runs[0].get_absolute_url())
    link.runs.set(runs)
    visitor = Client()
    visitor.get(link.get_absolute_url())
    return visitor


def test_a_poll_carries_only_the_new_iterations(signed_in, run):
    assert [point["tokens"] for point in ask(signed_in, run, "progress", after=1)["points"]] == [
        10,
        14,
    ]
    assert len(signed_in.get(f"/runs/{run.pk}/data/progress?after=3").content) < 1024


def test_a_score_is_on_the_test_episodes_from_the_runs_starts(signed_in, owner):
    run = pendulum_run(owner, starts="paper")
    real = play(task_of(run), oracle_of(run).act, TEST_SEEDS, "paper").returns
    score = ask(signed_in, run, "score", program=run.summary["program"])
    assert score["estimate"]["mean"] == pytest.approx(real.mean(), abs=0.05)
    assert score["worst"] == real.argmin()
    assert score["fidelity"] == 1


def test_values_that_json_lacks_become_gaps(signed_in, run):
    overflowing = "(mul (mul 1e308 x3) (mul 1e308 x2))"
    assert None in ask(signed_in, run, "part", program=overflowing, path="")["z"][0]
    assert ask(signed_in, run, "score", program=overflowing)["estimate"]["mean"] < 0


@pytest.mark.parametrize(
    ("question", "parameters", "cause"),
    [
        ("iteration", {"index": "3"}, "below 3"),
        ("map", {"x": "1", "y": "1"}, "two different axes"),
        ("map", {"at": "1,nan"}, "finite number"),
        ("map", {"action": "-1"}, "whole number"),
        ("episode", {"start": "up"}, "must be numbers"),
        ("episode", {"episode": "100"}, "below 100"),
        ("episode", {"scenario": '{"seed": -1}'}, "seed is wrong"),
        ("episode", {"scenario": '{"seed": 1, "state": {"mass": 2}}'}, "no number called 'mass'"),
        ("part", {"program": "x1", "path": "4"}, "no such part"),
        ("ablation", {"path": ""}, "needs a program"),
        ("score", {"program": "(gt x1 x2)"}, "must give Float"),
    ],
)
def test_a_wrong_parameter_is_named(signed_in, run, question, parameters, cause):
    assert cause in ask(signed_in, run, question, **parameters)["unavailable"]


def test_a_link_holder_gets_only_the_runs_own_programs(run):
    visitor = holder_of(run)
    run.saved_edits.create(name="mine", program="x1")
    assert "estimate" in ask(visitor, run, "score", program="x3")
    assert "estimate" in ask(visitor, run, "score", program="x1")
    assert "own programs" in ask(visitor, run, "score", program="x2")["unavailable"]
    assert "own counter" in ask(visitor, run, "episode", scenario='{"seed": 1}')["unavailable"]


def test_a_link_holder_exports_a_saved_edit_but_not_their_own_text(run):
    visitor, address = holder_of(run), reverse("exports:program", args=[run.pk, "c"])
    run.saved_edits.create(name="mine", program="x1")
    assert "void policy" in visitor.get(address, {"program": "x1"}).getvalue().decode()
    assert visitor.get(address, {"program": "x2"}).status_code == 404


def test_a_link_holder_starts_no_run(run):
    visitor, runs = holder_of(run), Run.objects.count()
    ask(visitor, run, "truth")
    assert post(visitor, run, "search", text="x1").status_code == 302
    assert Run.objects.count() == runs


def test_a_comparison_needs_access_to_every_side(owner, run):
    other = pendulum_run(owner)
    response = holder_of(run).get(f"/compare/data/summary?side={run.pk}&side={other.pk}")
    assert response.status_code == 404


def test_tuning_launches_a_run_from_the_edit(signed_in, run):
    url = post(signed_in, run, "search", text="2 * theta_dot", constants_only=True).json()["url"]
    launched = Run.objects.filter(kind="extract").first()
    assert (url, launched.status) == (launched.get_absolute_url(), "queued")
    assert launched.settings["start_program"] == "(mul 2 x3)"
    assert launched.settings["constants_only"]
    assert launched.read_file("oracle") == run.read_file("oracle")


def test_a_program_without_constants_is_not_tuned(signed_in, run):
    answer = post(signed_in, run, "search", text="x1", constants_only=True).json()
    assert "no constants" in answer["problem"]["message"]


def test_a_comparison_pins_the_latest_program_in_its_url(signed_in, run):
    response = signed_in.get(f"/compare/?side={run.pk}&side={run.pk}:i1")
    assert response.url == f"/compare/?side={run.pk}:i3t14&side={run.pk}:i1t1"


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("{}:i9", "has no iteration 9"),
        ("{}:i1t7", "no 7-token program"),
        ("{}:e5", "no such saved"),
        ("x", "names no program"),
    ],
)
def test_a_bad_side_is_left_out_with_its_reason(signed_in, run, address, cause):
    sides = [f"{run.pk}:oracle", address.format(run.pk), f"{run.pk}:i1t1"]
    response = signed_in.get("/compare/", {"side": sides})
    assert cause in response.text
    assert response.context["addresses"] == [sides[0], sides[2]]


def test_runs_on_different_environments_are_not_compared(signed_in, owner, run):
    cart = finished_run(owner, "CartPole-v1", "left", ["right"])
    assert (
        "cannot play the same episodes"
        in signed_in.get(f"/compare/?side={run.pk}&side={cart.pk}").text
    )


def test_a_run_whose_environment_is_gone_says_so(signed_in, owner):
    run = queued_run(owner, "Pendulum-v1", "x1")
    Run.objects.update(env_id="Vanished-v0")
    assert "cannot be shown on this server" in signed_in.get(run.get_absolute_url()).text
