"""A real `serve` behind nginx, set up as the manual says, with TLS on loopback."""

import re
from urllib.parse import urlsplit

import pytest
import requests
from requests.adapters import HTTPAdapter

from tests.dashboard.samples import finished_run
from tests.jobs.tls import certificate
from tests.processes import Installation, wait_for
from tests.services import free_port, program
from tests.sharing.links import dialog_address

PASSWORD = "swing the pendulum up"
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  server {{
    listen 127.0.0.1:{outer} ssl;
    ssl_certificate {public}; ssl_certificate_key {key};
    location / {{
      proxy_pass http://127.0.0.1:{inner};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    }}
  }}
}}
"""


class Visitor(requests.Session):
    def __init__(self, url, public, address):
        super().__init__()
        self.url, self.verify, self.trust_env = url, str(public), False
        adapter = HTTPAdapter()
        adapter.init_poolmanager(1, 1, source_address=(address, 0))
        self.mount("https://", adapter)

    def open(self, path):
        return self.get(self.url + path)

    def submit(self, page, action=None, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.open(page).text)[1]
        fields["csrfmiddlewaretoken"] = token
        return self.post(self.url + (action or page), fields, headers={"Origin": self.url})

    def sign_in(self, password):
        return self.submit("/accounts/sign-in/", username="ada", password=password)


@pytest.fixture
def site(stack, tmp_path):
    """The owner's sign-in link, and a way to make visitors who come from a given address."""
    (public, key), outer, inner = certificate(tmp_path), free_port(), free_port()
    url = stack.environment["POLICYSCOPE_URL"] = f"https://localhost:{outer}"
    configuration = tmp_path / "nginx.conf"
    configuration.write_text(NGINX.format(outer=outer, inner=inner, public=public, key=key))
    with Installation(tmp_path / "nginx", [program("nginx", "/usr/sbin/nginx")]) as nginx:
        nginx.start("-e", "stderr", "-p", nginx.home, "-c", configuration)
        link = stack.serve("--no-worker", "--port", inner).sign_in_url
        wait_for((nginx.home / "nginx.pid").exists, "nginx")
        yield link, lambda address="127.0.0.1": Visitor(url, public, address)


def address_in(response):
    address = re.search(r'value="(http[^"]+)"', response.text)[1]
    assert address.startswith("https://localhost:")
    return urlsplit(address).path


def test_signing_in_sharing_and_the_lockout(owner, site):
    owner.is_staff = True
    owner.save()
    run, (link, visitor) = finished_run(owner), site
    boss, guest, ada = visitor(), visitor(), visitor()
    assert "Swing-up" in boss.get(link).text
    assert all(cookie.secure for cookie in boss.cookies)

    shared = address_in(boss.submit(dialog_address([run], run.get_absolute_url())))
    page = guest.open(shared)
    assert "Shared with you" in page.text and "Strict-Transport-Security" in page.headers

    invitation = address_in(boss.submit("/accounts/", "/accounts/invitations/"))
    joined = ada.submit(invitation, username="ada", password1=PASSWORD, password2=PASSWORD)
    assert joined.url == f"{ada.url}/"

    # The lockout goes by the address that the proxy saw, not the proxy's own or a claimed one.
    forgetful = visitor("127.0.0.2")
    for attempt in range(5):
        forgetful.headers["X-Forwarded-For"] = f"127.0.1.{attempt}"
        forgetful.sign_in("wrong")
    assert forgetful.sign_in(PASSWORD).status_code == 429
    assert visitor().sign_in(PASSWORD).url == f"{ada.url}/"
