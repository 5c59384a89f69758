"""What graphics hardware the system shows, and what each kind still needs before pobi can use it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pobi.devices.listing import AMD, OPENCL, Device

_VENDORS = {"0x1002": "AMD", "0x8086": "Intel", "0x10de": "NVIDIA"}
# Display controllers, and the accelerators that have no display.
_GPU_CLASSES = ("0x03", "0x12")

_INSTALL_ROCM = (
    "For an AMD GPU, install the HIP runtime of ROCm 6 or 7: `hip-runtime-amd` from AMD's repository or "
    "conda-forge, `rocm-hip` on Fedora, or `libamdhip64-6` on Debian and Ubuntu releases that have it. If it "
    "is not in /opt/rocm or on the library path, set ROCM_PATH."
)
_INSTALL_OPENCL = (
    "For an Intel GPU, install its OpenCL driver: `intel-opencl-icd` on Debian and Ubuntu, or "
    "`intel-compute-runtime` on Fedora and Arch. For other GPUs, install the maker's OpenCL driver or Mesa's."
)


class Card(NamedTuple):
    vendor: str
    address: str  # on the PCI bus


def find_cards(root: Path = Path("/")) -> list[Card]:
    cards = []
    for folder in sorted(root.glob("sys/bus/pci/devices/*")):
        try:
            kind, vendor = ((folder / name).read_text().strip() for name in ("class", "vendor"))
        except OSError:
            continue
        if kind.startswith(_GPU_CLASSES) and vendor in _VENDORS:
            cards.append(Card(_VENDORS[vendor], folder.name))
    return cards


def advise(
    cards: Sequence[Card], devices: Sequence[Device], runtimes: Sequence[str], root: Path = Path("/")
) -> list[str]:
    """`runtimes` are the kinds for which a library was loaded."""
    vendors = {card.vendor for card in cards}
    usable = {device.kind for device in devices if device.is_gpu and not device.problem}
    advice = _access_advice(root)
    knows_nothing = not cards and not usable
    if AMD not in usable and ("AMD" in vendors or knows_nothing) and AMD not in runtimes:
        advice.append(_INSTALL_ROCM)
    if AMD not in usable and "AMD" in vendors and not (root / "dev/kfd").exists():
        advice.append(
            "There is no /dev/kfd. Load the amdgpu kernel driver; in a container, pass /dev/kfd and /dev/dri."
        )
    if OPENCL not in usable and ("Intel" in vendors or knows_nothing):
        advice.append(_INSTALL_OPENCL)
    return advice


def describe_rccl(runtime_files: Sequence[str], chosen: str) -> str:
    """It looks where `native/libs/nccl/rccl.cpp` does."""
    if chosen == "none":
        return "AMD GPUs pass their data through the host, as POBI_RCCL_LIBRARY says."
    paths = [Path(chosen)] if chosen else [Path(name).with_name("librccl.so.1") for name in runtime_files]
    if found := next((path for path in paths if path.is_file()), None):
        return f"AMD GPUs pass their data through RCCL: {found}"
    return "AMD GPUs pass their data through the host. To avoid that, install `rccl` beside the HIP runtime."


def _access_advice(root: Path) -> list[str]:
    files = [*root.glob("dev/kfd"), *sorted(root.glob("dev/dri/renderD*"))]
    closed = [f"/{path.relative_to(root)}" for path in files if not os.access(path, os.R_OK | os.W_OK)]
    if not closed:
        return []
    return [
        f"You may not open {', '.join(closed)}. Run `sudo usermod -aG render,video $USER`, and log in again."
    ]
