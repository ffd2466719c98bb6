"""Finding what some tests need from outside the project."""

import os
import shutil
import socket
import subprocess
import tempfile
from glob import glob
from pathlib import Path

import pytest

from tests import stand_ins

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def missing(reason):
    """Skip the test, except in CI, where everything is meant to be installed."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    missing(f"{names[0]} is not installed")


def shared_file(name):
    """A public file that is kept beside the project, not in it.

    Without that folder, a few of its agents have stand-ins. A test that needs the published file
    itself is marked `published`.
    """
    path = SHARED / name if SHARED.exists() else stand_ins.made(Path(name).name)
    assert path.exists(), f"../shared/{name} is absent"
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """A PostgreSQL server of the tests' own, on loopback."""

    def __init__(self):
        debians = sorted(glob("/usr/lib/postgresql/*/bin/pg_ctl"), reverse=True)
        self.bin = Path(program(*debians, "pg_ctl")).parent
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="policyscope-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.databases = 0

    def __enter__(self):
        self.call("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def call(self, name, *arguments):
        command = [self.bin / name, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F"
        self.call("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self.call("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self):
        self.databases += 1
        name = f"policyscope{self.databases}"
        self.call("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", name)
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"


class Redis:
    """A Redis server of the tests' own. It saves nothing, so a restart loses its queue."""

    def __init__(self):
        self.binary, self.port = program("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([self.binary, *options], stdout=subprocess.PIPE)
        assert any(b"Ready to accept" in line for line in self.process.stdout)

    def stop(self):
        self.process.kill()
        self.process.communicate()
