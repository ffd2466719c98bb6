import io
import zipfile
from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from tests.dashboard.samples import FIRST_PROGRAM, add_iteration, finished_run, queued_run
from tests.sharing.spoiling import changed
from webapp.runs.launching import continue_run
from webapp.runs.models import Checkpoint, Run
from webapp.runs.turns import take_turns
from webapp.sharing.run_files import export_run, import_run

REUSING_THE_DATABASE = settings(
    max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def run(owner):
    run = finished_run(owner, "Näme", notes="Notes")
    run.saved_edits.create(name="By hand", program="(mul 2 x1)")
    Checkpoint.objects.create(run=run, data=b"where it left off")
    return run


def test_everything_arrives_and_belongs_to_the_importer(run, colleague):
    copy = Run.objects.get(pk=import_run(colleague, export_run(run, with_notes=True), "run").pk)
    left_behind = {"id", "owner_id", "queued_at"}
    original, arrived = (Run.objects.values().get(pk=pk) for pk in (run.pk, copy.pk))
    assert {name for name in original if original[name] != arrived[name]} == left_behind
    assert copy.owner == colleague
    assert [step.record for step in copy.iterations.all()] == [
        step.record for step in run.iterations.all()
    ]
    assert copy.read_file("oracle") == run.read_file("oracle")
    assert copy.read_checkpoint() == b"where it left off"
    assert copy.saved_edits.get().program == "(mul 2 x1)"


def test_the_pages_save_and_import_a_run(signed_in, run):
    saved = signed_in.get(f"/runs/{run.pk}/file/")
    assert saved.filename == "name.policyscope"
    upload = SimpleUploadedFile(saved.filename, saved.getvalue())
    assert "Näme" in signed_in.post("/runs/import/", {"file": upload}, follow=True).text
    assert Run.objects.count() == 2


@pytest.mark.parametrize(("query", "notes"), [("", ""), ("?notes=1", "Notes")])
def test_private_notes_travel_only_if_asked(signed_in, run, colleague, query, notes):
    saved = signed_in.get(f"/runs/{run.pk}/file/{query}").getvalue()
    assert import_run(colleague, saved, "run").notes == notes


def test_a_running_run_arrives_stopped(owner):
    run = add_iteration(queued_run(owner), FIRST_PROGRAM)
    assert import_run(owner, export_run(run), "run").status == "stopped"
    assert Run.objects.get(pk=run.pk).status == "running"


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["version"], 3, "format version 3, but this release reads up to version 2"),
        (["format"], "other", "not a Policyscope run file"),
        (["run", "kind"], "mining", "no kind of run called 'mining'"),
        (["run", "status"], "queued", "run.status"),
        (["run", "seconds"], float("nan"), "damaged"),
        (["run", "summary", "return"], "high", "run.summary.return"),
        (["run", "env_id"], "os:Pendulum-v1", "cannot name a module"),
        (["run", "env_id"], "Absent-v0", "no environment 'Absent-v0'"),
        (["run", "settings", "iterations"], 10**9, "iterations: Input should be less than"),
        (["iterations", 1, "front", 0, "program"], "(add x1 x9)", "x9"),
        (["iterations", 1, "recommended"], 7, "damaged"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause_and_leaves_nothing(run, owner, path, value, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        import_run(owner, changed(export_run(run), path, value), "run.policyscope")
    assert Run.objects.count() == 1


def test_a_checkpoint_that_unpacks_past_the_limit_is_refused(run, owner, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MEGABYTE)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("fields.npy", bytes(2 * limits.MEGABYTE))
    Checkpoint(run=run, data=packed.getvalue()).save()
    with pytest.raises(LimitError, match="checkpoint in run unpacks to more than"):
        import_run(owner, export_run(run), "run")


def test_a_file_that_unpacks_past_the_limit_is_refused(run, owner, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(LimitError, match="unpacks to more than"):
        import_run(owner, export_run(run), "run.policyscope")


@REUSING_THE_DATABASE
@given(data=st.data())
def test_damaged_bytes_raise_only_our_error(run, owner, data):
    whole = export_run(run)
    cut, gap = data.draw(st.integers(0, 5000)), data.draw(st.sampled_from([0, 1, 50, 10**6]))
    with suppress(PolicyscopeError):
        damaged = whole[:cut] + data.draw(st.binary(max_size=4)) + whole[cut + gap :]
        assert import_run(owner, damaged, "run").iterations.count() == 2


@REUSING_THE_DATABASE
@given(
    field=st.sampled_from(
        [
            "kind",
            "name",
            "env_id",
            "env_kwargs",
            "dsl_text",
            "settings",
            "details",
            "summary",
            "created_at",
        ]
    ),
    value=st.sampled_from(
        [
            None,
            -1,
            1e308,
            "",
            "fit",
            "solve",
            "a\0",
            "\ud800",
            [],
            {},
            {"program": "("},
            {"tokens": 10**400},
        ]
    ),
)
def test_no_imported_value_breaks_the_dashboard(signed_in, run, owner, field, value):
    with suppress(PolicyscopeError):
        import_run(owner, changed(export_run(run), ["run", field], value), "run")
    assert signed_in.get("/", {"sort": "tokens"}).status_code == 200


def test_a_search_continues_where_it_arrives_as_it_would_have_at_home(signed_in, colleague):
    form = {"oracle": "pendulum-expert", "preset": "quick", "iterations": 1, "effort": 0.1}
    signed_in.post("/launch/", form | {"threads": 1})
    take_turns()
    original = Run.objects.get()
    runs = [original, import_run(colleague, export_run(original), "run")]
    for run in runs:
        continue_run(run, 1)
    take_turns()
    at_home, arrived = (run.iterations.get(index=1).record.front for run in runs)
    assert arrived == at_home
