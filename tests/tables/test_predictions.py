import io
import json
from datetime import timedelta

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from synth_engine import limits
from synth_engine.envs.task import make_task
from synth_engine.errors import LimitError
from tests.tables.fits import finished_fit
from webapp.runs.models import Blob
from webapp.tables import stored_rows


def download(client, run, **query):
    response = client.get(reverse("tables:predictions", args=[run.pk]), query)
    return response.getvalue().decode("utf-8-sig").splitlines()


def test_the_download_has_the_files_own_columns_and_runs_no_formula(signed_in, owner):
    text = "Trial\nwho,=x,y\n=1+1,-2,-4\n@b,3,\n+c,5,10\n"
    run = finished_fit(owner, text, "y", "(add x1 x1)")
    assert download(signed_in, run) == [
        "who,'=x,y,predicted y", "'=1+1,-2,-4,-4", "'@b,3,,6", "'+c,5,10,10",
    ]  # fmt: skip


def test_the_download_follows_the_files_decimal_mark_and_the_chosen_program(signed_in, owner):
    run = finished_fit(owner, "x;y\n1,25;2\n2;3", "y", "x1", "(add x1 x1)")
    assert download(signed_in, run, tokens=1) == ["x;y;predicted y", "1,25;2;1,25", "2;3;2"]


def test_without_the_file_the_download_has_what_the_run_kept(signed_in, owner):
    run = finished_fit(owner, "who,x,y\na,1,left\nb,2,right\nc,3,", "y", "a1")
    owner.tables.all().delete()
    assert download(signed_in, run) == [
        "row,x,y,predicted y", "2,1,left,right", "3,2,right,right", "4,3,,right",
    ]  # fmt: skip


def test_memory_starts_again_with_each_episode(signed_in, owner):
    text = "run,x,y\na,1,0\nb,10,0\na,2,0\nb,20,0\nb,30,"
    run = finished_fit(owner, text, "y", "(total x1)", episode="run")
    assert [line.split(",")[-1] for line in download(signed_in, run)[1:]] == [
        "1", "10", "3", "30", "60",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("env", "text", "program", "actions"),
    [
        ("Pendulum-v1", "a,b,c,y\n1,0,0.5,1\n0,1,-7,1", "x3", ["0.5", "-2"]),
        ("MountainCar-v0", "a,b,y\n0.4,0,0\n-1,0,2", "(mul x1 9)", ["right", "left"]),
    ],
)
def test_a_policys_predictions_are_the_actions_that_it_takes(
    signed_in, owner, env, text, program, actions
):
    run = finished_fit(owner, text, "y", program, task=make_task(env))
    assert [line.split(",")[-1] for line in download(signed_in, run)[1:]] == actions


def test_rows_that_are_stored_in_parts_come_back_whole(owner, monkeypatch):
    monkeypatch.setattr(stored_rows, "PART_CELLS", 4)
    run = finished_fit(owner, "x,y\n1,5\n2,\n3,7\n4,8\n5,9", "y", "x1")
    assert run.files.count() == 4
    assert stored_rows.rows_of(run).row_numbers.tolist() == [2, 3, 4, 5, 6]
    assert stored_rows.rows_of(run, fitted_only=True).targets.tolist() == [5, 7, 8, 9]


def test_a_fit_that_is_refused_leaves_no_rows_behind(owner, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_RUNS", 0)
    with pytest.raises(LimitError):
        finished_fit(owner, "x,y\n1,5\n3,7", "y", "x1")
    assert not Blob.objects.exists()


def test_rows_in_the_first_format_are_read(signed_in, owner):
    run, packed = finished_fit(owner, "x,y\n1,5\n3,7", "y", "x1"), io.BytesIO()
    np.savez(packed, version=1, inputs=[[1.0], [3.0]], targets=[5.0, 7.0])
    run.write_file("examples", packed.getvalue())
    run.details = {name: run.details[name] for name in ("table", "target", "rows", "signature")}
    run.save()
    assert download(signed_in, run) == ["row,x,y,predicted y", "1,1,5,1", "2,3,7,3"]


def test_the_command_predicts_the_rows_without_a_target(transactional_db, tmp_path):
    source, output, out = tmp_path / "log.csv", tmp_path / "out.csv", io.StringIO()
    source.write_text("a,b,y\n1,2,3\n5,1,6\n2,7,9\n4,4,8\n9,3,12\n10,20,\n")
    options = source, "--target", "y", "--preset", "quick", "--json", "--predictions"
    with pytest.raises(CommandError, match=r"would replace log\.csv"):
        call_command("fit", *options, source)
    call_command("fit", *options, output, stdout=out, stderr=io.StringIO())
    assert json.loads(out.getvalue())["predictions"] == [{"row": 7, "values": ["30"]}]
    assert output.read_text().splitlines()[-1] == "10,20,,30"


def test_rows_of_a_killed_upload_go_after_an_hour_and_no_others(owner):
    run = finished_fit(owner, "x,y\n1,5\n3,7", "y", "x1")
    Blob.offer(b"of a process that was killed")
    Blob.objects.update(offered_at=timezone.now() - timedelta(minutes=61))
    under_way = Blob.offer(b"of an upload that is under way")
    Blob.drop_abandoned()
    kept = {under_way, *run.files.values_list("blob", flat=True)}
    assert set(Blob.objects.values_list("pk", flat=True)) == kept
