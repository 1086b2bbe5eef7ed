"""End the background process that --keep_alive left, and free its memory."""

import argparse

from hermes_core.backends.resident import addresses, stop


def add_flags(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(flags: argparse.Namespace) -> int:
    stopped = sum(map(stop, addresses()))
    print("Stopped." if stopped else "No model is being kept alive.")
    return 0
