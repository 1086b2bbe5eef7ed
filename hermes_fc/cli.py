"""Function calling on local models: chat, experiments, the record and a server."""

import argparse

from hermes_core.terminal.process import leave, run_command
from hermes_fc.commands import (
    bench,
    cache,
    chat,
    compare,
    doctor,
    evaluate,
    probe,
    serve,
    sessions,
    stop,
    tune,
)

COMMANDS = {
    "chat": chat,
    "sessions": sessions,
    "eval": evaluate,
    "tune": tune,
    "compare": compare,
    "probe": probe,
    "serve": serve,
    "stop": stop,
    "bench": bench,
    "cache": cache,
    "doctor": doctor,
}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hermes-fc", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_flags(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    flags = parser.parse_args(argv)
    return run_command(COMMANDS[flags.command].run, flags)


def script() -> None:
    leave(main())
