import pytest
from django.test import Client


@pytest.fixture
def token(signed_in):
    return signed_in.post("/accounts/tokens/", {"name": "script"}, follow=True).context["new_token"]


@pytest.fixture
def api(token):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
