"""Reading examples from a bank, a config, tasks or chats, and choosing those that a query gets."""

import random
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, InstanceOf, ValidationError

from hermes_core.errors import UsageError, describe_validation
from hermes_core.fewshot.examples import Example, ExampleCall
from hermes_core.fewshot.worked_tasks import Question, WrittenTask, read_cells
from hermes_core.files.config import config_examples
from hermes_core.files.rows import read_rows, tidied, validated
from hermes_core.files.wording import say
from hermes_core.matching.text import plain
from hermes_core.messages import Assistant, JsonObject, ToolCall, ToolResult, to_json
from hermes_core.parser.completion import read_reply
from hermes_core.tools.ranking import shared_words, words
from hermes_core.wire.transcripts import read_transcript

RunCall = Callable[[ToolCall], ToolResult | None]  # None for a call that must not be run
Entry = Example | WrittenTask
_CALL_MARKUP = re.compile(
    r"(?<!`)(?:<function=|<invoke |\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|<(?:toolcall|function_?call|tool_calls|function_calls)>)",
    re.I,
)
BY_QUERY = ("similar", "embedding")  # the methods whose choice depends on the query


class Conversation(Example):
    """An example from a data set of chats. It teaches the whole exchange, not just its calls."""


def _conversation(turns: Sequence[JsonObject]) -> Conversation:
    """Read a chat as an example. Raises ValueError if it would teach something wrong."""
    if any(turn.get("weight") == 0 for turn in turns if _is_a_reply(turn)):
        raise ValueError('a reply has "weight": 0, which marks it as not to be learnt')
    messages = read_transcript(turns)
    for text in (message.content for message in messages if isinstance(message, Assistant)):
        if _CALL_MARKUP.search(text) or read_reply(text).untagged_call:
            raise ValueError(f"a call is in a form that cannot be read: {text[:60]!r}")
    return Conversation.of(messages)


def _is_a_reply(turn: JsonObject) -> bool:
    """Only the weights of replies matter: some data sets give all other turns a weight of 0."""
    return turn.get("role", turn.get("from")) in ("assistant", "gpt", "function_call")


def _entry(row: Any) -> Entry | ValueError:
    """Read one row. A flawed conversation's error is returned, so that only it is left out."""
    if isinstance(row, Entry):
        return row
    if not isinstance(row, dict):
        raise ValueError("an example needs a query and an answer")
    row = {key: value for key, value in tidied(row).items() if key != "notes"}
    if turns := row.get("messages") or row.get("conversations"):
        try:
            return _conversation(turns)
        except (KeyError, TypeError, AttributeError) as error:
            return ValueError(f"not OpenAI messages, nor ShareGPT turns ({error!r})")
        except ValueError as error:
            return error
    is_task = row.keys() & (WrittenTask.model_fields.keys() - Example.model_fields.keys())
    return (WrittenTask if is_task else Example).model_validate(row)


_ENTRY: Any = Annotated[InstanceOf[object], BeforeValidator(_entry)]


def read_bank(
    source: Path | Sequence[JsonObject | Entry], warn: Callable[[str], None]
) -> list[Entry]:
    if not isinstance(source, Path):
        found = validated("examples, number", dict(enumerate(source, start=1)), _ENTRY)
    elif (examples := config_examples(source)) is not None:
        found = validated(f"{source}, example", dict(enumerate(examples, start=1)), _ENTRY)
    else:
        found = read_rows(source, _ENTRY, read_cells)
    sound = [each for each in found if isinstance(each, Entry)]
    if flawed := [(n, each) for n, each in enumerate(found, 1) if isinstance(each, ValueError)]:
        number, error = flawed[0]
        cause = describe_validation(error) if isinstance(error, ValidationError) else error
        first = f"{source if isinstance(source, Path) else 'examples'}, row {number}: {cause}"
        if not sound:
            raise UsageError(first)
        warn(f"{len(flawed)} of {len(found)} conversations are left out; the first is {first}")
    return sound


def suits_notes(entry: Entry) -> bool:
    has_calls = entry.rounds if isinstance(entry, Example) else entry.example_calls
    return bool(has_calls) and not isinstance(entry, Conversation)


class Bank:
    """Examples to choose from. A task's calls are run when it is first chosen."""

    def __init__(self, entries: Sequence[Entry], warn: Callable[[str], None]) -> None:
        self._entries, self._warn = entries, warn
        self._tasks: dict[int, WrittenTask] = {}  # by the id of its example without results
        self._worked: dict[int, Example | None] = {}
        self._lock = threading.Lock()

    @cached_property
    def examples(self) -> list[Example]:
        examples = []
        for entry in self._entries:
            if isinstance(entry, Example):
                examples.append(entry)
            elif example := self._made(entry, None):
                self._tasks[id(example)] = entry
                examples.append(example)
        return examples

    def with_results(
        self, chosen: Sequence[Example], tools: Sequence[JsonObject], run: RunCall | None
    ) -> list[Example]:
        with self._lock:
            for key in map(id, chosen):
                if key in self._tasks and key not in self._worked:
                    self._worked[key] = self._made(self._tasks[key], run, tools)
        return list(filter(None, (self._worked.get(id(each), each) for each in chosen)))

    def _made(
        self, task: WrittenTask, run: RunCall | None, tools: Sequence[JsonObject] = ()
    ) -> Example | None:
        try:
            _refuse_partial_calls(task, tools)
            return worked_task(task, run)
        except ValueError as error:
            self._warn(f"no example from {task.query[:60]!r}: {error}")
            return None


