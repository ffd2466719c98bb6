"""Changing one's mind on New run: the form acts on what it shows, and leaves no litter."""

import pytest

from tests.dashboard.samples import onnx_agent, public_agent
from tests.dashboard.test_launching import held, start
from webapp.oracles import library
from webapp.oracles.models import Oracle
from webapp.runs.inputs import oracle_of
from webapp.runs.models import Run

CHECK = "/launch/oracle/"
UPRIGHT = [[1.0, 0.0, 0.0]]


def test_three_readings_of_an_upload_leave_one_oracle(signed_in):
    upload = held(signed_in.post(CHECK, {"files": onnx_agent((0.5, 0, 0))}))
    for reading in ("tanh", "clip", "scale"):
        signed_in.post(CHECK, {"upload": upload, "output_reading": reading})
    assert Oracle.objects.get().particulars == "Pendulum-v1 · read as scale"


def test_another_file_of_the_same_name_replaces_nothing(signed_in):
    for weight in (0.5, 0.25):
        signed_in.post(CHECK, {"files": onnx_agent((weight, 0, 0))})
    assert Oracle.objects.count() == 2


def test_a_library_oracle_is_read_as_the_form_says(signed_in, owner):
    kept = library.import_upload(owner, [onnx_agent((0.5, 0, 0))])
    for reading in ("tanh", "scale"):
        signed_in.post(CHECK, {"oracle": kept.pk, "output_reading": reading})
    assert Oracle.objects.get() == kept
    start(signed_in, oracle=kept.pk, output_reading="scale", anyway="on")
    assert oracle_of(Run.objects.get()).act(UPRIGHT) == pytest.approx(1.0)
    assert [row.reading for row in Oracle.objects.all()] == ["scale", "clip"]


def test_each_oracle_lists_the_runs_on_its_own_physics(signed_in):
    for gravity in (9, 8):
        start(signed_in, oracle="pendulum-expert", env_kwargs=f'{{"g": {gravity}}}')
    assert Oracle.objects.count() == 2
    for oracle in Oracle.objects.all():
        listed = signed_in.get(oracle.get_absolute_url()).context["page"]
        assert [run.env_kwargs for run in listed] == [oracle.env_kwargs]


def test_what_was_said_of_one_agent_is_not_held_against_the_next(signed_in):
    said = {"raw_observations": "on", "anyway": "on", "output_reading": "tanh"}
    upload = held(signed_in.post(CHECK, {"files": onnx_agent()} | said))
    other = public_agent("ppo_MountainCarContinuous-v0.zip")
    response = start(signed_in, upload=upload, files=other, **said)
    assert "needs its statistics" in response.text
    assert " checked" not in response.text.partition('id="search-card"')[0]
    assert not Run.objects.exists()


def test_search_anyway_holds_only_for_the_oracle_that_was_shown(signed_in):
    upload = held(signed_in.post(CHECK, {"files": onnx_agent()}))
    shown = Oracle.objects.get().pk
    start(signed_in, upload=upload, shown=shown, anyway="on", output_reading="tanh")
    assert not Run.objects.exists()
