import pytest
from django.test import Client

from synth_engine.language.dsl import parse_dsl
from tests.dashboard.samples import FIRST_PROGRAM, LAST_PROGRAM, SHORT_PROGRAM, finished_run
from tests.sharing.links import dialog_address, share
from webapp.accounts import access
from webapp.accounts.owner import sign_in_path
from webapp.runs.models import Run
from webapp.sharing.models import ShareLink


@pytest.fixture
def run(owner):
    return finished_run(owner)


@pytest.fixture
def invited(signed_in, run, colleague):
    """A signed-in colleague who has opened the run's link."""
    visitor = Client()
    visitor.get(sign_in_path(colleague))
    visitor.get(share(signed_in, run))
    return visitor


def test_opening_the_dialog_shares_nothing(signed_in, run):
    assert "Create a link" in signed_in.get(dialog_address([run], "/")).text
    assert not ShareLink.objects.exists()


def test_a_link_opens_the_run_at_the_selection_with_no_account(signed_in, run):
    link = share(signed_in, run, page=f"/runs/{run.pk}/?iteration=1")
    response = Client().get(link, follow=True)
    assert response.redirect_chain == [(f"/runs/{run.pk}/?iteration=1", 302)]
    assert "Swing-up" in response.text


def test_a_link_holder_does_not_get_the_owners_notes(signed_in, run):
    signed_in.post(f"/runs/{run.pk}/rename/", {"name": "Swing-up", "notes": "Private thoughts"})
    assert "Private thoughts" not in Client().get(share(signed_in, run), follow=True).text


def test_sharing_twice_gives_one_link(signed_in, run):
    assert share(signed_in, run) == share(signed_in, run)


def test_revoking_shuts_out_those_who_have_already_opened_it(signed_in, run):
    link, visitor = share(signed_in, run), Client()
    assert visitor.get(link, follow=True).status_code == 200
    signed_in.post(dialog_address([run], "/"), {"revoke": ShareLink.objects.get().pk})
    assert visitor.get(link).status_code == 404
    assert visitor.get(f"/runs/{run.pk}/").status_code == 404


def test_a_link_leads_only_to_its_own_page(signed_in, run):
    link = share(signed_in, run, page="//elsewhere.example/accounts/?a=1")
    assert Client().get(link).url == f"/runs/{run.pk}/?a=1"


def test_a_comparisons_link_opens_its_runs_and_no_other(signed_in, owner, run):
    second, private = finished_run(owner, "Second"), finished_run(owner, "Private")
    page = signed_in.get("/compare/", {"side": [run.pk, second.pk]}).url
    visitor = Client()
    shown = visitor.get(share(signed_in, run, second, page=page), follow=True)
    assert "Second" in shown.text
    assert "Private" not in shown.text
    assert "Private" not in visitor.get(f"{page}&side={private.pk}", follow=True).text


def test_a_link_holder_cannot_share_on(invited, run):
    assert invited.post(dialog_address([run], "/")).status_code == 404


@pytest.mark.parametrize(
    ("public_url", "warned"),
    [("", True), ("http://localhost:8000", True), ("http://lab.example:8000", False)],
)
def test_the_dialog_says_when_a_link_works_on_this_machine_alone(
    signed_in, run, settings, public_url, warned
):
    settings.PUBLIC_URL = public_url
    dialog = signed_in.post(dialog_address([run], "/"), HTTP_HOST="127.0.0.1:8000").text
    assert ("only works here" in dialog) == warned
    assert f"{public_url or 'http://127.0.0.1:8000'}/shared/" in dialog


@pytest.mark.parametrize(
    ("query", "program"),
    [("", LAST_PROGRAM), ("?iteration=1", FIRST_PROGRAM), ("?tokens=2", SHORT_PROGRAM)],
)
def test_a_colleague_copies_the_selected_program(invited, run, colleague, query, program):
    invited.post(f"/runs/{run.pk}/copy-program/{query}")
    assert colleague.oracles.get().load().pack()[0]["program"] == program


def test_a_colleague_copies_the_step_of_an_exact_search(invited, run, colleague):
    row = run.iterations.last()
    row.data["current"] = row.data["front"][0] | {"program": "(abs x1)"}
    row.save()
    invited.post(f"/runs/{run.pk}/copy-program/?step=1")
    assert colleague.oracles.get().load().pack()[0]["program"] == "(abs x1)"


def test_the_dialog_refuses_a_page_that_is_no_address(signed_in, run):
    query = {"run": run.pk, "page": "http://["}
    assert signed_in.get("/sharing/dialog/", query).status_code == 400


def test_a_colleague_copies_the_dsl_under_a_free_name(invited, run, colleague):
    invited.post(f"/runs/{run.pk}/copy-dsl/")
    copied = colleague.dsls.get()
    assert copied.name == copied.dsl.name == "control 2"
    assert copied.dsl.primitives == parse_dsl(run.dsl_text).primitives


def test_two_links_to_one_run_are_told_apart(signed_in, run):
    share(signed_in, run, page="?iteration=1", name="For Ada")
    second = share(signed_in, run, page="?tokens=2")
    for page in ("/sharing/", dialog_address([run], "/")):
        text = signed_in.get(page).text
        assert all(part in text for part in ("For Ada", "iteration 1", "tokens 2"))
        assert f"{second[:14]}…" in text


def test_a_comparisons_link_outlives_one_of_its_runs(signed_in, owner, run):
    second = finished_run(owner, "Second")
    link = share(signed_in, run, second, page=f"/compare/?side={run.pk}&side={second.pk}")
    run.delete()
    visitor = Client()
    assert visitor.get(link).status_code == 302
    assert visitor.get(second.get_absolute_url()).status_code == 200


@pytest.mark.parametrize(("fields", "shown"), [({}, False), ({"rows": "on"}, True)])
def test_only_the_box_shares_a_tables_rows(signed_in, run, fields, shown):
    Run.objects.update(kind="fit")
    request = Client().get(share(signed_in, run, page="?rows=1", **fields)).wsgi_request
    assert access.shows_rows(request, run) == shown
    dialog = signed_in.post(dialog_address([run], "?rows=1"), fields)
    assert dialog.context["offline_address"].endswith("rows=1") == shown
