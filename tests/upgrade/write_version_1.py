"""Wrote `version_1/`. It runs only in a checkout of e8afebf, with an empty data folder:

    POLICYSCOPE_HOME=EMPTY PYTHONPATH=CHECKOUT python write_version_1.py FOLDER

`actions.json` holds what each oracle, program and saved edit did there.
"""

import gzip
import io
import json
import os
import sys
from pathlib import Path

import django
import numpy as np

OWN_DSL = """
name: own
primitives: add mul gt if
constants: -6 0.5 1
free constants: yes
# Later releases have primitives of these names.
pow = (lambda (a b) (mul a (add a b)))
delta = (lambda (a b) (sub a b))
"""
EDIT = "let total = sin_theta + 0.2 * theta_dot in -0.7 * total"
MACHINE = b"""state,action,next_state,probability,reward
working,run,working,0.9,5
working,run,broken,0.1,5
broken,repair,working,1,-20
broken,scrap,gone,1,10
"""
SMALL = {"iterations": 1, "effort": 0.02, "oracle_episodes": 2, "program_episodes": 1, "threads": 1}


def fill(owner):
    from synth_engine.envs.task import make_task
    from synth_engine.experiments.settings import make_reproduction
    from synth_engine.language.dsl import builtin_dsl, dsl_text, parse_dsl
    from synth_engine.mdp.reading import read_transitions
    from synth_engine.settings import make_settings
    from synth_engine.tables import make_table
    from synth_engine.training.settings import make_training_settings
    from webapp.experiments.reproductions import launch_reproduction
    from webapp.extractions.launching import launch_extraction
    from webapp.inspector.subjects import subject_of
    from webapp.inspector.wire import description
    from webapp.mdps import solves
    from webapp.oracles import launching, library
    from webapp.runs.turns import take_turns
    from webapp.tables.fitting import launch_fit
    from webapp.tables.uploads import keep_table, sheet_of

    def extract(name, oracle, dsl, edit=None, preset="default", **choices):
        settings = make_settings(preset, **(SMALL | choices))
        data = bytes(oracle.data)
        (run,) = launch_extraction(owner, oracle.task(), data, oracle.name, dsl, settings, name)
        if edit:
            run.saved_edits.create(
                name="Mine", program=description(subject_of(run, edit))["program"]
            )

    short = {"max_episode_steps": 3}
    control, own = builtin_dsl("control"), parse_dsl(OWN_DSL)
    owner.dsls.create(name=own.name, text=dsl_text(own))
    expert = library.builtin_oracle(owner, "pendulum-expert", None, short)
    written = library.program_oracle(owner, EDIT, "Pendulum-v1", short, "written")
    rule = library.program_oracle(
        owner, "if theta_dot > 0 then right else left", "CartPole-v1", short, "rule"
    )
    extract("return", expert, control, EDIT)
    extract("own", written, own, "pow(0.3 * theta_dot, delta(cos_theta, 1))", goal="fidelity")
    extract("exact", expert, builtin_dsl("paper-pendulum"), preset="paper", edit_size=3)
    extract("discrete", rule, control, "if theta > 0 then right else left")
    rows = "".join(f"{k},{'ab'[k % 2]},{2 * k + k % 2}\n" for k in range(20))
    table = keep_table(owner, io.BytesIO(f"total,kind,y\n{rows}".encode()), "rows.csv")
    settings = make_settings(**SMALL)
    launch_fit(owner, make_table(sheet_of(table), "y"), table.name, control, settings, "fit")
    machine = solves.Source("machine.csv", table=read_transitions(MACHINE, "machine.csv"))
    solve = solves.launch_solve(owner, machine, name="solve", gamma=0.9)
    task = make_task("Pendulum-v1", short)
    training = make_training_settings(task, iterations=1, steps=100, width=2, validation_episodes=2)
    launching.launch_training(owner, task, training, "train")
    launching.launch_projection(owner, task, control, training, settings, name="project")
    launch_reproduction(owner, make_reproduction(programs=1, edit_size=3, iterations=1))
    take_turns()
    solve.refresh_from_db()
    extract("table", library.keep(owner, solves.solved_oracle_of(solve), "solved", 400), control)
    take_turns()
    extract("queued", written, control, start_program=EDIT, constants_only=True, goal="fidelity")


def observations(task):
    task.observation_space.seed(0)
    return np.clip([task.observation_space.sample() for _ in range(6)], -3, 3)


def actions():
    from webapp.exports.writing import export_program
    from webapp.oracles.models import Oracle
    from webapp.runs.inputs import oracle_of, task_of
    from webapp.runs.models import Run

    def of_oracle(oracle):
        seen = observations(oracle.task)
        return {"seen": seen.tolist(), "actions": oracle.act(seen.reshape(6, -1)).ravel().tolist()}

    def of_program(run, text):
        module = {}
        exec(export_program(run, text, "python"), module)
        seen = [[3, "a"], [8, "b"]] if run.kind == "fit" else observations(task_of(run)).tolist()
        function = module.get("policy") or module["predict"]
        return {"seen": seen, "actions": np.ravel([function(row) for row in seen]).tolist()}

    runs = {}
    for run in Run.objects.all():
        assert run.status in ("finished", "queued"), run.message
        found = runs[run.name] = {"iterations": run.iteration_count, "programs": {}}
        if run.kind in ("extract", "project", "fit") and run.iteration_count:
            texts = [entry.program for entry in run.iterations.last().record.front]
            texts += run.saved_edits.values_list("program", flat=True)
            found["programs"] = {text: of_program(run, text) for text in texts}
        if run.kind == "extract":
            found["oracle"] = of_oracle(oracle_of(run))
    return {"runs": runs, "oracles": {o.name: of_oracle(o.load()) for o in Oracle.objects.all()}}


def main(folder):
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()
    from django.db import connection

    from webapp.accounts.owner import owner_account
    from webapp.database import prepare_database
    from webapp.runs.models import Run
    from webapp.sharing.backup import back_up
    from webapp.sharing.run_files import export_run

    prepare_database()
    fill(owner := owner_account())
    (folder / "actions.json").write_text(json.dumps(actions(), sort_keys=True) + "\n")
    (folder / "own.dsl").write_text(owner.dsls.get().text)
    (folder / "written.oracle").write_bytes(owner.oracles.get(name="written").data)
    for run in Run.objects.filter(name__in=("return", "own", "fit", "table", "solve")):
        (folder / f"{run.name}.policyscope").write_bytes(export_run(run))
    back_up(folder / "backup.jsonl.gz")
    connection.cursor().execute("VACUUM INTO %s", [str(folder / "copy")])
    (folder / "policyscope.sqlite3.gz").write_bytes(gzip.compress((folder / "copy").read_bytes()))
    (folder / "copy").unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
