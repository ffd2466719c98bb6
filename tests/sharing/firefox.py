"""Debian's Firefox, which Playwright cannot drive, over its own protocol: Marionette."""

import json
import socket
from contextlib import contextmanager

from tests.processes import PATIENCE, Installation, wait_for
from tests.services import free_port, program

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
PREFERENCES = {
    # It resolves no name, and so reaches nothing but the addresses that a test gives it.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}


class Firefox:
    """A message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self.read()
        self.call("NewSession")
        self.call("SetWindowRect", width=1440, height=900)

    def read(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.read()
        assert not error, error
        return result

    def open(self, url):
        self.call("Navigate", url=url)

    def wait_for(self, selector, text=""):
        script = """const found = document.querySelector(arguments[0]);
            return found?.checkVisibility() && found.textContent.includes(arguments[1])"""
        wait_for(
            lambda: self.call("ExecuteScript", script=script, args=[selector, text])["value"],
            f"{selector} to show {text!r}",
            PATIENCE / 3,
        )

    def type(self, selector, keys):
        found = self.call("FindElement", using="css selector", value=selector)["value"]
        self.call("ElementSendKeys", id=found[ELEMENT], text=keys)


@contextmanager
def firefox(profile):
    port = free_port()
    with Installation(profile, [program("firefox-esr", "firefox")], HOME=str(profile)) as installed:
        preferences = PREFERENCES | {"marionette.port": port}
        lines = [f"user_pref({json.dumps(item)[1:-1]});\n" for item in preferences.items()]
        (profile / "user.js").write_text("".join(lines))
        process = installed.start("--headless", "--marionette", "--profile", profile)
        installed.wait_for_output(process, "Listening on port")
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as line:
            yield Firefox(line.makefile("rwb"))
