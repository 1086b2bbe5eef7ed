"""Function calling on local models: chat, experiments, the record and a server."""

import argparse
from importlib import import_module

from hermes_core.terminal.process import exit_process, run_command

COMMANDS = (
    *("chat", "sessions", "eval", "tune", "compare", "probe"),
    *("serve", "stop", "bench", "cache", "doctor"),
)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hermes-fc", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    modules = {name: import_module(f"hermes_fc.commands.{name}") for name in COMMANDS}
    for name, module in modules.items():
        module.add_flags(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    flags = parser.parse_args(argv)
    return run_command(modules[flags.command].run, flags)


def script() -> None:
    exit_process(main())
