"""The results of self-tests, remembered between runs in a file beside the cache.

The file is JSON: `version`, and `devices`, which maps a device's identity to the `compiler` that was tested
and its `failure`, which is empty after a pass. Anything else in its place counts as no results.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from pobi.devices import self_test
from pobi.devices.listing import Device
from pobi.jit import cache
from pobi.jit.identity import Identity

FORMAT_VERSION = 1
FILE_NAME = f"devices-v{FORMAT_VERSION}.json"


class Verdicts:
    def __init__(self) -> None:
        self.path = cache.location() / FILE_NAME
        self._compiler = Identity().version.hex()
        self._entries = _read(self.path)

    def failure(self, device: Device) -> str | None:
        """Empty if the device passed, and None if it is untested with this driver and this pobi."""
        entry = self._entries.get(device.identity)
        if not isinstance(entry, dict) or entry.get("compiler") != self._compiler:
            return None
        failure = entry.get("failure")
        return failure if isinstance(failure, str) else None

    def test(self, device: Device, environment: Mapping[str, str]) -> str:
        """Runs the self-test, and remembers its failure if the folder can be written."""
        failure = self_test.run(device, environment)
        entry = {"compiler": self._compiler, "failure": failure}
        self._entries = {**self._entries, **_read(self.path), device.identity: entry}
        text = json.dumps({"version": FORMAT_VERSION, "devices": self._entries}, indent=2) + "\n"
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            cache.write_atomically(self.path, text.encode())
        return failure


def _read(path: Path) -> dict[str, object]:
    try:
        contents = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    if not isinstance(contents, dict) or contents.get("version") != FORMAT_VERSION:
        return {}
    entries = contents.get("devices")
    return entries if isinstance(entries, dict) else {}
