"""A run file of each kind, whole and with each of its values spoilt in turn."""

import io
import json
import zipfile
from contextlib import suppress

import pytest

from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.experiments.settings import make_reproduction
from synth_engine.language.dsl import builtin_dsl
from synth_engine.settings import make_settings
from synth_engine.tables import make_table, read_sheet
from synth_engine.training.settings import make_training_settings
from tests.dashboard.samples import finished_run
from tests.sharing.spoiling import MISSING, changed
from webapp.experiments.reproductions import launch_reproduction
from webapp.mdps.solves import Source, launch_solve
from webapp.oracles.launching import launch_projection, launch_training
from webapp.runs.registry import KINDS
from webapp.runs.turns import take_turns
from webapp.sharing.run_files import export_run, import_run
from webapp.tables.fitting import launch_fit


def ended_run(owner, kind):
    task, dsl = make_task("Pendulum-v1"), builtin_dsl("control")
    search = make_settings(iterations=1, effort=0.05)
    training = make_training_settings(task, iterations=1, steps=100, validation_episodes=2)
    table = make_table(read_sheet(b"x,y\n1,2.5\n2,4.5\n3,6.5\n", "log.csv"), "y")
    run = {
        "extract": lambda: finished_run(owner),
        "fit": lambda: launch_fit(owner, table, "log.csv", dsl, search),
        "solve": lambda: launch_solve(owner, Source("MountainCar-v0", resolution=11)),
        "train": lambda: launch_training(owner, task, training),
        "project": lambda: launch_projection(owner, task, dsl, training, search),
        "reproduce": lambda: launch_reproduction(owner, make_reproduction(programs=1, edit_size=2)),
    }[kind]()
    take_turns()
    run.refresh_from_db()
    assert run.status == "finished"
    return run


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "check"])
def test_a_run_arrives_whole_and_no_spoilt_value_breaks_its_page(signed_in, owner, kind):
    data = export_run(ended_run(owner, kind))
    whole = import_run(owner, data, "run")
    assert signed_in.get(whole.get_absolute_url()).status_code == 200

    contents = json.loads(zipfile.ZipFile(io.BytesIO(data)).read("run.json"))
    paths = [
        ["run", part, key] for part in ("settings", "details") for key in contents["run"][part]
    ]
    paths += [["iterations", 0, key] for key in contents["iterations"][0]]
    signed_in.raise_request_exception = False
    broken = []
    for path in paths:
        for value in (MISSING, None, "1"):
            with suppress(PolicyscopeError):
                run = import_run(owner, changed(data, path, value), "run")
                if signed_in.get(run.get_absolute_url()).status_code != 200:
                    broken.append((path, value))
    assert not broken
