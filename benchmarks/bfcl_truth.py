"""Checks the harness for BFCL's multi-turn tasks: its truth must pass, and empty replies fail.

python benchmarks/bfcl_truth.py BFCL_v4_multi_turn_*.json
"""

import sys

from no_model import NoModel

from hermes_core.limits import MAX_CALLS_PER_ROUND
from hermes_core.messages import ToolCall, is_query, results_of_turn
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.solver import Solver
from hermes_fc.evaluation.tasks import load_tasks
from hermes_fc.evaluation.toolbox import Toolbox


class Oracle(NoModel):
    """A backend that makes the calls of `turns`, or none."""

    turns, at_once = (), 1

    def generate(self, request):
        turn = sum(map(is_query, request.messages)) - 1
        left = (
            self.turns[turn].calls[len(results_of_turn(request.messages)) :] if self.turns else []
        )
        yield from (ToolCall(call.name, call.arguments) for call in left[: self.at_once])
        if self.turns and not left:
            yield "Done."


def main():
    tasks, oracle = load_tasks(sys.argv[1:], "all", None), Oracle()
    for name, is_true, settings in [
        ("the truth, with every tool marked read-only", True, {"read_only": "*"}),
        ("empty replies", False, {"read_only": "*"}),
        ("the truth, under the check on sources", True, {}),
    ]:
        attempt, failed = (
            Solver(oracle, Cell.of({"assist": "none", "max_depth": 40} | settings, []), Toolbox()),
            [],
        )
        oracle.at_once = MAX_CALLS_PER_ROUND if settings else 1  # A value's source must come first.
        for task in tasks:
            oracle.turns = task.turns * is_true
            if not attempt(task).row.right:
                failed.append(task.id)
        print(f"{name}: {len(tasks) - len(failed)} of {len(tasks)} right", *failed[: 3 * is_true])


if __name__ == "__main__":
    main()
