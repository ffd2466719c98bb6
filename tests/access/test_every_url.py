"""Every URL, as its owner, a colleague, a link holder and a stranger.

A new URL fails here until `ROUTES` says who it is for.
"""

import io
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, reverse

from synth_engine.envs import registry
from synth_engine.envs.task import make_task
from synth_engine.experiments.settings import make_reproduction
from synth_engine.language.dsl import builtin_dsl
from synth_engine.settings import make_settings
from synth_engine.tables import make_table
from synth_engine.training.settings import make_training_settings
from tests.dashboard.samples import add_iteration, finished_run
from tests.sharing.links import share
from webapp.accounts.models import ApiToken, Invitation
from webapp.accounts.owner import sign_in_path
from webapp.experiments.reproductions import launch_reproduction
from webapp.mdps.solves import Source, launch_solve
from webapp.oracles.launching import launch_projection, launch_training
from webapp.oracles.library import keep
from webapp.runs.inputs import oracle_of
from webapp.runs.models import Run
from webapp.runs.turns import take_turns
from webapp.server.front import stays_in_web
from webapp.sharing.models import ShareLink
from webapp.tables.fitting import launch_fit
from webapp.tables.uploads import keep_table, sheet_of

# Everything of the owner's has this in its name.
MARK = "Confidential"

OWNER = {"owner"}
SHARED = {"owner", "link holder", "colleague with the link"}
COPIERS = {"owner", "colleague with the link"}
SIGNED_IN = {"owner", "colleague", "colleague with the link"}
ANYONE = SHARED | SIGNED_IN | {"stranger"}


@dataclass(frozen=True)
class Route:
    visitors: set
    # The path's arguments. A word in braces stands for the id of that thing of the owner's.
    arguments: str = ""
    query: str = ""
    method: str = "get"
    body: dict = field(default_factory=dict)


def post(visitors, arguments="", query="", **body):
    return Route(visitors, arguments, query, "post", body)


def json_post(visitors, arguments="", **body):
    return Route(visitors, arguments, "", "json", body)


SIDES = "side={extract}:i1t3&side={extract}:oracle"
KINDS = ("extract", "fit", "solve", "train", "project", "reproduce")

