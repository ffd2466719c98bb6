import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.dashboard.samples import finished_run, queued_run
from tests.sharing.links import share
from webapp.accounts.models import ApiToken
from webapp.accounts.owner import owner_account, sign_in_path

pytestmark = pytest.mark.django_db


def test_every_way_in_closes_and_undo_opens_it_again(colleague):
    browser, holder = Client(), Client()
    browser.get(sign_in_path(colleague))
    run = finished_run(colleague, "Theirs")
    link = share(browser, run)
    holder.get(link)
    script = Client(HTTP_AUTHORIZATION=f"Bearer {ApiToken.issue(colleague, '')[1]}")

    def statuses():
        answers = (
            browser.get("/"),
            script.get("/api/runs"),
            holder.get(run.get_absolute_url()),
            Client().get(link),
            Client().get(sign_in_path(colleague)),
        )
        return [answer.status_code for answer in answers]

    call_command("deactivate", colleague.username.upper())
    assert statuses() == [302, 401, 404, 404, 403]
    call_command("deactivate", colleague.username, undo=True)
    assert statuses() == [200, 200, 200, 302, 302]


def test_only_that_accounts_runs_stop(colleague):
    runs = [queued_run(colleague), queued_run(owner_account())]
    call_command("deactivate", colleague.username)
    for run in runs:
        run.refresh_from_db()
    assert [run.status for run in runs] == ["stopped", "queued"]


def test_no_sign_in_link_is_printed_for_it(colleague):
    call_command("deactivate", colleague.username)
    with pytest.raises(CommandError, match="deactivated"):
        call_command("signin", user=colleague.username)


def test_the_owner_cannot_be_locked_out():
    owner_account()
    with pytest.raises(CommandError, match="always active"):
        call_command("deactivate", "owner")
    assert owner_account().is_active
