"""Real commands on real databases: what one server backs up, another restores."""

import gzip
import json
import stat

import pytest

from synth_engine.errors import PolicyscopeError
from tests.dashboard.samples import finished_run
from tests.processes import Installation
from webapp.oracles.models import Upload
from webapp.runs.models import Run
from webapp.sharing import backup
from webapp.sharing.backup import back_up, restore

FILL = """
from django.contrib.auth.models import User
from tests.dashboard.samples import *
from webapp.accounts.models import ApiToken
from webapp.dsls.models import StoredDsl
from webapp.oracles.library import oracle_from
from webapp.runs.models import Checkpoint
from webapp.sharing.models import ShareLink

ada = User.objects.create(username="ada", password="a hash")
run = finished_run(ada, "Näme\\u2028", notes="Two\\nlines", pk=40)
run.saved_edits.create(name="By hand", program="x1")
Checkpoint.objects.create(run=run, data=bytes(range(256)))
ShareLink.objects.create(owner=ada, path="/runs/40/").runs.add(run)
add_iteration(queued_run(ada, "Interrupted", pk=41), FIRST_PROGRAM)
StoredDsl.objects.create(owner=ada, name="mine", text=run.dsl_text)
oracle_from(ada, "pendulum-expert")
ApiToken.issue(ada, "script")
"""
READ = """
import json
from django.apps import apps
from django.contrib.auth.models import User

models = [model for model in apps.get_models(True) if model.__module__.startswith("webapp")]
tables = {model.__name__: list(model.objects.order_by("pk").values()) for model in [User, *models]}
plain = lambda cell: bytes(cell).hex() if isinstance(cell, bytes | memoryview) else str(cell)
print(json.dumps(tables, default=plain))
"""
ADD = """
from django.contrib.auth.models import User
from tests.dashboard.samples import *
print(finished_run(User.objects.create(username="grace")).pk)
"""


def shell(server, code):
    setup = "from webapp.database import prepare_database\nprepare_database()\n"
    done = server.run("shell", "--no-imports", "--command", setup + code)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def server(request, tmp_path):
    def on(database, name):
        if database == "sqlite":
            return Installation(tmp_path / name)
        address = request.getfixturevalue("postgres").new_database()
        return Installation(tmp_path / name, DATABASE_URL=address)

    return on


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_backup_restores_every_row_on_the_other_database(server, tmp_path, source, target):
    old, new, file = server(source, "old"), server(target, "new"), tmp_path / "backup.jsonl.gz"
    before = json.loads(shell(old, FILL + READ))
    assert old.run("backup", file).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    restored = new.run("restore", file)
    assert restored.returncode == 0, restored.stderr
    tables, new_id = shell(new, READ + ADD).splitlines()
    after = json.loads(tables)

    was_running, is_waiting = before["Run"].pop(), after["Run"].pop()
    assert (was_running["status"], is_waiting["status"]) == ("running", "queued")
    assert after == before
    assert int(new_id) == 42


def test_a_mistyped_data_folder_replaces_no_backup_and_gets_no_database(tmp_path):
    (file := tmp_path / "backup").write_text("last night's")
    done = Installation(tmp_path / "hoem").run("backup", file)
    assert (done.returncode, file.read_text()) == (1, "last night's")
    assert "no Policyscope data in" in done.stderr and "hoem" in done.stderr
    assert not list(tmp_path.glob("hoem/*.sqlite3"))


@pytest.mark.django_db(transaction=True)
class TestRefusals:
    @pytest.fixture
    def file(self, owner, tmp_path):
        finished_run(owner)
        back_up(tmp_path / "backup")
        return tmp_path / "backup"

    def test_a_server_with_data_is_not_overwritten(self, file):
        Run.objects.update(name="Newer work")
        with pytest.raises(PolicyscopeError, match="already holds data"):
            restore(file)
        assert Run.objects.get().name == "Newer work"

    @pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.999])
    def test_a_truncated_backup_restores_nothing(self, file, kept):
        Run.objects.get().delete()
        file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
        with pytest.raises(PolicyscopeError, match="not a whole Policyscope backup"):
            restore(file)
        assert not Run.objects.exists()

    def test_a_server_that_holds_nothing_replaces_no_backup(self, file):
        Run.objects.get().delete()
        with pytest.raises(PolicyscopeError, match="holds nothing"):
            back_up(file)
        restore(file)
        assert Run.objects.get().name == "Swing-up"

    def test_a_file_of_several_pieces_comes_back_whole(self, file, monkeypatch):
        monkeypatch.setattr(backup, "PIECE_BYTES", 30)
        oracle = Run.objects.get().read_file("oracle")
        back_up(file)
        Run.objects.get().delete()
        restore(file)
        assert Run.objects.get().read_file("oracle") == oracle

    def test_a_later_format_is_named(self, file):
        file.write_bytes(gzip.compress(b'{"format": "policyscope-backup", "version": 3}\n'))
        with pytest.raises(PolicyscopeError, match="format version 3"):
            restore(file)

    def test_a_folder_that_is_missing_is_named(self, tmp_path):
        with pytest.raises(PolicyscopeError, match="absent/backup cannot be written"):
            back_up(tmp_path / "absent" / "backup")


def test_a_held_upload_in_a_backup_of_the_first_release_is_restored(db, tmp_path):
    held = {"owner": 7, "name": "agent.zip", "created": "2026-01-01T00:00:00Z", "data": "UEs="}
    rows = [
        {"format": "policyscope-backup", "version": 1},
        {"model": "auth.user", "pk": 7, "fields": {"username": "ada", "password": "!"}},
        {"model": "dashboard.upload", "pk": 1, "fields": held},
    ]
    (file := tmp_path / "old").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    restore(file)
    assert bytes(Upload.objects.get(owner__username="ada").data) == b"PK"
