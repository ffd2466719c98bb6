from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.utils import timezone

from webapp.accounts.models import Invitation
from webapp.accounts.owner import owner_account, sign_in_path

pytestmark = pytest.mark.django_db


@pytest.fixture
def invitation(client):
    client.get(sign_in_path(owner_account()))
    page = client.post("/accounts/invitations/", {"name": "Ada"}, follow=True)
    return page.context["new_invitation"]


def join(address, name, password="swing the pendulum up"):
    visitor = Client()
    response = visitor.post(
        address, {"username": name, "password1": password, "password2": password}
    )
    return response, get_user(visitor)


def test_an_invitation_makes_one_ordinary_account(invitation):
    _, user = join(invitation, "ada")
    assert (user.username, user.is_staff) == ("ada", False)
    response, second = join(invitation, "grace")
    assert (response.status_code, second.is_authenticated) == (404, False)


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("ada", "12345678", "too common"), ("Owner", "a fine long phrase", "kept for the server")],
)
def test_a_mistake_keeps_the_name_and_the_invitation(invitation, name, password, cause):
    response, _ = join(invitation, name, password)
    assert cause in response.text
    assert f'value="{name}"' in response.text
    assert join(invitation, "ada")[1].is_authenticated


def test_an_invitation_lasts_seven_days(invitation):
    Invitation.objects.update(created=timezone.now() - timedelta(days=7, minutes=1))
    assert not join(invitation, "ada")[1].is_authenticated


def test_a_withdrawn_invitation_is_dead(client, invitation):
    client.post(f"/accounts/invitations/{Invitation.objects.get().pk}/withdraw/")
    assert not join(invitation, "ada")[1].is_authenticated


def test_the_secret_is_not_stored(invitation):
    assert invitation.split("/")[-2] not in str(Invitation.objects.values().get())


def test_a_colleague_cannot_invite(client, colleague):
    client.get(sign_in_path(colleague))
    assert client.post("/accounts/invitations/").status_code == 403
    assert not Invitation.objects.exists()


def test_a_double_click_on_join_signs_the_one_account_in(invitation):
    form = {"username": "ada", "csrfmiddlewaretoken": "of this page"}
    form |= dict.fromkeys(("password1", "password2"), "swing the pendulum up")
    # The browser drops the first answer and its cookie.
    Client().post(invitation, form)
    visitor = Client()
    assert visitor.post(invitation, form).url == "/"
    assert get_user(visitor).username == "ada"


def test_a_double_click_or_a_reload_makes_no_second_invitation(client):
    client.get(sign_in_path(owner_account()))
    for _ in range(2):
        response = client.post("/accounts/invitations/", {"csrfmiddlewaretoken": "of this page"})
    assert "/accounts/join/" in client.get(response.url).text
    assert "/accounts/join/" not in client.get(response.url).text
    assert Invitation.objects.count() == 1
