"""Which device a program gets when none is named."""

from collections.abc import Iterable

from pobi.devices.listing import AMD, Device


def why_never_default(device: Device) -> str:
    """Nothing for a GPU that needs only to pass its self-test."""
    if device.problem:
        return device.problem
    if not device.is_gpu:
        return "it is not a GPU"
    return (
        "" if device.shares_memory else "its driver has no managed memory, or none that is pinned and mapped"
    )


def candidates(devices: Iterable[Device]) -> list[Device]:
    """Best first. The default is the first that passes its self-test, and else the CPU."""
    fit = [device for device in devices if not why_never_default(device)]
    return sorted(fit, key=lambda device: (device.is_integrated, device.kind != AMD, -device.memory))
