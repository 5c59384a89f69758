"""`pobi run`"""

import argparse
import sys

from pobi.launcher.environment import inherited_environment, program_environment
from pobi.launcher.start import StartError, start


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "pobi run [--device D] [--capability X.Y] -- PROGRAM [ARGUMENT ...]"
    parser.epilog = "example: pobi run -- ./app --size 1024"
    parser.add_argument("--device", metavar="D", help="a device that `pobi devices` lists (default: cpu)")
    parser.add_argument("--capability", metavar="X.Y", help="the compute capability to report (default: 8.0)")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="with its arguments")


def run(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        arguments.parser.error("name a program to run")
    environment = program_environment(inherited_environment(), arguments.device, arguments.capability)
    try:
        start(command, environment)
    except StartError as error:
        print(f"pobi: {error}", file=sys.stderr)
        return error.exit_status
