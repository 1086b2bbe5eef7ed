"""Pool the tools of BFCL's odd rows, count how often the needed one is shown, and write tasks."""

import argparse
import json
from pathlib import Path

from hermes_core.loop.tool_search import USUAL_COUNT
from hermes_core.tools.ranking import ranked
from hermes_fc.evaluation.tasks import Task, load_tasks

MODEL_ROWS = 40


def by_name(task: Task) -> dict[str, dict[str, object]]:
    assert isinstance(task.tools, list)
    return {tool["function"]["name"]: tool for tool in task.tools}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="BFCL files whose rows need one call")
    parser.add_argument("--out", type=Path, required=True, help="for own.jsonl and pooled.jsonl")
    flags = parser.parse_args()
    tasks = load_tasks(flags.files, "odd", None)
    pool = {name: tool for task in tasks for name, tool in by_name(task).items()}
    # Rows reuse names for other schemas, and a row's answer fits only its own.
    pooled = [t.model_copy(update={"tools": [*(pool | by_name(t)).values()]}) for t in tasks]
    found = sum(
        task.calls[0].name
        in [tool["function"]["name"] for tool in ranked(task.tools, task.query)[:USUAL_COUNT]]
        for task in pooled
    )
    print(f"{len(pool)} tools; the needed one is shown for {found} of {len(tasks)} rows")
    flags.out.mkdir(exist_ok=True)
    for name, rows in {"own": tasks, "pooled": pooled}.items():
        some = [rows[n * len(rows) // MODEL_ROWS] for n in range(MODEL_ROWS)]
        lines = [json.dumps(task.model_dump(mode="json", by_alias=True)) + "\n" for task in some]
        (flags.out / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
