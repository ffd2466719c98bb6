"""Launching each kind of run. These share the router of runs, as they share a path."""

from typing import Any

from django.http import HttpRequest
from ninja import File, Form, Status, UploadedFile

from synth_engine.choices import choose
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.experiments.settings import Reproduction
from synth_engine.mdp.reading import read_transitions
from synth_engine.settings import make_settings
from synth_engine.tables import make_table
from synth_engine.training.settings import UPDATES, make_training_settings
from webapp.accounts import access
from webapp.api import wishes
from webapp.api.runs import router
from webapp.api.schemas import RunOut
from webapp.api.tables import WITHOUT_DATA
from webapp.dsls.library import resolve_dsl
from webapp.experiments.reproductions import launch_reproduction
from webapp.extractions.launching import launch_extraction
from webapp.forms.files import read_uploads
from webapp.mdps.solves import Source, launch_solve
from webapp.oracles.launching import launch_projection, launch_training
from webapp.oracles.library import oracle_for
from webapp.runs.models import Run
from webapp.tables.fitting import launch_fit
from webapp.tables.uploads import origin_of, sheet_of


@router.post("", response={201: list[RunOut]}, url_name="runs")
def launch(request: HttpRequest, wish: wishes.Launch) -> Status[list[Run]]:
    """Queue an extraction: one run per seed."""
    user = access.user_of(request)
    settings = make_settings(wish.preset, **wish.settings.model_dump(exclude_unset=True))
    dsl = resolve_dsl(user, wish.dsl)
    if wish.oracle is not None:
        oracle = oracle_for(user, str(wish.oracle), wish.env, wish.env_kwargs)
        task, data, name = oracle.task(), bytes(oracle.data), oracle.name
    elif wish.env:
        task, data, name = make_task(wish.env, wish.env_kwargs), None, ""
    else:
        raise PolicyscopeError("Give an oracle or, under the goal return, just an env.")
    runs = launch_extraction(user, task, data, name, dsl, settings, wish.name, wish.seeds)
    return Status(201, runs)


@router.post("/fit", response={201: RunOut})
def fit(request: HttpRequest, wish: wishes.FitWish) -> Status[Run]:
    """Queue a search for programs that predict columns of an uploaded table."""
    user, stored = access.user_of(request), access.owned(request, WITHOUT_DATA, wish.table)
    dsl, settings = resolve_dsl(user, wish.dsl), make_settings(wish.preset, **dict(wish.settings))
    if wish.env_kwargs and not wish.env:
        raise PolicyscopeError("env_kwargs goes with env.")
    task = make_task(wish.env, wish.env_kwargs) if wish.env else None
    sheet = sheet_of(stored)
    table = make_table(
        sheet, wish.target, kind=wish.kind, ignore=wish.ignore, episode=wish.episode, task=task
    )
    origin = origin_of(stored, sheet)
    return Status(
        201, launch_fit(user, table, stored.name, dsl, settings, wish.name, origin=origin)
    )


@router.post("/solve", response={201: RunOut})
def solve(request: HttpRequest, wish: wishes.SolveWish) -> Status[Run]:
    """Queue the solve of a tabular environment, of five-tiles, or of a grid over a small task."""
    user, source = access.user_of(request), Source(wish.env, wish.env_kwargs, wish.resolution)
    return Status(201, launch_solve(user, source, wish.beside, wish.name, **dict(wish.settings)))


@router.post("/solve/file", response={201: RunOut})
def solve_a_file(
    request: HttpRequest, file: File[UploadedFile], wish: Form[wishes.FileSolveWish]
) -> Status[Run]:
    """Queue the solve of a CSV file or workbook of transitions."""
    choices = dict(choose(wishes.SolveChoices, wish.settings or {}))
    [(name, data)] = read_uploads([file]).items()
    ignore = [column for column in wish.ignore if column]
    source = Source(
        name, table=read_transitions(data, name, wish.decimal or None, ignore, wish.sheet)
    )
    run = launch_solve(access.user_of(request), source, wish.beside or None, wish.name, **choices)
    return Status(201, run)


@router.post("/train", response={201: RunOut})
def train(request: HttpRequest, wish: wishes.TrainingWish) -> Status[Run]:
    """Queue the training of a network. When that finishes, the best one joins your oracles."""
    task = make_task(wish.env, wish.env_kwargs)
    training = make_training_settings(task, **dict(wish.training))
    return Status(201, launch_training(access.user_of(request), task, training, wish.name))


@router.post("/project", response={201: RunOut})
def project(request: HttpRequest, wish: wishes.ProjectionWish) -> Status[Run]:
    """Queue imitation-projection: training, with a projection onto a program after each update."""
    user, task = access.user_of(request), make_task(wish.env, wish.env_kwargs)
    chosen: dict[str, Any] = dict(wish.training)
    training = make_training_settings(
        task, **chosen | {"iterations": chosen["iterations"] or UPDATES}
    )
    search = make_settings(wish.preset, iterations=wish.rounds, **dict(wish.settings))
    dsl = resolve_dsl(user, wish.dsl)
    return Status(
        201, launch_projection(user, task, dsl, training, search, wish.warm_start, wish.name)
    )


@router.post("/reproduce", response={201: RunOut})
def reproduce(request: HttpRequest, wish: Reproduction) -> Status[Run]:
    """Queue one of the paper's experiments."""
    return Status(201, launch_reproduction(access.user_of(request), wish))
