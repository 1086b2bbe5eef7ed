"""Time whole tasks on the stock loop, llama-server and our engine, interleaved."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median_low
from typing import Any

import cold_start
from cold_start import TOOLS, Start

from hermes_core.events import ignore
from hermes_core.protocol import Backend
from hermes_core.results import Usage
from hermes_core.settings import Settings
from hermes_core.tools.loading import functions_in_file
from hermes_fc.evaluation.attempts import Attempts, Toolbox
from hermes_fc.evaluation.scoring import score
from hermes_fc.evaluation.tasks import Task, load_tasks
from prompter import open_model

STOCK, LLAMA, OURS = "stock loop", "llama-server", "ours"
VARIANTS: dict[str, dict[str, Any]] = {
    OURS: {},
    "ours, `--no_draft`": {"draft": False},
    "ours, `--no_draft --no_grammar`": {"draft": False, "grammar": False},
    "ours, `--quant none`": {"quant": "none"},
}
WARM_UP = "Tell me about Nairobi."
Outcome = tuple[float, bool, Usage]


def cold_starts(tasks: list[Task], llama_command: str) -> dict[str, Start]:
    """This comes before any model is loaded here, or a child's peak memory would include it."""
    cold_start.ours(WARM_UP)  # The first start fills the caches.
    long = cold_start.ours("Say OK to this: " + "one two three four five " * 265, "--max_depth=0")
    print(f"Peak memory at {long.prompt_tokens} tokens: {long.peak_bytes / 1e9:.2f} GB")
    queries = [task.query for task in tasks[:3]]
    pairs = [(cold_start.ours(q), cold_start.llama_server(q, llama_command)) for q in queries]
    ours, llama = map(median_low, zip(*pairs, strict=True))
    print(f"Prompt tokens cached in a later process: {ours.cached_tokens / ours.prompt_tokens:.0%}")
    uncached = cold_start.ours(queries[0], "--no_prefix_cache")
    print(f"Start to answer with --no_prefix_cache: {uncached.seconds:.1f} s")
    return {STOCK: cold_start.stock(queries[0]), LLAMA: llama, OURS: ours}


def warm_runs(tasks: list[Task], llama_url: str) -> dict[str, list[Outcome]]:
    from peers import LlamaServer, Stock

    def attempts(backend: Backend | None = None, **given: Any) -> Attempts:
        settings = Settings(max_new_tokens=200, **given)
        toolbox = Toolbox(functions_in_file, approve=lambda call: False)
        return Attempts(backend or open_model(settings, ignore)[0], settings, toolbox)

    systems = {STOCK: attempts(Stock()), LLAMA: attempts(LlamaServer(llama_url))}
    systems |= {name: attempts(**given) for name, given in VARIANTS.items()}
    outcomes: dict[str, list[Outcome]] = {name: [] for name in systems}
    for number, task in enumerate(tasks):
        has_new_prefix = number == 0 or task.json_schema != tasks[number - 1].json_schema
        for name, attempt in systems.items():
            if has_new_prefix and name != STOCK:
                attempt(task.model_copy(update={"query": WARM_UP}))
            started = time.perf_counter()
            result, _ = attempt(task)
            seconds, verdict = time.perf_counter() - started, score(task, result)
            outcomes[name].append((seconds, verdict == "right", result.usage))
            print(f"{task.id} {name}: {verdict} in {seconds:.1f} s", file=sys.stderr)
    return outcomes


def print_table(warm: dict[str, list[Outcome]], cold: dict[str, Start]) -> None:
    rights = [[is_right for _, is_right, _ in warm[name]] for name in (STOCK, LLAMA, OURS)]
    shared = [number for number, each in enumerate(zip(*rights, strict=True)) if all(each)]
    headings = ["system", "warm task", f"the {len(shared)} all got right", "start to answer"]
    lines = [[*headings, "tokens per pass", "peak memory", "right"], ["---"] * 7]
    for name, outcomes in warm.items():
        seconds, right, usages = zip(*outcomes, strict=True)
        usage, start = sum(usages, Usage()), cold.get(name)
        lines.append(
            [
                name,
                f"{fmean(seconds):.1f} s",
                f"{fmean(seconds[number] for number in shared):.1f} s",
                f"{start.seconds:.1f} s" if start else "",
                f"{usage.completion_tokens / usage.forward_passes:.2f}",
                f"{start.peak_bytes / 1e9:.1f} GB" if start else "",
                f"{sum(right)}/{len(right)}",
            ]
        )
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama_url", required=True, help="a running llama-server")
    parser.add_argument("--llama_command", required=True, help="starts another; we add --port")
    flags = parser.parse_args()
    tasks = load_tasks([str(Path(__file__).with_name("tasks.yml"))], "all", None)
    for task in tasks:
        task.tools = TOOLS
    with tempfile.TemporaryDirectory() as home:
        os.environ["HERMES_FC_HOME"] = home
        cold = cold_starts(tasks, flags.llama_command)
        print_table(warm_runs(tasks, flags.llama_url), cold)


if __name__ == "__main__":
    main()
