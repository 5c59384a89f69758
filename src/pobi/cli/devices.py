"""`pobi devices`"""

import argparse

from pobi.cli.display import format_size, print_table
from pobi.launcher.devices import list_devices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The first column is what `pobi run --device` takes. POBI_CPU_DEVICES=N offers the CPU as N devices."
    )


def run(arguments: argparse.Namespace) -> int:
    rows = [
        (
            device.identifier,
            device.name,
            device.capability,
            str(device.processors),
            format_size(device.memory),
        )
        for device in list_devices()
    ]
    print_table([("DEVICE", "NAME", "CAPABILITY", "PROCESSORS", "MEMORY"), *rows])
    return 0
