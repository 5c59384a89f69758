"""`pobi home`"""

import argparse

from pobi.home import home, library


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'example: g++ app.cpp -L"$(pobi home)/lib64" -lcuda -o app'


def run(arguments: argparse.Namespace) -> int:
    library("libcuda.so.1")  # a wrong folder would otherwise show only as a linker's error
    print(home())
    return 0