def _refuse_partial_calls(task: WrittenTask, tools: Sequence[JsonObject]) -> None:
    """A score needs only some arguments, but an example would teach leaving the rest out."""
    functions = [
        tool["function"]
        for tool in (task.tools if isinstance(task.tools, list) else tools)
        if "function" in tool
    ]
    required = {each["name"]: each.get("parameters", {}).get("required", ()) for each in functions}
    for call in (call for turn in (task, *task.then) for call in turn.example_calls or ()):
        if missing := [name for name in required.get(call.name, ()) if name not in call.arguments]:
            raise ValueError(f"its call of {call.name} lacks {missing[0]}")


def worked_task(task: WrittenTask, run: RunCall | None) -> Example:
    """Make an example of a task. Raises ValueError if the task does not say enough."""
    if task.json_schema is not None or task.expected is not None:
        if task.expected is None:
            raise ValueError("it has no expected JSON")
        schema = task.json_schema if isinstance(task.json_schema, dict) else None
        return Example(query=task.query, answer=task.expected, schema=schema)
    if task.calls and isinstance(task.tools, list):  # There is nothing to run.
        made = [ExampleCall(name=call.name, arguments=call.arguments) for call in task.calls]
        return Example(query=task.query, rounds=[made], ends_at_calls=True)
    example = _worked_turn(task, task.answer, run)
    with suppress(ValueError):  # It ends before a later turn that cannot be shown.
        for turn in task.then:
            example.then.append(_worked_turn(turn, None, run))
    return example


def _worked_turn(turn: Question, answer: str | None, run: RunCall | None) -> Example:
    if turn.example_calls is None:
        raise ValueError("it has no calls; hermes-fc tune makes examples from facts")
    calls = [ToolCall(call.name, call.arguments) for call in turn.example_calls]
    facts = ", ".join(fact if isinstance(fact, str) else fact[0] for fact in turn.facts)
    answer = answer or facts or (say("example_question") if turn.asks else "")
    if not (answer := answer or (say("example_done") if calls else "")):
        raise ValueError("it has no answer and no facts")
    results: list[ToolResult] = []
    is_whole = True
    for wanted, call in zip(turn.example_calls, calls, strict=True):
        result = run(call) if run and is_whole else None  # What follows a write depends on it.
        is_whole = result is not None
        is_as_expected = result and result.status == ("error" if wanted.fails else "ok")
        if result and (not is_as_expected or result.content == say("not_recorded")):
            raise ValueError(f"{result.call.name}: {result.content}")
        results.append(result or ToolResult(call, None))
    rounds = _rounds(turn.query, results)
    return Example(
        query=turn.query,
        rounds=rounds,
        answer=answer if is_whole else None,
        ends_at_calls=not is_whole,
    )


def _rounds(query: str, results: list[ToolResult]) -> list[list[ExampleCall]]:
    """Group calls into rounds. A call starts a new one if it may depend on an earlier result."""
    rounds: list[list[ToolResult]] = []
    for result in results:
        unasked = set(words(to_json(list(result.call.arguments.values())))) - set(words(query))
        if not rounds or any(
            earlier.status != "ok"
            or (unasked and earlier.content is None and earlier.call.name != result.call.name)
            or unasked & set(words(to_json(earlier.content)))
            for earlier in rounds[-1]
        ):
            rounds.append([])
        rounds[-1].append(result)
    return [list(map(ExampleCall.of, each)) for each in rounds]


def select_examples(
    bank: Sequence[Example], count: int, method: str, query: str, seed: int
) -> list[Example]:
    """Up to `count` examples, none of which answers the query. A larger count only adds some."""
    if method == "random":
        bank = random.Random(seed).sample(bank, len(bank))
    asked = _wording(query)
    others = [e for e in bank if not query or all(_wording(t.query) != asked for t in e.turns)]
    if method == "cover" and count < len(others):
        others = covering(others, count)
    elif method in BY_QUERY and query and count:
        texts = [example.example or example.query for example in others]
        if method == "similar":
            scores = shared_words(query, texts)
        else:
            from hermes_core.engine.encoder import likeness  # It needs torch.

            scores = likeness(query, texts)
        others = [others[n] for n in sorted(range(len(others)), key=lambda n: -scores[n])]
    return others[:count]


def _wording(query: str) -> list[str]:
    """Its words and signs, without case, spacing or the punctuation that ends a clause."""
    unpunctuated = re.sub(r"[,.!?;:]+(?!\S)|[\u3001\u3002\uff01\uff0c\uff1f]", " ", plain(query))
    return re.findall(r"\w+|\S", unpunctuated.casefold())


def ordered(chosen: list[Example], order: str, seed: int) -> list[Example]:
    """The examples in the order to show. Two of them keep their order when others are added."""
    if order == "random":
        return sorted(
            chosen, key=lambda e: random.Random(repr((seed, e.example, e.query))).random()
        )
    return chosen[::-1] if order == "reversed" else chosen


def covering(bank: Sequence[Example], count: int) -> list[Example]:
    """Choose greedily for variety: a feature is worth less each time that it has been shown."""
    left, chosen, shown = [(_features(e), e) for e in bank], list[Example](), Counter[str]()
    while left and len(chosen) < count:
        best = max(left, key=lambda each: sum(0.25 ** shown[lesson] for lesson in each[0]))
        left.remove(best)
        shown.update(best[0])
        chosen.append(best[1])
    return chosen


def _features(example: Example) -> list[str]:
    """An example's tools, their parameters, and the values that no query or result gave."""
    lessons, seen = set(), set(words(example.query))
    for calls in example.rounds:
        for call in calls:
            lessons |= {call.name, *(f"{call.name}.{name}" for name in call.arguments)}
            lessons |= {
                f"{name}={re.sub('[0-9.]+', '0', str(value))}"
                for name, value in call.arguments.items()
                if not seen.issuperset(words(str(value)))
            }
        seen.update(words(str([(call.result, call.error) for call in calls])))
    return sorted(lessons or {"no call"})
