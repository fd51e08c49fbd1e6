"""Other projects' servers, run as children of the tests."""

import os
import random
import signal
import socket
import subprocess
import time

START_PATIENCE_S = 300
STOP_PATIENCE_S = 30

_given_ports = set()


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it from a stopped server,
    and below the ports of `scripts/kafka`."""
    while True:
        port = random.SystemRandom().randrange(10000, 20000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Servers:
    """Named servers that share a folder, which holds each one's `NAME.log`."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, env
        self._declared, self._running = {}, {}

    def declare(self, name, command, is_ready, user=None, **variables):
        """Servers start in the order in which they were declared."""
        as_user = [f"--reuid={user}", "--regid=nogroup", "--clear-groups"] if user else []
        # The kernel ends the server even if the tests are killed.
        command = ["setpriv", *as_user, "--pdeathsig=KILL", *map(str, command)]
        self._declared[name] = command, is_ready, self.env | variables

    def start(self, *names):
        """Starts these servers, or all, and waits until they serve. Their data is as it was."""
        for name in names or self._declared:
            if name in self._running:
                continue
            command, is_ready, env = self._declared[name]
            with (self.folder / f"{name}.log").open("a") as log:
                self._running[name] = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=env,
                    cwd=self.folder,
                    start_new_session=True,
                )
            self.wait_for(is_ready, f"{name} to start")

    def stop(self, *names, how=signal.SIGTERM):
        """Stops these servers, or all."""
        for name in names or reversed(list(self._running)):
            process = self._running.pop(name)
            process.send_signal(how)
            try:
                process.wait(STOP_PATIENCE_S)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_for(self, check, what="a condition"):
        """Like `eventually`, but slow enough for checks that run a program, and fails at once if a
        server has died."""
        deadline = time.monotonic() + START_PATIENCE_S
        while not (result := check()):
            for name, process in self._running.items():
                assert process.poll() is None, f"{name} exited:\n{self.log(name)[-3000:]}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}\n" + "".join(
                f"{name}:\n{self.log(name)[-1000:]}" for name in self._running
            )
            time.sleep(0.2)
        return result

    def attempt(self, *command, stdin="", **variables):
        """Runs a client of these servers to its end."""
        return subprocess.run(
            list(map(str, command)),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=START_PATIENCE_S,
            env=self.env | variables,
            cwd=self.folder,
        )

    def run(self, *command, stdin="", **variables):
        """The output of a client that must succeed."""
        done = self.attempt(*command, stdin=stdin, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
