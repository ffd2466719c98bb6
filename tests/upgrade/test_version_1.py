"""Files that the first release wrote open whole, give the same actions, and can be continued."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from synth_engine.envs.task import make_task
from synth_engine.language.dsl import parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.programs import read_program
from synth_engine.oracles.loading import load_oracle
from tests.export.programs import load_python
from webapp.exports.writing import RUN_EXPORTS, export_program
from webapp.inspector.subjects import subject_of
from webapp.oracles.models import Oracle
from webapp.runs.inputs import dsl_of, oracle_of
from webapp.runs.launching import continue_run
from webapp.runs.models import Run
from webapp.runs.turns import take_turns
from webapp.sharing.backup import restore
from webapp.sharing.run_files import export_run, import_run
from webapp.terminal.summaries import as_text

FILES = Path(__file__).parent / "version_1"
THEN = json.loads((FILES / "actions.json").read_text())


def assert_acts_as_then(policy, then):
    seen = np.array(then["seen"])
    given = np.ravel(policy(seen.reshape(len(seen), -1)))
    assert given == pytest.approx(then["actions"], abs=1e-6)


def assert_whole(run):
    then = THEN["runs"][run.name]
    assert run.iterations.count() == then["iterations"]
    if "oracle" in then:
        assert_acts_as_then(oracle_of(run).act, then["oracle"])
    if not then["programs"]:
        return
    front = [entry.program for entry in run.iterations.last().record.front]
    assert {*front, *run.saved_edits.values_list("program", flat=True)} == set(then["programs"])
    for text, did in then["programs"].items():
        source = export_program(run, text, "python")
        exported = load_python(source, "predict" if run.kind == "fit" else "policy")
        given = np.ravel([exported(row) for row in did["seen"]])
        assert given == pytest.approx(did["actions"], abs=1e-6), text
        if run.kind != "fit":
            assert_acts_as_then(subject_of(run, text).policy, did)


@pytest.fixture
def restored(db, client):
    restore(FILES / "backup.jsonl.gz")
    client.force_login(User.objects.get(), backend="django.contrib.auth.backends.ModelBackend")
    return client


def assert_all_there():
    assert sorted(Run.objects.values_list("name", flat=True)) == sorted(THEN["runs"])
    assert sorted(Oracle.objects.values_list("name", flat=True)) == sorted(THEN["oracles"])
    for run in Run.objects.all():
        assert_whole(run)
    for oracle in Oracle.objects.all():
        assert_acts_as_then(oracle.load().act, THEN["oracles"][oracle.name])
    assert User.objects.get().dsls.get().dsl.scaled_actions


def test_a_backup_restores_whole(restored):
    assert_all_there()


def test_a_database_is_migrated_by_the_first_command(db, installation, tmp_path):
    database = gzip.decompress((FILES / "policyscope.sqlite3.gz").read_bytes())
    (installation.home / "policyscope.sqlite3").write_bytes(database)
    done = installation.run("backup", tmp_path / "migrated.gz")
    assert done.returncode == 0, done.stderr
    restore(tmp_path / "migrated.gz")
    assert_all_there()


def test_every_page_and_download_opens(restored):
    owner = User.objects.get()
    addresses = [reverse("dashboard:index"), reverse("tables:detail", args=[owner.tables.get().pk])]
    addresses += [thing.get_absolute_url() for thing in (*owner.oracles.all(), *owner.dsls.all())]
    for run in Run.objects.all():
        addresses += [run.get_absolute_url()]
        addresses += [reverse("exports:run", args=[run.pk, name]) for name in RUN_EXPORTS]
        assert not run.iteration_count or as_text(run.kind, run.result())
        if run.kind in ("extract", "project") and run.iteration_count:
            answer = reverse("inspector:answer", args=[run.pk, "iteration"]) + "?index=0"
            assert restored.get(answer).json()["front"]
    assert [address for address in addresses if restored.get(address).status_code != 200] == []


@pytest.mark.parametrize("path", sorted(FILES.glob("*.policyscope")), ids=lambda path: path.stem)
def test_a_run_file_imports_whole_and_travels_on(owner, path):
    run = import_run(owner, path.read_bytes(), path.name)
    assert_whole(run)
    assert_whole(import_run(owner, export_run(run), path.name))


@pytest.mark.parametrize(
    "name", ["return", "own", "exact", "discrete", "table", "fit", "queued", "train", "project"]
)
def test_a_run_goes_on_with_its_goal_and_units(restored, name):
    Run.objects.filter(status="queued").exclude(name=name).delete()
    run = Run.objects.get(name=name)
    goal, before = run.settings.get("goal"), run.iterations.last()
    if before:
        continue_run(run, 1)
    take_turns()
    run.refresh_from_db()
    assert (run.status, run.iteration_count) == ("finished", 2 if before else 1), run.message
    assert run.settings.get("goal") == goal != "match"
    if run.kind == "extract":
        assert dsl_of(run).scaled_actions
        best = run.iterations.last().record.best
        if goal == "fidelity" and name != "exact":
            # A search that had mistaken the units would be out by a factor of two.
            then = THEN["runs"][name]["oracle"]
            given = subject_of(run, best.program).policy(np.array(then["seen"]))
            assert given.ravel() == pytest.approx(then["actions"], abs=0.15)


def test_a_written_oracle_file_keeps_its_scaling():
    oracle = load_oracle(FILES / "written.oracle", make_task("Pendulum-v1"))
    assert_acts_as_then(oracle.act, THEN["oracles"]["written"])


def test_the_built_in_expert_acts_as_it_did():
    oracle = load_oracle("pendulum-expert", make_task("Pendulum-v1"))
    assert_acts_as_then(oracle.act, THEN["oracles"]["pendulum-expert"])


def test_a_dsl_file_keeps_its_meaning_through_import_and_editing(signed_in, owner):
    text = (FILES / "own.dsl").read_text()
    upload = {"file": SimpleUploadedFile("own.dsl", text.encode())}
    editor = signed_in.post(reverse("dsls:index"), upload).url
    shown = signed_in.get(editor).context["form"]
    signed_in.post(editor, {field.name: field.value() for field in shown})
    dsl = owner.dsls.get().dsl
    assert dsl == parse_dsl(text)
    assert dsl.scaled_actions
    term = read_program("pow(2, delta(5, 1))", make_task("Pendulum-v1").signature, dsl)
    assert evaluate(term, np.zeros((1, 3)), dsl).item() == 2 * (2 + 4)
