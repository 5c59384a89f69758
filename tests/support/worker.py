"""A process that does a driver's work, so that a hang or a crash fails only one test."""

import atexit
import os
import subprocess
import sys
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

TIMEOUT = 120


class DriverFailure(Exception):
    pass


class Worker:
    """Runs `module`, which calls `serve`. `settings` is a function that gives more of its environment."""

    def __init__(self, module, settings=dict):
        self._module = module
        self._settings = settings
        self._process = None
        atexit.register(self.stop)

    def ask(self, *request):
        if self._process is None:
            self._start()
        self._connection.send(request)
        try:
            if self._connection.poll(TIMEOUT):
                return self._connection.recv()
            problem = f"gave no answer in {TIMEOUT} s"
        except (EOFError, ConnectionError):
            problem = f"ended with status {self._process.wait()}"
        self.stop()
        raise DriverFailure(f"the driver {problem}")

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._connection.close()
            self._process = None

    def _start(self):
        environment = os.environ | self._settings()
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", self._module, str(theirs.fileno())],
                cwd=Path(__file__).parents[2],
                env=environment,
                pass_fds=[theirs.fileno()],
            )


def serve(answer):
    connection = Connection(int(sys.argv[1]))
    while True:
        try:
            request = connection.recv()
        except EOFError:
            return
        connection.send(answer(*request))
