"""`pobi home`"""

import argparse

from pobi.home import home, library


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'example: CUDACXX="$(pobi home)/bin/nvcc" cmake -B build'


def run(arguments: argparse.Namespace) -> int:
    library("libcuda.so.1")  # a wrong folder would otherwise show only as a linker's error
    print(home())
    return 0
