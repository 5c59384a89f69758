"""Compares training under torchrun, with two ranks and the nccl back end, with training in one process."""

import argparse
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.distributed import namespaces

TOLERANCE = 1e-5
TIME_LIMIT = 900  # seconds; it only turns a hang into a failure
SCRIPT = str(Path(__file__).with_name("train.py"))
POBI_RUN = [sys.executable, "-m", "pobi", "run"]

Results = list[dict[str, list[float]]]  # for each rank


def run_together(*commands: Sequence[str], interface: str = "lo") -> None:
    environment = {**os.environ, "NCCL_SOCKET_IFNAME": f"={interface}", "OMP_NUM_THREADS": "1"}
    with contextlib.ExitStack() as stack:
        processes = []
        for command in commands:
            processes.append(stack.enter_context(subprocess.Popen(command, env=environment)))
            stack.callback(processes[-1].terminate)
        for process in processes:
            if process.wait(TIME_LIMIT) != 0:
                sys.exit(f"FAIL: {process.args!r} gave status {process.returncode}")


def on_cpu(python: str, folder: str) -> None:
    run_together([python, SCRIPT, "cpu", folder])


def in_one_process(python: str, folder: str) -> None:
    run_together([*POBI_RUN, "--", python, SCRIPT, "cuda", folder])


def torchrun(python: str, address: str, port: int) -> list[str]:
    return [python, "-m", "torch.distributed.run", f"--master-addr={address}", f"--master-port={port}"]


def on_two_devices(python: str, folder: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        launcher = torchrun(python, *probe.getsockname())
    run_together(
        [*POBI_RUN, "--cpu-devices=2", "--", *launcher, "--nproc-per-node=2", SCRIPT, "cuda", folder]
    )


def on_two_hosts(python: str, folder: str) -> None:
    with namespaces.two_hosts() as hosts:
        launcher = [*POBI_RUN, "--", *torchrun(python, hosts[0].address, 29500), "--nnodes=2"]
        commands = [
            host.command(*launcher, f"--node-rank={number}", SCRIPT, "cuda", folder)
            for number, host in enumerate(hosts)
        ]
        run_together(*commands, interface=namespaces.INTERFACE)


def collect(train: Callable[[str, str], None], python: str, ranks: int) -> Results:
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        train(python, folder)
        return [json.loads(Path(folder, f"{rank}.json").read_text()) for rank in range(ranks)]


def agrees(title: str, results: Results, reference: Results) -> bool:
    first = results[0]
    gaps = {name: np.abs(np.subtract(first[name], reference[0][name])).max() for name in first}
    is_right = all(gap <= TOLERANCE for gap in gaps.values()) and all(each == first for each in results)
    course = f"the loss goes from {first['losses'][0]:.4f} to {first['losses'][-1]:.4f}"
    errors = ", ".join(f"{name} differ by {gap:.1e}" for name, gap in gaps.items())
    print(f"{'PASS' if is_right else 'FAIL'}: {title}: {course}; {errors}", flush=True)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has a CUDA build of PyTorch")
    python = parser.parse_args().python
    alone = collect(in_one_process, python, 1)
    verdicts = [agrees("one process, against PyTorch's CPU", alone, collect(on_cpu, python, 1))]
    verdicts.append(agrees("two devices, against one process", collect(on_two_devices, python, 2), alone))
    if namespaces.are_possible():
        verdicts.append(agrees("two hosts, against one process", collect(on_two_hosts, python, 2), alone))
    else:
        print("SKIP: two hosts: network namespaces need root and the `ip` command")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