ROUTES = {
    "accounts:index": Route(SIGNED_IN),
    "accounts:sign_in": Route(ANYONE),
    "accounts:sign_out": post(SIGNED_IN),
    "accounts:link": Route(ANYONE, "{sign_in}"),
    "accounts:join": Route(ANYONE, "{invitation_secret}"),
    "accounts:add_token": post(SIGNED_IN),
    "accounts:revoke_token": post(OWNER, "{token}"),
    "accounts:invite": post(OWNER),
    "accounts:withdraw": post(OWNER, "{invitation}"),
    "api:openapi-json": Route(ANYONE),
    "api:openapi-view": Route(ANYONE),
    "api:api-root": Route(set()),
    "api:oracles": Route(SIGNED_IN),
    "api:runs": Route(SIGNED_IN),
    "api:import_run": post(SIGNED_IN),
    "api:run": Route(OWNER, "{extract}"),
    "api:stop": post(OWNER, "{train}"),
    "api:continue_run": post(OWNER, "{extract}"),
    "api:programs": Route(OWNER, "{extract}"),
    "api:program_source": Route(OWNER, "{extract} c"),
    "api:checks": Route(OWNER, "{extract}"),
    "api:check": Route(OWNER, "{extract} {check}"),
    "api:stop_check": post(OWNER, "{extract} {check}"),
    "api:tables": Route(SIGNED_IN),
    "api:table": Route(OWNER, "{table}", method="delete"),
    "api:fit": post(SIGNED_IN),
    "api:solve": post(SIGNED_IN),
    "api:solve_a_file": post(SIGNED_IN),
    "api:train": post(SIGNED_IN),
    "api:project": post(SIGNED_IN),
    "api:reproduce": post(SIGNED_IN),
    "api:result": Route(OWNER, "{extract}"),
    "api:keep_as_oracle": post(OWNER, "{train}"),
    "api:predictions": Route(OWNER, "{fit}"),
    "api:run_file": Route(OWNER, "{extract}"),
    "checks:index": Route(SHARED, "{extract}"),
    "checks:start": json_post(OWNER, "{extract}", what="verify"),
    "checks:stop": json_post(OWNER, "{extract}", what="verify"),
    "checks:report": Route(SHARED, "{extract}"),
    "dashboard:index": Route(SIGNED_IN),
    "dashboard:status": Route(SIGNED_IN, query="run={extract}"),
    "dashboard:selection": post(SIGNED_IN, action="stop"),
    "dashboard:rename": Route(OWNER, "{extract}"),
    "dashboard:clone": [post(OWNER, f"{{{kind}}}") for kind in KINDS],
    "dashboard:delete": post(OWNER, "{extract}"),
    "dashboard:launch": [
        Route(SIGNED_IN, query="oracle={oracle}"),
        Route(OWNER, query="clone={extract}"),
    ],
    "dashboard:check_oracle": post(SIGNED_IN),
    "dashboard:estimate": [post(SIGNED_IN), post(OWNER, query="clone={extract}")],
    "dsls:index": Route(SIGNED_IN),
    "dsls:new": Route(SIGNED_IN),
    "dsls:check": post(SIGNED_IN),
    "dsls:export": Route(OWNER, query=f"name={MARK}"),
    "dsls:edit": Route(OWNER, "{dsl}"),
    "dsls:delete": post(OWNER, "{dsl}"),
    "environments:index": Route(SIGNED_IN),
    "experiments:index": Route(SIGNED_IN),
    "experiments:news": Route(SHARED, "{reproduce}"),
    "inspector:answer": Route(SHARED, "{extract} progress"),
    "inspector:compare": Route(SHARED, query=SIDES),
    "inspector:compare_answer": Route(SHARED, "summary", SIDES),
    "inspector:choices": Route(SIGNED_IN),
    "inspector:read": json_post(OWNER, "{extract}", text="x1"),
    "inspector:save": json_post(OWNER, "{extract}", text="x1"),
    "inspector:forget": json_post(OWNER, "{extract}", id=1),
    "inspector:search": json_post(OWNER, "{extract}", text="x1"),
    "mdps:index": Route(SIGNED_IN),
    "mdps:status": Route(SHARED, "{solve}"),
    "mdps:solution": Route(OWNER, "{solve}"),
    "mdps:compare": post(OWNER, "{solve}"),
    "oracles:adopt_solution": post(OWNER, "{solve}"),
    "oracles:index": Route(SIGNED_IN),
    "oracles:builtin": post(SIGNED_IN),
    "oracles:upload": Route(SIGNED_IN),
    "oracles:suggest": post(SIGNED_IN),
    "oracles:write": Route(SIGNED_IN),
    "oracles:variables": Route(SIGNED_IN),
    "oracles:train": Route(SIGNED_IN),
    "oracles:project": Route(SIGNED_IN),
    "oracles:detail": Route(OWNER, "{oracle}"),
    "oracles:map": Route(OWNER, "{oracle}"),
    "oracles:download": Route(OWNER, "{oracle}"),
    "oracles:change": post(OWNER, "{oracle}", name="New"),
    "oracles:delete": post(OWNER, "{oracle}"),
    "oracles:curve": Route(SHARED, "{train}"),
    "oracles:adopt": post(OWNER, "{train}"),
    "runs:detail": [Route(SHARED, f"{{{kind}}}") for kind in KINDS],
    "runs:stop": post(OWNER, "{train}"),
    "runs:continue": post(OWNER, "{extract}"),
    "runs:health": Route(ANYONE),
    "sharing:open": Route(ANYONE, "{link_token}"),
    "sharing:links": Route(SIGNED_IN),
    "sharing:dialog": post(OWNER, query="run={extract}"),
    "sharing:revoke": post(OWNER, "{link}"),
    "sharing:offline": Route(OWNER, "{solve}"),
    "sharing:offline_comparison": Route(OWNER, query="side={extract}:oracle"),
    "sharing:export": Route(OWNER, "{extract}"),
    "sharing:import": Route(SIGNED_IN),
    "sharing:copy_program": post(COPIERS, "{train}"),
    "sharing:copy_dsl": post(COPIERS, "{extract}"),
    "tables:index": Route(SIGNED_IN),
    "tables:detail": Route(OWNER, "{table}"),
    "tables:delete": post(OWNER, "{table}"),
    "tables:news": Route(SHARED, "{fit}"),
    "tables:inspect": Route(SHARED, "{fit}"),
    "tables:predictions": Route(OWNER, "{fit}"),
    "exports:program": Route(SHARED, "{extract} python"),
    "exports:run": Route(SHARED, "{extract} json"),
    "exports:ship": Route(SHARED, "{extract}"),
    "exports:ship_returns": Route(SHARED, "{extract}"),
}


def url_names(resolver, prefix=""):
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            yield from url_names(pattern, f"{pattern.namespace}:" if pattern.namespace else prefix)
        else:
            yield f"{prefix}{pattern.name or pattern.pattern}"


def routes():
    for name, listed in ROUTES.items():
        for route in listed if isinstance(listed, list) else [listed]:
            yield name, route


