"""Exploring the read-only tools, and choosing opening calls from what they return."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress

from hermes_core.backends.local import batch_width
from hermes_core.files.wording import PROMPTS
from hermes_core.files.yaml_files import YamlFile
from hermes_core.limits import MAX_OPENING_CHARS
from hermes_core.loop.opening import as_open_with
from hermes_core.loop.threads import Workers
from hermes_core.messages import (
    JsonObject,
    ToolCall,
    ToolResult,
    field_name,
    is_empty,
    leaves,
    to_json,
)
from hermes_core.record.database import IN_MEMORY
from hermes_core.settings import ModelSettings, Settings
from hermes_core.tools.definition import Tool
from hermes_core.tools.secrets import masked, shows_a_secret
from hermes_core.tools.values import shorten
from hermes_fc.evaluation.tasks import Task
from hermes_fc.tuning.trials import OutOfTimeError, Trials
from jsonmode import InvalidJsonError, generate_json

_DEPTH, _MOST_TOOLS, _NAMES_PER_TOOL, _CALLS_PER_TOOL = 2, 12, 20, 4
_SHOWN_RESULT_CHARS, _SHOWN_CHARS = 500, 3000  # limits for the exploring model's prompt
_MOST_OPENING_CALLS = 12
_CHARS_AROUND_A_CALL = 100  # tags, and the template's own text
_NAME_WEIGHT, _PROPOSAL_TOKENS = 5, 300
_ONE_NAME, _NAME = re.compile(r"[\w &./-]{1,40}"), re.compile(r"[\w./@-]+")
_PATH = re.compile(r"[\w.@:~-]*[/\\][\w./\\@-]*")
_WORD = re.compile(r"\w+(?:[.,:@-]\w+)*")  # such as Ana, 1,250.50 or plan-b.md


def find_opening(trials: Trials, task: Task, requests: Sequence[str]) -> list[ToolResult]:
    """The calls to open each session with, and their results. `task` names the tools."""
    if "open_with" in trials.given:
        return []
    results = _explore(trials, task)
    opening = _most_informative(results, requests)
    chosen = as_open_with([result.call for result in opening]) or "none"
    trials.notify(f"Explored {len(results)} results. Opening calls: {chosen}")
    return opening


def explorable_tools(tools: Mapping[str, Tool], runs_unasked: Callable[[Tool], bool]) -> list[Tool]:
    """The read-only tools that need no person, with the fewest required parameters first."""
    found = [t for t in tools.values() if t.options.read_only and not t.options.interactive]
    return sorted(filter(runs_unasked, found), key=lambda tool: len(_required(tool)))


def _explore(trials: Trials, task: Task) -> list[ToolResult]:
    """Call each tool that needs no argument, follow the names it gives, then ask the model."""
    results: list[ToolResult] = []
    tried: list[ToolCall] = []
    with trials.tools(task) as tools, suppress(OutOfTimeError):

        def run(calls: Sequence[ToolCall]) -> list[object]:
            start = len(results)
            for call in (call for call in calls if call not in tried):
                trials.allowance.check()
                tried.append(call)
                if _suits_an_opening(result := tools.run_one(call)):
                    results.append(result)
            return [result.content for result in results[start:]]

        readers = explorable_tools(tools.tools, trials.runner.toolbox.runs_unasked)
        with_arguments = [tool for tool in readers if _required(tool)][:_MOST_TOOLS]
        latest = run([ToolCall(tool.name, {}) for tool in readers if not _required(tool)])
        # The instructions may give what every tool needs, such as a repository's path.
        latest += [name.rstrip(".") for name in _PATH.findall(trials.settings.instructions or "")]
        for _ in range(_DEPTH):
            latest = run(_calls_with_names(with_arguments, latest))
        if with_arguments:
            run(_proposed_calls(trials, with_arguments, results))
    with trials.tools(task) as fresh:  # Keep only results that come out the same again.
        return [result for result in results if result == fresh.run_one(result.call)]


def _required(tool: Tool) -> list[str]:
    return list(tool.parameters.get("required", ()))


def _calls_with_names(tools: Sequence[Tool], results: Sequence[object]) -> list[ToolCall]:
    """Give each tool that needs one value the first names in the results. Most calls will fail."""
    texts = [str(value) for _, value in leaves(list(results))]
    # A short text may be one name with spaces. A longer one may be a listing.
    names = [n for t in texts for n in ([t] if _ONE_NAME.fullmatch(t) else _NAME.findall(t))]
    names = list(dict.fromkeys(names))[:_NAMES_PER_TOOL]
    takers = [tool for tool in tools if len(_required(tool)) == 1]
    return [ToolCall(tool.name, {_required(tool)[0]: name}) for tool in takers for name in names]


def _proposed_calls(
    trials: Trials, tools: Sequence[Tool], results: Sequence[ToolResult]
) -> list[ToolCall]:
    settings, seen = Settings.of(trials.explorer), _as_text(results)
    backend = trials.runner.backend(settings)
    backend.load()
    wording = YamlFile(PROMPTS / "tuning.yml", dict[str, str]).value["explore"]
    options = {k: v for k, v in trials.explorer.items() if k in ModelSettings.model_fields}
    options |= {"backend": backend, "on_event": trials.allowance.check, "db": IN_MEMORY}
    options |= {"max_depth": 0, "max_new_tokens": _PROPOSAL_TOKENS, "extract": False}

    def propose(tool: Tool) -> list[ToolCall]:
        about = {"name": tool.name, "description": tool.description, "count": _CALLS_PER_TOOL}
        prompt = f"{settings.instructions or ''}\n{wording.format(results=seen, **about)}".lstrip()
        try:
            written = generate_json(prompt, _calls_of(tool), **options)
        except InvalidJsonError:
            return []
        return [ToolCall(tool.name, call["arguments"]) for call in written]

    width = batch_width(backend, settings)
    with closing(Workers(lambda call: False).each(propose, tools, width)) as proposals:
        calls = [call for proposal in proposals for call in proposal]
    return sorted(calls, key=lambda call: call.name)  # They arrive in any order.


def _calls_of(tool: Tool) -> JsonObject:
    """The schema of a list of the tool's calls."""
    # With no field for the tool's name, a small model writes that as the first argument.
    fields = {"name": {"const": tool.name}, "arguments": tool.parameters}
    call = {"type": "object", "properties": fields, "required": list(fields)}
    shared = {k: v for k, v in tool.parameters.items() if k in ("$defs", "definitions")}
    return {"type": "array", "items": call, "minItems": 1, "maxItems": _CALLS_PER_TOOL, **shared}


