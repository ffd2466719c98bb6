"""Using a real server as a browser or an API client does, for the benchmarks that need one."""

from __future__ import annotations

import re
import time
from typing import Any

import requests

from tests.processes import Installation, Served

ISSUE_TOKEN = "print(ApiToken.issue(User.objects.get(username='owner'), 'benchmark')[1])"


def checked(response: requests.Response) -> requests.Response:
    """An answer that says it has nothing to show must not pass for a fast one."""
    if not response.ok or response.content.startswith((b'{"unavailable"', b'{"problem"')):
        raise RuntimeError(f"{response.url} gave {response.status_code}: {response.text[:300]}")
    return response


class Visitor:
    """The owner, signed in to the pages and holding an API token."""

    def __init__(self, installation: Installation, served: Served) -> None:
        self.url, self.session = served.url, requests.Session()
        checked(self.session.get(served.sign_in_url))
        self.get("/launch/")
        [csrf] = [cookie.value for cookie in self.session.cookies if "csrf" in cookie.name]
        self.session.headers["X-CSRFToken"] = str(csrf)
        token = installation.run("shell", "-c", ISSUE_TOKEN, check=True).stdout.split()[-1]
        self.session.headers["Authorization"] = f"Bearer {token}"

    def get(self, path: str, /, **query: Any) -> requests.Response:
        return checked(self.session.get(self.url + path, params=query))

    def post(self, path: str, **body: Any) -> requests.Response:
        return checked(self.session.post(self.url + path, **body))

    def submit(self, path: str, files: Any = None, **fields: Any) -> int:
        """Send a form, and give the number of the thing whose page it leads to."""
        page = self.post(path, data=fields, files=files)
        if not page.history:
            errors = re.findall(r"errorlist[^>]*>(.*?)</ul>", page.text)
            raise RuntimeError(f"{path} refused the form: {errors}")
        return int(re.findall(r"/(\d+)/", page.url)[-1])

    def launch(self, **wish: Any) -> list[int]:
        return [run["id"] for run in self.post("/api/runs", json=wish).json()]

    def poll(self, run: int) -> dict[str, Any]:
        return dict(self.get(f"/api/runs/{run}").json())

    def finish(self, run: int) -> int:
        if (ended := self.await_end(f"/api/runs/{run}"))["status"] == "failed":
            raise RuntimeError(f"Run {run} failed: {ended['message']}")
        return run

    def await_end(self, path: str) -> dict[str, Any]:
        """It asks less often as time passes, so that asking is a small part of the cost."""
        began = time.monotonic()
        while (state := self.get(path).json())["is_active"]:
            time.sleep(0.05 + (time.monotonic() - began) / 20)
        return dict(state)
