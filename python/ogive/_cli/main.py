"""The entry point."""

import argparse
from collections.abc import Sequence

import ogive


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="ogive")
    parser.add_subparsers(required=True).add_parser("devices", help="list the devices")
    parser.parse_args(argv)
    print(*ogive.devices(), sep="\n")
    return 0
