"""A real `memgov up` on loopback, with a home of its own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from memgov.core.home import Home

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def one_sentence(done):
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


class Server:
    def __init__(self, folder, program=None, **environment):
        self.folder, self.port, self.process = folder, free_port(), None
        self.home = folder / ("a home with a long name, " * 5).strip()  # longer than a socket's path may be
        self.program = program or [Path(sys.executable).with_name("memgov")]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CELERY_", "DJANGO_", "PGOPTIONS"))
        }
        self.environment = {**inherited, "MEMGOV_HOME": str(self.home), **environment}
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(Home(self.home.resolve()).sockets, ignore_errors=True)

    def run(self, *arguments, **environment):
        return subprocess.run(
            [*self.program, *arguments],
            env=self.environment | environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def output(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def spawn(self, *arguments):
        with (self.folder / "up.log").open("w") as log:
            command = [*self.program, *arguments]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)
        return self

    def start(self, *flags):
        self.spawn("up", "--port", str(self.port), *flags)
        eventually(lambda: "memgov is running" in self.log or self.process.poll() is not None, 240)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, with_signal=signal.SIGINT):
        if self.process:
            self.process.send_signal(with_signal)
            return self.process.wait(90)
        return None

    @property
    def log(self):
        return (self.folder / "up.log").read_text()

    def children(self):
        """The command line of each process that `up` has started, by its id."""
        table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
        rows = (line.split(None, 2) for line in table.splitlines())
        return {int(pid): command for pid, parent, command in rows if int(parent) == self.process.pid}

    def child(self, word):
        (pid,) = (pid for pid, command in self.children().items() if word in command)
        return pid

    def kill_child(self, word):
        os.kill(self.child(word), signal.SIGKILL)

    def call(self, path, body=None, token=None, method=None, **headers):
        """The status and the reply. A body that is an iterator is sent in chunks."""
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        request = urllib.request.Request(
            self.url + path, data, {"Authorization": f"Bearer {token}", **headers}, method=method
        )
        try:
            response = _DIRECT.open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            content = response.read()
            return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content

    def api(self, path, token, body=None, method=None):
        status, reply = self.call(f"/api/v1{path}", body, token, method)
        assert status < 300, reply
        return reply
