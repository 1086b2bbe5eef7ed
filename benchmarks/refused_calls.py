"""How many of BFCL's right calls the check on sources refuses, if every tool may write.

python benchmarks/refused_calls.py BFCL_v4_*.json [--rows odd] [--show]
"""

import argparse

from hermes_core.checks.provenance import Provenance
from hermes_core.checks.value_kinds import leaves
from hermes_core.loop.guard import is_refused
from hermes_core.messages import ToolCall, User
from hermes_fc.evaluation.tasks import load_tasks


def first_choice(accepted):
    """BFCL lists the values that each argument may have, and "" where it may be left out."""
    if isinstance(accepted, list):
        return [first_choice(each) for each in accepted]
    if not isinstance(accepted, dict):
        return accepted
    listed = {k: v if isinstance(v, list) else [v] for k, v in accepted.items()}
    return {
        name: first_choice(values[0])
        for name, values in listed.items()
        if values and values[0] != ""
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--rows", choices=["all", "even", "odd"], default="all")
    parser.add_argument("--show", action="store_true")
    flags, calls, refused = parser.parse_args(), 0, 0
    for task in load_tasks(flags.files, flags.rows, None):
        known = Provenance([User(task.query)], task.system)
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in task.tools}
        for wanted in task.calls:
            call = ToolCall(wanted.name, first_choice(wanted.arguments))
            sources = known.traced(call, schemas[call.name]).sources
            values = leaves(call.arguments)
            bad = {p: v for p, v in values if is_refused(p, v, sources[p], may_write=True)}
            calls, refused = calls + 1, refused + bool(bad)
            if bad and flags.show:
                print(task.id, bad, task.query)
    print(f"{refused} of {calls} right calls are refused: {refused / calls:.1%}")


if __name__ == "__main__":
    main()