@pytest.fixture
def things(owner):
    """One of everything that a user can own, by the word that stands for it in `ROUTES`."""
    owner.is_staff = True
    owner.save()
    task, dsl, settings = make_task("Pendulum-v1"), builtin_dsl("control"), make_settings()
    runs = {"solve": launch_solve(owner, Source("five-tiles"), name=MARK)}
    take_turns()
    table = keep_table(owner, io.BytesIO(b"x,y\n1,2.5\n2,4.5\n3,6.5\n"), MARK)
    fit = launch_fit(owner, make_table(sheet_of(table), "y"), MARK, dsl, settings)
    training = make_training_settings(task)
    runs |= {
        "extract": finished_run(owner, MARK),
        "fit": add_iteration(fit, "x1", finished="Done."),
        "train": launch_training(owner, task, training, MARK),
        "project": launch_projection(owner, task, dsl, training, settings, name=MARK),
        "reproduce": launch_reproduction(owner, make_reproduction(experiment="examples")),
    }
    invitation, secret = Invitation.issue(owner, MARK)
    others = {
        "table": table,
        "oracle": keep(owner, oracle_of(runs["extract"]), MARK, steps=400),
        "dsl": owner.dsls.create(name=MARK, text="primitives: add"),
        "token": ApiToken.issue(owner, MARK)[0],
        "invitation": invitation,
        "check": runs["extract"].checks.create(what="verify", program="x1"),
    }
    ids = {word: thing.pk for word, thing in (runs | others).items()}
    return ids | {"invitation_secret": secret, "sign_in": sign_in_path(owner).split("/")[-2]}


@pytest.fixture
def world(things, signed_in, owner, colleague):
    links = [share(signed_in, run) for run in Run.objects.all()]
    visitors = {name: Client() for name in sorted(ANYONE)}
    for name in SIGNED_IN:
        user = owner if name == "owner" else colleague
        visitors[name].get(sign_in_path(user))
        visitors[name].defaults["HTTP_AUTHORIZATION"] = f"Bearer {ApiToken.issue(user, '')[1]}"
    for name in SHARED - OWNER:
        for link in links:
            visitors[name].get(link)
    first = ShareLink.objects.first()
    ids = things | {"link": first.pk, "link_token": first.token}
    return SimpleNamespace(ids=ids, visitors=visitors)


def writes_data(sql):
    # A token notes when it was used, whatever it then asks for.
    is_bookkeeping = sql.startswith('UPDATE "accounts_apitoken" SET "last_used"')
    return sql.startswith(("INSERT", "UPDATE", "DELETE")) and not is_bookkeeping


def attempt(world, visitor, name, route, method):
    """What one request gets and whether it changes anything. It is undone afterwards."""
    client = Client(**world.visitors[visitor].defaults)
    client.cookies.load({key: kept.value for key, kept in world.visitors[visitor].cookies.items()})
    path = reverse(name, args=route.arguments.format(**world.ids).split())
    address = f"{path}?{route.query.format(**world.ids)}"
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        if method == "json":
            response = client.post(address, route.body, "application/json")
        elif method == "post":
            response = client.post(address, route.body)
        else:
            response = getattr(client, method)(address)
        changed = any(writes_data(query["sql"]) for query in queries)
        transaction.set_rollback(True)
    asked_to_sign_in = response.get("Location", "").startswith("/accounts/sign-in/?next=")
    return SimpleNamespace(
        status=response.status_code,
        refused=asked_to_sign_in or response.status_code in (401, 403, 404, 405),
        revealed=MARK.encode() in response.getvalue().replace(address.encode(), b""),
        changed=changed,
    )


def faults_for(world, visitor, shut_out=()):
    """`shut_out` lists the audiences that the visitor no longer belongs to."""
    for name, route in routes():
        if visitor in route.visitors and route.visitors not in shut_out:
            got = attempt(world, visitor, name, route, route.method)
            is_theirs = visitor == "owner" or route.visitors in (SHARED, COPIERS)
            if got.refused or (got.revealed and not is_theirs):
                yield name, route.arguments, got
            continue
        for method in dict.fromkeys([route.method, "get", "post", "delete"]):
            got = attempt(world, visitor, name, route, method)
            if not got.refused or got.revealed or got.changed:
                yield name, route.arguments, method, got


def test_every_url_is_listed():
    assert set(url_names(get_resolver())) == set(ROUTES)


def test_each_visitor_gets_what_is_meant_for_them_and_nothing_else(world):
    faults = {visitor: list(faults_for(world, visitor)) for visitor in world.visitors}
    assert faults == {visitor: [] for visitor in world.visitors}


def test_no_view_that_stays_in_the_web_process_looks_up_an_environment(world, monkeypatch):
    monkeypatch.setattr(
        registry, "registered", lambda: pytest.fail("An environment was asked for.")
    )
    for name, route in routes():
        if stays_in_web(name):
            assert not attempt(world, "owner", name, route, route.method).refused
    with pytest.raises(pytest.fail.Exception):
        attempt(world, "owner", "runs:detail", Route(OWNER, "{extract}"), "get")


def test_a_link_to_another_of_the_owners_runs_opens_none_of_these(world, owner):
    ShareLink.objects.exclude(pk=world.ids["link"]).delete()
    ShareLink.objects.get().runs.set([finished_run(owner, "Public")])
    for visitor in SHARED - OWNER:
        assert list(faults_for(world, visitor, shut_out=(SHARED, COPIERS))) == []
