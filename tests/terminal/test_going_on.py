"""Continuing a run, and running several seeds, from the terminal."""

import io
import json
from datetime import timedelta
from statistics import median

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from tests.dashboard.samples import queued_run
from webapp.runs import turns
from webapp.runs.models import Run

EXTRACT = ("extract", "--oracle", "pendulum-expert", "--search", "exact", "--edit-size", "2")
BRIEFLY = ("--oracle-episodes", "1", "--program-episodes", "1", "--threads", "1")


def printed(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


def result(*arguments):
    return json.loads(printed(*arguments, "--json"))


def test_each_seed_has_a_run_of_one_group_and_the_summary_is_over_them(signed_in):
    found = result(*EXTRACT, *BRIEFLY, "--iterations", 1, "--seed", 5, "--seeds", 3)
    assert [run["settings"]["seed"] for run in found["runs"]] == [5, 6, 7]
    earned = [run["front"][run["recommended"]]["test"]["mean"] for run in found["runs"]]
    spread = found["summary"]["return"]
    assert (spread["low"], spread["median"]) == (min(earned), median(earned))
    assert signed_in.get(found["path"]).context["seeds"].finished == 3


def test_a_stop_ends_the_seeds_with_those_so_far(db, monkeypatch):
    def stopped_turn(lease, take_turn=turns.take_turn, **options):
        lease.stop_requested = lease.run.settings["seed"] == 1
        take_turn(lease, **options)

    monkeypatch.setattr(turns, "take_turn", stopped_turn)
    lines = printed(*EXTRACT, *BRIEFLY, "--iterations", 1, "--seeds", 4).splitlines()
    assert list(Run.objects.values_list("status", flat=True)) == ["stopped", "finished"]
    assert lines[0].split() == ["seed", "run", "tokens", "test", "fidelity", "program"]
    assert lines[1].split()[:2] == ["0", str(Run.objects.last().pk)]
    assert any(line.startswith("Seed 0: ") and "oracle" in line for line in lines)


def test_seeds_past_the_last_start_none(db):
    with pytest.raises(CommandError, match="seed cannot be 4294967296"):
        printed(*EXTRACT, "--seed", 2**32 - 1, "--seeds", 2)
    assert not Run.objects.exists()


def test_a_continued_search_ends_as_an_unbroken_one(db):
    whole = result(*EXTRACT, *BRIEFLY, "--iterations", 2)
    begun = result(*EXTRACT, *BRIEFLY, "--iterations", 1)
    continued = result("continue", begun["path"], "--iterations", 1)
    assert (continued["id"], continued["iterations"]) == (begun["id"], 2)
    steps = [Run.objects.get(pk=run["id"]).iterations.last().record for run in (whole, continued)]
    assert steps[0].current.program == steps[1].current.program


def test_a_run_whose_command_was_killed_is_taken_over(db):
    begun = result("train", "--env", "Pendulum-v1", "--iterations", 1, "--steps", 100)
    lapsed = timezone.now() - timedelta(seconds=1)
    Run.objects.update(status="running", planned_iterations=2, lease_until=lapsed)
    assert f"Run {begun['id']} finished" in printed("continue", begun["id"])
    assert [row.data["steps"] for row in Run.objects.get().iterations.all()] == [100, 200]


def test_what_cannot_go_on_is_refused_by_its_cause(owner):
    running = queued_run(owner, here=True)
    solve = result("solve", "five-tiles")["id"]
    causes = {running.pk: "still running", solve: "cannot be continued", "9x": "no run 9x"}
    for run, cause in causes.items():
        with pytest.raises(CommandError, match=cause):
            printed("continue", run)
