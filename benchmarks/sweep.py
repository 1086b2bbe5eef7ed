"""What a sweep costs our Python: the tracker's 30 tasks, with six numbers of examples.

python benchmarks/sweep.py [TOKENIZER]

The model writes each task's solution and then its facts. All else is real: the tools and their
processes, prompts, tokens, the grammar, drafts, the guard, the record and the scores.
"""

import json
import sys
import time
from pathlib import Path

import yaml
from steered_model import steered_model

import hermes_fc
from hermes_core.parser.literals import python_calls

TRACKER = Path(__file__).parent / "real_tasks" / "tracker"
SHOTS, WIDTH = [0, 1, 2, 3, 5, 8], 64


def read_tasks():
    """Each is scored by its calls and facts, so that releases without `solution` can be timed."""
    tasks = yaml.safe_load((TRACKER / "tasks.yml").read_text(encoding="utf-8"))
    for task in tasks:
        way, _ = task.pop("solution"), task.pop("after", None)
        task["calls"] = [] if way == "none" else python_calls(way)
    return tasks


def reply_to(prompt, tasks):
    task = max(tasks, key=lambda task: prompt.rfind(task["query"]))
    if left := task["calls"][prompt.count("<tool_call>", prompt.rfind(task["query"])) :]:
        return f"<tool_call>\n{json.dumps(left[0])}\n</tool_call>"
    facts = [fact[0] if isinstance(fact, list) else fact for fact in task.get("facts", [])]
    ending = "Which one do you mean?" if task.get("asks") else "Let me know if you would like more."
    return f"Here is what I found when I went through the records: {', '.join(facts)}. {ending}"


def main():
    tasks = read_tasks()
    files = {"tools": TRACKER / "tools.py", "fewshot_file": TRACKER / "examples.yml"}
    with steered_model(lambda prompt: reply_to(prompt, tasks), *sys.argv[1:]) as (settings, counts):
        started, used = time.perf_counter(), time.process_time()
        found = hermes_fc.evaluate(tasks, num_fewshot=SHOTS, concurrency=WIDTH, **files, **settings)
        seconds, used = time.perf_counter() - started, time.process_time() - used
    right = sum(row.verdict == "right" for row in found.rows)
    print(f"{len(found.rows)} runs, {right} right, in {seconds:.1f} s")
    print(f"{1000 * used / len(found.rows):.0f} ms of CPU a run in the main process")
    print(f"{counts['passes']} passes of {counts['sequences'] / counts['passes']:.1f} sequences")


if __name__ == "__main__":
    main()
