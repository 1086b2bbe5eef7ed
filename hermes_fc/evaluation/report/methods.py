"""How an experiment was run, in enough detail to cite it."""

import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import distributions

from hermes_core.messages import JsonObject
from hermes_fc.evaluation.journal import digest
from hermes_fc.evaluation.runner import CellResults
from hermes_fc.evaluation.scoring import RULES
from hermes_fc.evaluation.tasks import Task

_PACKAGES = ("hermes-fc", "torch", "transformers", "bitsandbytes", "llguidance", "pydantic")
_SETTINGS = {
    "Prompt": ("scratch_pad", "think", "instructions"),
    "Examples": ("num_fewshot", "fewshot_style", "fewshot_select", "open_with"),
    "Runner": ("assist", "guard", "grammar", "max_depth", "max_context", "timeout"),
    "Sampling": ("temperature", "seed", "max_new_tokens"),
}


def versions() -> dict[str, str]:
    found = {each.name: each.version for name in _PACKAGES for each in distributions(name=name)}
    return {"python": platform.python_version(), **found}


def methods(tasks: Sequence[Task], results: Sequence[CellResults]) -> dict[str, str]:
    """Where the settings differ, each value is given, and the table says which has which."""
    setups = [result.setup for result in results]
    chosen = list(map(chosen_settings, results))
    flags = {
        heading: "; ".join(
            f"{name} {values}" for name in names if (values := _each(c.get(name) for c in chosen))
        )
        for heading, names in _SETTINGS.items()
    }
    prompts = (
        f"{each['settings']['prompt'] or 'the default'} (#{digest(each['prompt']['sections'])[:8]})"
        for each in setups
    )
    banks = (
        f"{len(setup['prompt']['examples'])} in {setup['settings']['fewshot_file'] or 'the bank'}"
        for setup in setups
    )
    tools = _each(file for task in tasks for file in task.tool_files)
    return {
        "Model": _each(f"{setup['model']}; {_revision(setup['weights'])}" for setup in setups),
        "Format": _each(setup["call_format"].removeprefix("format: ") for setup in setups),
        "Prompt": f"{_each(prompts)}; {flags['Prompt']}",
        "Examples": f"{flags['Examples']}; from {_each(banks)}",
        "Runner": flags["Runner"],
        "Sampling": flags["Sampling"],
        "Tasks": f"{len(tasks)}, each on fresh tools from {tools}" if tools else str(len(tasks)),
        "Scoring": f"rules {RULES}"
        + (", and BFCL's own for its tasks" if any(t.rules == "bfcl" for t in tasks) else ""),
        "Statistics": "Wilson intervals, with seeds pooled by task; McNemar's exact test with Fay "
        "and Lumbard's interval, and Bonferroni's correction; tasks needed for 80% power",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions().items()),
    }


def chosen_settings(result: CellResults) -> JsonObject:
    """The cell's settings, with what the model's profile chose for those that were left open."""
    profile = result.setup["prompt"]["profile"]
    return {k: profile.get(k) if v is None else v for k, v in result.setup["settings"].items()}


def _each(values: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(str(value) for value in values if value is not None))


def _revision(weights: str | None) -> str:
    if not weights:
        return "revision unknown"
    commit = re.search(r"\b[0-9a-f]{40}\b", weights)
    return f"revision {commit[0]}" if commit else f"local weights #{digest(weights)[:8]}"