def _most_informative(results: Sequence[ToolResult], requests: Sequence[str]) -> list[ToolResult]:
    """The results that add the most new words for their size, in the order they were found.

    A word that a request or a call uses counts for more, since it is a name that calls need.
    A result is dropped again if a later choice has all its words.
    """
    names = _words([*requests, *(list(result.call.arguments.values()) for result in results)])
    told = [_words(result.content) - _words(result.call.arguments) for result in results]
    sizes = [len(to_json(result.content)) + _CHARS_AROUND_A_CALL for result in results]
    chosen, known = list[int](), set[str]()

    def worth(index: int) -> float:
        new = told[index] - known
        return sum(_NAME_WEIGHT if word in names else 1 for word in new) / sizes[index]

    while len(chosen) < _MOST_OPENING_CALLS:
        # No one result may take more than half, or it would crowd out the overview.
        room = min(MAX_OPENING_CHARS // 2, MAX_OPENING_CHARS - sum(sizes[n] for n in chosen))
        fitting = [index for index, size in enumerate(sizes) if size <= room and worth(index)]
        if not fitting:
            break
        best = max(fitting, key=worth)
        chosen = [*(index for index in chosen if not told[index] <= told[best]), best]
        known |= told[best]
    return [results[index] for index in sorted(chosen)]


def _as_text(results: Sequence[ToolResult]) -> str:
    """Calls and their results for a prompt, one to a line."""
    lines = [
        f"{as_open_with([result.call])} -> {to_json(shorten(result.payload, _SHOWN_RESULT_CHARS))}"
        for result in results
    ]
    return "\n".join(masked(lines))[:_SHOWN_CHARS] or "[]"


def _suits_an_opening(result: ToolResult) -> bool:
    """Whether the result has content, and no secret that would then be in every prompt."""
    shown = [result.call.arguments, result.content]
    return result.status == "ok" and not is_empty(result.content) and not shows_a_secret(shown)


def _words(data: object) -> set[str]:
    """The words of the data and its field names. Numbers are left out: they go stale."""
    text = " ".join(f"{field_name(path)} {value}" for path, value in leaves(data))
    return {word for word in _WORD.findall(text.casefold()) if any(map(str.isalpha, word))}
