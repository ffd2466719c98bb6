"""Wherever a mean has a "±", it is the reach of Student's 95% interval."""

import io
import re

import pytest
from django.core.management import call_command
from scipy import stats

from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.task import make_task
from synth_engine.oracles.program import ProgramOracle
from synth_engine.records import margin
from tests.dashboard.samples import finished_run
from webapp.oracles import library
from webapp.runs.intervals import as_interval

PROGRAM = "-0.25 * theta_dot"


@pytest.fixture
def oracle():
    return ProgramOracle(make_task("Pendulum-v1"), PROGRAM)


@pytest.fixture
def reach(oracle):
    """Of the first five test episodes."""
    interval = stats.ttest_1samp(play(oracle.task, oracle.act, TEST_SEEDS[:5]).returns, 0)
    low, high = interval.confidence_interval(0.95)
    return pytest.approx((high - low) / 2, abs=0.5)


def first_margin(text):
    return float(re.search(r"±(?: |&nbsp;)([\d,.]+)", text)[1].replace(",", ""))


@pytest.mark.parametrize(
    ("mean", "text"), [(-136.54, "-136.5 ± 0.0"), (-4.567, "-4.57 ± 0.00"), (0, "0.0 ± 0.0")]
)
def test_a_small_return_is_printed_with_more_decimals(mean, text):
    assert as_interval({"mean": mean, "error": 0, "episodes": 10}) == text


def test_one_episode_has_no_interval():
    assert margin(0.0, 1) == 0


def test_in_the_terminal(transactional_db, reach):
    out = io.StringIO()
    call_command("evaluate", f"--program={PROGRAM}", env="Pendulum-v1", episodes=5, stdout=out)
    assert first_margin(out.getvalue()) == reach


def test_of_an_oracle(signed_in, owner, oracle, reach, monkeypatch):
    monkeypatch.setattr(library, "PAGE_STEPS", 1000)
    row = library.keep(owner, oracle, "Brake", steps=1000)
    assert first_margin(row.summary) == reach
    assert first_margin(signed_in.get(row.get_absolute_url()).text) == reach
    assert first_margin(signed_in.post("/launch/oracle/", {"oracle": row.pk}).text) == reach


def test_of_a_runs_curves(signed_in, owner):
    news = signed_in.get(f"/runs/{finished_run(owner).pk}/data/progress").json()
    # Fifty episodes with a standard error of 5. Student's table gives 2.010 of them.
    assert news["points"][0]["validation"]["margin"] == pytest.approx(10.05, abs=0.01)
