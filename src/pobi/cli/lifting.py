"""`--lift-sass`. It is apart from the other shared arguments, since `pobi run` must import little."""

import argparse
import os

from pobi.switches import LIFT_SASS


class _Allow(argparse.Action):
    def __call__(self, *_: object, **__: object) -> None:
        os.environ[LIFT_SASS] = "1"


def add_lift_sass(parser: argparse.ArgumentParser) -> None:
    explanation = "translate NVIDIA's machine code where there is no PTX; read docs/licensing.md first"
    parser.add_argument("--lift-sass", action=_Allow, nargs=0, help=explanation)
