"""Drives headless browsers with real mouse, touch and key events."""

import base64
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import harness

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--remote-debugging-pipe"]
COMMANDS_FD, REPLIES_FD = 3, 4


class Browser:
    def settle(self):
        self.evaluate("new Promise((done) => "
                      "requestAnimationFrame(() => requestAnimationFrame(done)))")

    def texts(self, selector):
        """Of the visible elements."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".filter((each) => each.checkVisibility())"
                             ".map((each) => each.textContent)")

    def box(self, selector, text=""):
        """Scrolls to the first such element whose text starts so, and says where it is."""
        found = (f"[...document.querySelectorAll({json.dumps(selector)})]"
                 f".find((each) => each.textContent.startsWith({json.dumps(text)}))")
        self.evaluate(found + ".scrollIntoView({block: 'center'})")
        self.settle()
        return self.evaluate(found + ".getBoundingClientRect().toJSON()")

    def click(self, selector, text=""):
        box = self.box(selector, text)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(middle, middle)

    def type(self, selector, text):
        """Replaces a field's text, and leaves the field."""
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{field}.focus(), {field}.select()")
        self.insert(text)
        self.evaluate(f"{field}.blur()")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.capture()))


class Chromium(Browser):
    """Through its debugging pipe."""

    def __init__(self):
        harness.require("chromium")
        self.directory = tempfile.TemporaryDirectory(prefix="qprof-test-",
                                                     ignore_cleanup_errors=True)
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def connect():
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, replies)]
            os.dup2(ends[0], COMMANDS_FD)
            os.dup2(ends[1], REPLIES_FD)

        # As root, Chromium starts only without its sandbox.
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["chromium", *FLAGS, *sandbox, f"--user-data-dir={self.directory.name}", "about:blank"],
            preexec_fn=connect, close_fds=False, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.unread = b""
        self.events = []
        self.last_id = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.commands)
        os.close(self.replies)
        self.directory.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.replies], [], [], harness.TIME_LIMIT_S)
            if not ready or not (more := os.read(self.replies, 1 << 20)):
                raise AssertionError("Chromium did not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        if "error" in reply:
            raise AssertionError(f"{method}: {reply['error']}")
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    @property
    def errors(self):
        return self.seen("Runtime.exceptionThrown") + [
            log for log in self.seen("Log.entryAdded") if log["entry"]["level"] == "error"]

    def set_scheme(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, path, *, width=1280, height=900, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.set_scheme(scheme)
        self.visit(path.as_uri())

    def visit(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        if "exceptionDetails" in reply:
            raise AssertionError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def move(self, point):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=point[0], y=point[1])

    def drag(self, start, end):
        self.move(start)
        for action, (x, y) in (("Pressed", start), ("Moved", end), ("Released", end)):
            self.call("Input.dispatchMouseEvent", type="mouse" + action, x=x, y=y, button="left",
                      clickCount=1)

    def tap(self, point):
        self.call("Input.dispatchTouchEvent", type="touchStart",
                  touchPoints=[{"x": point[0], "y": point[1]}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def insert(self, text):
        self.call("Input.insertText", text=text)

    def escape(self):
        for action in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=action, key="Escape")

    def capture(self):
        return self.call("Page.captureScreenshot")["data"]


class Firefox(Browser):
    """Through Marionette, on a port of its own choosing. It is kept off the network."""

    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
                   "network.process.enabled": False, "fission.autostart": False,
                   "dom.ipc.processPrelaunch.enabled": False}

    def __init__(self):
        harness.require("firefox-esr")
        self.directory = tempfile.TemporaryDirectory(prefix="qprof-test-",
                                                     ignore_cleanup_errors=True)
        home = Path(self.directory.name)
        (home / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--offline", "--marionette", "--no-remote",
             "--profile", home], env=harness.environment({"HOME": home}), start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            announcement = home / "MarionetteActivePort"
            port = harness.wait_until(lambda: announcement.exists() and announcement.read_text(),
                                      "Firefox to listen")
            with socket.create_connection(("127.0.0.1", int(port)), harness.TIME_LIMIT_S) as link:
                self.stream = link.makefile("rwb")
            self.receive()
            self.call("NewSession", capabilities={})
        except BaseException:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.stream.close()
        self.directory.cleanup()

    def receive(self):
        digits = b""
        while (byte := self.stream.read(1)) not in b":":
            digits += byte
        return json.loads(self.stream.read(int(digits)))

    def call(self, command, **parameters):
        text = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(text), text))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise AssertionError(f"{command}: {error['message']}")
        return result

    @property
    def errors(self):
        """Since the page loaded. One that came earlier leaves it unfinished."""
        return self.evaluate("JSON.parse(document.body.dataset.errors ?? '[]')")

    def open(self, path, *, width=1280, height=900):
        self.call("SetWindowRect", width=width, height=height)
        self.call("Navigate", url=path.as_uri())
        self.evaluate("window.addEventListener('error', ({message}) => "
                      "document.body.dataset.errors = JSON.stringify([message]))")

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return ({expression});", args=[])["value"]

    def point(self, kind, *steps):
        """Each step is a point to move to, "Down" or "Up"."""
        actions = [{"type": f"pointer{step}", "button": 0} if isinstance(step, str) else
                   {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}
                   for step in steps]
        self.call("PerformActions", actions=[{"type": "pointer", "id": kind, "actions": actions,
                                              "parameters": {"pointerType": kind}}])

    def move(self, point):
        self.point("mouse", point)

    def drag(self, start, end):
        self.point("mouse", start, "Down", end, "Up")

    def tap(self, point):
        self.point("touch", point, "Down", "Up")

    def insert(self, text):
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": action, "value": key} for key in text for action in ("keyDown", "keyUp")]}])

    def escape(self):
        self.insert("\ue00c")

    def capture(self):
        return self.call("TakeScreenshot", full=False)["value"]
