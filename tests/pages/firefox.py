"""A stock Firefox, which Playwright can't drive, with the few methods of a Playwright page that tests use.

It speaks Marionette, Firefox's own protocol: each message is its length, a colon and JSON.
"""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # with the next, it can reach no host
    "network.proxy.type": 0,
    "network.connectivity-service.enabled": False,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
}
NO_TOOLBARS = "#navigator-toolbox { display: none !important; } :root { min-width: 0 !important; }"
CONTROL = "\ue009"


def until(found, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline, "Firefox never got there."
        time.sleep(0.1)
    return result


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self._send("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters])
        self._stream.write(f"{len(message)}:{message}".encode())
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def _find(self, selector):
        return next(iter(self._send("FindElement", using="css selector", value=selector).values()))

    def set_viewport_size(self, size):
        self._send("SetWindowRect", **size)

    def goto(self, url):
        self._send("Navigate", url=url)

    def go_back(self):
        self._send("Back")

    def evaluate(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])

    def wait_for_function(self, function):
        until(lambda: self.evaluate(f"({function})()"), 30)

    def click(self, selector):
        self._send("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self._send("ElementSendKeys", id=self._find(selector), text=text)

    def press(self, selector, keys):
        self.type(selector, keys.replace("Control+", CONTROL))


@contextmanager
def firefox_page():
    program = shutil.which("firefox-esr")
    assert program, "Install firefox-esr."
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        profile, port = Path(folder), Path(folder, "MarionetteActivePort")
        (profile / "user.js").write_text(
            "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
        )
        (profile / "chrome").mkdir()
        (profile / "chrome/userChrome.css").write_text(
            NO_TOOLBARS
        )  # or a window can't be as narrow as a phone
        with subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
        ) as process:
            try:
                address = ("127.0.0.1", int(until(lambda: port.exists() and port.read_text())))
                with (
                    socket.create_connection(address, 120) as connection,
                    connection.makefile("rwb") as stream,
                ):
                    yield Firefox(stream)
            finally:
                process.kill()
