import json
from io import StringIO
from itertools import islice

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from synth_engine.experiments.recovery import recover, recoveries
from synth_engine.experiments.results import Recovery, error_by_iteration
from synth_engine.experiments.sampling import DSL, SIGNATURE, sample_inputs, sample_programs
from synth_engine.experiments.settings import make_reproduction
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.terms import count_tokens, names_in
from synth_engine.search.dataset import Dataset
from synth_engine.search.exact.step import exact_step
from synth_engine.search.pool import Pool
from synth_engine.settings import make_settings
from webapp.experiments.reproductions import launch_reproduction
from webapp.runs.models import Run
from webapp.runs.turns import take_turns

SMALL = {"seeds": 2, "episodes": 4, "iterations": 2, "edit_size": 3}


def reproduce(*arguments):
    printed = StringIO()
    call_command("reproduce", *arguments, stdout=printed)
    return printed.getvalue()


def test_sampled_programs_are_in_range_and_too_hard_for_one_step():
    rng = np.random.default_rng(0)
    inputs, settings = sample_inputs(rng, 300), make_settings("paper", edit_size=4)
    for program in islice(sample_programs(rng, 10, 18), 30):
        read_program(sexpr(program), SIGNATURE)
        assert 10 <= count_tokens(program) <= 18
        assert names_in(program) <= {"x1", "x2", "x3", *DSL.primitives}
        dataset = Dataset.of(SIGNATURE.output, inputs, evaluate(program, inputs))
        assert dataset.targets.std() > 0
        assert exact_step(None, dataset, DSL, settings, 4, Pool(1)).loss > 0


def test_a_program_longer_than_an_edit_is_recovered_step_by_step():
    truth = parse("(sub (sqr (mul x1 x2)) (sub x3 1))")
    settings = make_settings("paper", edit_size=4)
    trial = recover(truth, np.random.default_rng(0), settings, Pool(1))
    assert trial.fits and trial.generalises
    assert len(trial.errors) > 1 and trial.errors[-1] == 0
    assert list(trial.errors) == sorted(trial.errors, reverse=True)


def test_a_rare_branch_fits_the_examples_but_not_fresh_inputs():
    truth = parse("(if (gt x1 4.9) 0 (mul x2 x3))")
    trial = recover(truth, np.random.default_rng(0), make_settings("paper", edit_size=3), Pool(1))
    assert trial.fits and not trial.generalises


def test_going_on_part_of_the_way_gives_the_same_trials():
    reproduction = make_reproduction(programs=3, iterations=2, edit_size=4)
    assert (
        list(recoveries(reproduction, 2, Pool(1))) == list(recoveries(reproduction, 0, Pool(1)))[2:]
    )


def test_a_search_that_ends_early_keeps_its_last_error_in_the_figure():
    curves = [(4.0, 2.0, 1.0), (2.0, 1.5), (0.0,)]
    found = error_by_iteration([Recovery("", "", c, (), False, False) for c in curves])
    assert found["median"] == [1, 0.5, 0.25]
    assert found["mean"] == pytest.approx([2 / 3, 1.25 / 3, 1 / 3])


@pytest.mark.django_db(transaction=True)
def test_the_command_leaves_the_experiment_and_its_runs_in_the_dashboard(client):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    result = json.loads(reproduce("expert", "--json", *options))["expert"]
    assert result["status"] == "finished"
    assert [trial["seed"] for trial in result["imitations"]] == [0, 1]
    client.force_login(Run.objects.first().owner)
    listing = client.get("/").text
    for path in (result["path"], *(trial["path"] for trial in result["imitations"])):
        assert path in listing
        assert client.get(path).status_code == 200
    kept = Run.objects.filter(kind="extract").last()
    assert (kept.settings["oracle_episodes"], kept.settings["program_episodes"]) == (5, 2)
    assert [row.record.rows for row in kept.iterations.all()] == [5 * 200, 7 * 200]


@pytest.mark.django_db(transaction=True)
def test_the_command_prints_our_figures_beside_the_papers():
    printed = reproduce("examples", "--programs=2", "--iterations=1", "--edit-size=4")
    assert "of 2" in printed and "“many”" in printed


@pytest.mark.django_db(transaction=True)
def test_a_bad_setting_is_named_and_starts_nothing():
    with pytest.raises(CommandError, match="programs cannot be 0"):
        reproduce("--programs=0")
    assert not Run.objects.exists()


def test_the_form_keeps_what_was_typed(signed_in):
    page = signed_in.post("/paper/", {"experiment": "td3", "td3-seeds": "77"}).text
    assert 'value="77"' in page and "less than or equal to 50" in page
    assert not Run.objects.exists()


def test_damaged_results_give_a_message(signed_in, owner):
    run = launch_reproduction(owner, make_reproduction())
    run.iterations.create(index=0, data={"recoveries": [{"errors": "none"}]})
    Run.objects.update(iteration_count=1)
    assert "results are damaged" in signed_in.get(run.get_absolute_url()).text


def test_the_first_experiment_runs_from_the_browser_and_draws_both_panels(owner_page, live_server):
    owner_page.goto(f"{live_server.url}/paper/")
    form = owner_page.get_by_role("form", name="Programming by example")
    form.get_by_text("Settings").click()
    form.get_by_label("Programs").fill("6")
    form.get_by_label("Iterations").fill("3")
    form.get_by_label("Edit size").fill("4")
    form.get_by_role("button", name="Run").click()
    expect(owner_page.get_by_text("Waiting for the first results")).to_be_visible()
    take_turns()
    expect(owner_page.locator("#status")).to_have_text("finished")
    expect(owner_page.locator("#trials tr")).to_have_count(6)
    expect(owner_page.locator("#by-scored .scatterlayer .trace").first).to_be_attached()
    expect(owner_page.locator("#by-iteration .legendtext")).to_have_text(["Mean", "Median"])


def test_the_third_experiment_shows_both_methods_and_links_to_their_runs(
    owner_page, live_server, owner
):
    run = launch_reproduction(owner, make_reproduction(experiment="td3", **SMALL | {"seeds": 1}))
    take_turns()
    owner_page.goto(live_server.url + run.get_absolute_url())
    expect(owner_page.locator("#returns .legendtext")).to_have_text(
        ["Default method", "Plain method", "The network", "The paper's 12-token program"],
    )
    owner_page.get_by_role("link", name="Plain method, seed 0").click()
    expect(owner_page.get_by_role("heading", level=1)).to_contain_text("plain method")
