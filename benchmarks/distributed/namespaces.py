"""Two hosts for a test: network namespaces that are joined to each other and to nothing else."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

INTERFACE = "eth0"


class Host(NamedTuple):
    name: str
    address: str

    def command(self, *words: str) -> list[str]:
        return ["ip", "netns", "exec", self.name, *words]

    def configure(self, settings: str) -> None:
        _ip(f"-netns {self.name} {settings}")


def are_possible() -> bool:
    return os.geteuid() == 0 and shutil.which("ip") is not None


@contextlib.contextmanager
def two_hosts() -> Iterator[list[Host]]:
    hosts = [Host(f"pobi-{os.getpid()}-{number}", f"192.0.2.{number}") for number in (1, 2)]
    with contextlib.ExitStack() as stack:
        for host in hosts:
            _ip(f"netns add {host.name}")
            stack.callback(_ip, f"netns delete {host.name}")
        hosts[0].configure(f"link add {INTERFACE} type veth peer name {INTERFACE} netns {hosts[1].name}")
        for host in hosts:
            host.configure(f"address add {host.address}/24 dev {INTERFACE}")
            host.configure(f"link set {INTERFACE} up")
            host.configure("link set lo up")
        yield hosts


def _ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)
