"""Has a real model port, name and tune a small program's kernels: python -m benchmarks.served_model

Unless another is given, the model is SmolLM2-135M-Instruct, which llama-cpp-python serves on this machine.
"""

import argparse
import contextlib
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from benchmarks import building
from benchmarks.llama import programs

SOURCE = Path(__file__).with_name("app.cu")
OUTPUT = building.OUTPUT / "served-model"

_POBI = (sys.executable, "-m", "pobi")
_STARTING_SECONDS = 300


@contextlib.contextmanager
def served() -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server: list[object] = [programs.TOOLS_PYTHON, "-m", "llama_cpp.server", "--model", programs.model("F16")]
    server += ["--host", "127.0.0.1", "--port", port, "--n_ctx", 8192, "--chat_format", "chatml"]
    server += ["--n_threads", 1, "--n_threads_batch", 1, "--logits_all", False]
    with open(OUTPUT / "server.log", "wb") as log:
        process = subprocess.Popen(list(map(str, server)), stdout=log, stderr=log)
    try:
        _wait_for(f"http://127.0.0.1:{port}/v1/models", process)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()


def _wait_for(url: str, process: "subprocess.Popen[bytes]") -> None:
    end = time.monotonic() + _STARTING_SECONDS
    while process.poll() is None and time.monotonic() < end:
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        time.sleep(0.5)
    sys.exit(f"The server did not start: see {OUTPUT / 'server.log'}.")


def run(*words: object) -> None:
    print("\n$ pobi", *words, flush=True)
    subprocess.run([*_POBI, *map(str, words)], cwd=OUTPUT, stderr=subprocess.STDOUT, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="as pobi takes it")
    parser.add_argument("--reply-tokens", default=300)
    options = parser.parse_args()
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    shutil.copy(SOURCE, OUTPUT)
    run("nvcc", SOURCE.name, "-o", "app")
    run("run", "--trace", "trace", "--", "./app")
    with contextlib.nullcontext(options.model) if options.model else served() as model:
        flags = "--model", model, "--reply-tokens", options.reply_tokens, "--attempts", 3
        run("port", SOURCE.name, "-o", "app.hip", "--trace", "trace", *flags)
        run("decompile", "app", "-o", "named.cu", "--trace", "trace", *flags)
        run("tune", "trace", "-o", "tuned", "--kernel", "scale", "--only-model", "--ideas", 1, *flags)


if __name__ == "__main__":
    main()
