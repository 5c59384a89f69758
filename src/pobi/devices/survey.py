"""Tells a program's libraries which GPUs there are, or which to take. `native/jit/survey.cpp` asks."""

import glob
import os
from collections.abc import Mapping, Sequence

from pobi.devices import listing
from pobi.devices.default import candidates
from pobi.devices.listing import GPU_KINDS, Device
from pobi.devices.verdicts import Verdicts
from pobi.jit import stamps, wire
from pobi.jit.protocol import Result

# Installing or removing a driver changes one of these.
_DRIVER_PLACES = ("/etc/ld.so.cache", "/etc/OpenCL/vendors", "/opt/rocm", "/opt/rocm/lib")


def answer_survey(question: memoryview) -> Result:
    reader = wire.Reader(question)
    kind = reader.text()
    # The worker starts without the program's library path, which its drivers may need.
    settings = dict(setting.split("=", 1) for setting in reader.texts())
    environment = {**os.environ, **settings}

    watched = stamps.take([*_DRIVER_PLACES, *glob.glob("/etc/OpenCL/vendors/*")])
    findings = [listing.find(each, environment) for each in ([kind] if kind else GPU_KINDS)]
    watched += stamps.take(path for found in findings for path in found.files)
    devices = [device for found in findings for device in found.devices if not device.problem]
    notice = ""
    if not kind:
        verdicts = Verdicts()
        devices, notice = _choose(devices, verdicts, environment)
        watched += stamps.take([str(verdicts.path)])
    records = b"".join(map(_encode, devices))
    return Result(wire.u32(len(devices)) + records + wire.text(notice) + stamps.encode(watched))


def _choose(
    devices: Sequence[Device], verdicts: Verdicts, environment: Mapping[str, str]
) -> tuple[list[Device], str]:
    """The GPU to take, if there is one, and what the user should know."""
    failed = None
    for device in candidates(devices):
        failure = verdicts.failure(device)
        if failure is None:
            failure = verdicts.test(device, environment)
        if not failure:
            return [device], _notice(failed, device.identifier)
        failed = failed or device
    return [], _notice(failed, "cpu")


def _notice(failed: Device | None, taken: str) -> str:
    if failed is None:
        return ""
    return (
        f"{failed.identifier} ({failed.name}) failed its self-test, so this program runs on {taken}; "
        f"`pobi doctor` tests it again and says why, and POBI_DEVICE={taken} keeps this quiet"
    )


def _encode(device: Device) -> bytes:
    names = wire.text(device.name) + wire.text(device.identity)
    return wire.text(device.kind) + wire.u32(device.number) + names + wire.u64(device.memory)
