"""Policyscope's real commands, run as processes on a data folder of their own."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.services import ROOT

# Long enough for the first compilation of the kernels on a busy machine.
PATIENCE = 300


def wait_for(condition, what="the condition", seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return result


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    sign_in_url: str
    home: Path


class Installation:
    """One data folder and one environment. Leaving its context ends all that it started."""

    def __init__(self, home, command=(sys.executable, ROOT / "manage.py"), **environment):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.command = command
        dropped = ("DJANGO_", "DATABASE_URL", "REDIS_URL", "POLICYSCOPE_URL")
        inherited = {
            name: text for name, text in os.environ.items() if not name.startswith(dropped)
        }
        self.environment = inherited | {"POLICYSCOPE_HOME": str(home)} | environment
        self.logs = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.logs:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self.logs:
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
            process.wait()

    def line(self, arguments):
        return [str(word) for word in (*self.command, *arguments)]

    def run(self, *arguments, **options):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE} | options
        return subprocess.run(self.line(arguments), env=self.environment, **options)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments):
        path = self.home / f"{Path(str(arguments[0])).name}-{len(self.logs)}.log"
        with path.open("w") as log:
            process = subprocess.Popen(
                self.line(arguments),
                env=self.environment,
                stdout=log,
                stderr=log,
                cwd=self.home,
                # As in a shell, where Ctrl-C goes to the command's whole group.
                process_group=0,
            )
        self.logs[process] = path
        return process

    def output(self, process):
        return self.logs[process].read_text()

    def wait_for_output(self, process, pattern):
        def found():
            ended = process.poll() is not None
            match = re.search(pattern, self.output(process))
            assert match or not ended, self.output(process)
            return match

        return wait_for(found, pattern)

    def serve(self, *arguments):
        process = self.start("serve", "--port", 0, *arguments)
        link = self.wait_for_output(process, r"(https?://[^/\s]+)/\S+(?=\s)")
        return Served(process, link[1], link[0], self.home)

    def worker(self):
        process = self.start("worker")
        self.wait_for_output(process, "is ready")
        return process
