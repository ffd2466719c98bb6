"""Runs with chosen programs, so that a test knows what each panel should show."""

from dataclasses import replace

from django.db.models import F

from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.language.diff import edits_between
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.terms import count_tokens
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.stored import store
from synth_engine.records import Entry, Estimate, Iteration
from synth_engine.settings import make_settings
from webapp.extractions.launching import launch_extraction
from webapp.runs.inputs import dsl_of, has_oracle, oracle_of, task_of
from webapp.runs.models import Run
from webapp.runs.searches import search_step

BALANCE = "-10 * sin_theta - theta_dot"
SWING_UP = f"if cos_theta > 0.8 then {BALANCE} else theta_dot"
GENTLE_SWING_UP = f"if cos_theta > 0.8 then {BALANCE} else theta_dot * (0.6 - cos_theta)"
PENDULUM_PROGRAMS = ["theta_dot", SWING_UP, GENTLE_SWING_UP]
SEEDS = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 3)


def queued_run(owner, env_id, oracle, name="A run", env_kwargs=None, dsl=None, **settings):
    """`oracle` is a program's text, an oracle, or None."""
    task = make_task(env_id, env_kwargs)
    data = oracle and store(ProgramOracle(task, oracle) if isinstance(oracle, str) else oracle)
    dsl = dsl or builtin_dsl("control")
    return launch_extraction(owner, task, data, "teacher", dsl, make_settings(**settings), name)[0]


def add_iteration(run, text, status="running"):
    """Store an iteration that recommends `text`, with all shorter earlier programs on its front."""
    task, last = task_of(run), run.iterations.last()
    before = last.record if last else None
    dsl = dsl_of(run)
    term = read_program(text, task.signature, dsl)
    played = play(task, ProgramPolicy(task, term, dsl), SEEDS, record=True)
    oracle = play(task, oracle_of(run).act, SEEDS, record=True) if has_oracle(run) else None
    index, validation = run.iteration_count, Estimate.of(played.returns)
    loss = oracle and 1 / (index + 2)
    entry = Entry(
        sexpr(term), count_tokens(term), validation.mean, loss, loss and 1 - loss, validation
    )
    front = (
        *(each for each in (before.front if before else ()) if each.tokens < entry.tokens),
        entry,
    )
    old = read_program(before.best.program, task.signature, dsl) if before else None
    seen = (played if before else oracle or played).observations
    record = Iteration(
        index, front, len(front) - 1, edits_between(old, term), loss and loss / 2, 1000, 6, 600,
        0.5, "no edit helped", oracle_validation=oracle and Estimate.of(oracle.returns),
        new_states=tuple(map(tuple, seen[:: len(seen) // 150 + 1].tolist())),
    )  # fmt: skip
    step = search_step(
        replace(record, finished="All iterations are done." * (status == "finished"))
    )
    run.iterations.create(index=index, data=step.data)
    change = {"summary": step.summary, "message": step.finished, "status": status}
    Run.objects.filter(pk=run.pk).update(iteration_count=F("iteration_count") + 1, **change)
    run.refresh_from_db()


def finished_run(owner, env_id, oracle, programs, **options):
    run = queued_run(owner, env_id, oracle, iterations=len(programs), **options)
    for text in programs[:-1]:
        add_iteration(run, text)
    add_iteration(run, programs[-1], "finished")
    return run


def pendulum_run(owner, **options):
    return finished_run(owner, "Pendulum-v1", GENTLE_SWING_UP, PENDULUM_PROGRAMS, **options)
