"""One reply of the model, streamed and parsed. The loop, the server and the evaluator use it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from hermes_core import feedback
from hermes_core.backends.base import Backend, Choice, OutOfTokens, Request, UnreadableCall
from hermes_core.dialect import Doubts
from hermes_core.events import Listener, ModelSwitched, Notice, TextDelta
from hermes_core.guards.guesses import Sifted, is_asked_for, query_of_turn, results_of_turn, sift
from hermes_core.guards.relevance import overlooked_tools
from hermes_core.messages import Assistant, JsonObject, ToolCall, to_json
from hermes_core.results import Usage
from hermes_core.streaming import StreamParser

# After results, "<" can be the likeliest token only because an answer has many ways to start, or
# because an echo of <tool_response> starts so too. From there the grammar allows only a call.
UNMEANT_BELOW = 1 / 3


@dataclass(frozen=True)
class Reply:
    message: Assistant
    faults: list[str]
    has_untagged_call: bool
    out_of_tokens: bool
    choices: list[Choice]


def step(backend: Backend, request: Request, emit: Listener) -> Reply:
    reply, doubts = _generate(backend, request, emit), request.dialect.doubts
    if not (doubts and reply.message.calls and request.constraint.mode == "may_call"):
        return reply
    said = reply.message
    sifted = sift(said.calls, reply.choices, request, doubts)
    if results_of_turn(request) and sifted.call_chance < UNMEANT_BELOW:
        _announce_withdrawn(said.calls, emit)
        # Asked again, it would stream its text twice or, with no grammar, make the same call.
        if said.content or not request.constraint.enforced:
            return replace(reply, message=replace(said, calls=(), content=""))
        answer_only = replace(request.constraint, mode="no_call")
        return _generate(backend, replace(request, constraint=answer_only), emit)
    return replace(reply, message=_think_twice(said, sifted, doubts, backend, request, emit))


def _generate(backend: Backend, request: Request, emit: Listener) -> Reply:
    parser = StreamParser()
    choices, calls, faults, out_of_tokens = [], [], [], False
    with closing(backend.generate(request)) as pieces:
        for piece in pieces:
            match piece:
                case str():
                    _emit_all(parser.feed(piece), emit)
                case Choice():
                    choices.append(piece)
                    _emit_all(parser.feed(piece.text), emit)
                case ToolCall():
                    calls.append(piece)
                case UnreadableCall():
                    faults.append(piece.fault)
                case OutOfTokens():
                    out_of_tokens = True
                case Usage():
                    emit(piece)
                case ModelSwitched():
                    parser, calls, faults = StreamParser(), [], []
                    emit(piece)
            request.cancel.check()
    rest, parsed = parser.finish()
    _emit_all(rest, emit)
    calls, faults = parsed.calls + calls, parsed.faults + faults
    if request.constraint.mode == "no_call":  # Not every backend can enforce this.
        calls, faults = [], []
    message = Assistant(parsed.content, tuple(calls), parsed.reasoning)
    return Reply(message, faults, parsed.verdict == "narrated", out_of_tokens, choices)


def _think_twice(
    said: Assistant,
    sifted: Sifted,
    doubts: Doubts,
    backend: Backend,
    request: Request,
    emit: Listener,
) -> Assistant:
    """A value that had to be guessed is often another call's result, so that call goes first."""

    def count(event: object) -> None:
        if isinstance(event, Usage):
            emit(event)

    def try_with(tools: list[JsonObject]) -> tuple[ToolCall, ...]:
        if not (tools and request.constraint.enforced):
            return ()
        second = _generate(backend, replace(request, tools=tools), count)
        wary = doubts.model_copy(update={"hesitant_below": 1})  # This is not its first choice.
        sound = sift(second.message.calls, second.choices, request, wary).sound
        # Another tool or a repeat is where the grammar pushed a model that wanted the denied tool.
        return tuple(
            call
            for place, call in enumerate(sound)
            if call.name == second.message.calls[0].name and call not in sound[:place]
        )

    calls, later = sifted.sound, list(sifted.guessed)
    query, results = query_of_turn(request), results_of_turn(request)
    tried = {call.name for call in said.calls}
    others = [tool for tool in request.tools if tool["function"]["name"] not in tried]
    wants_a_call = sifted.call_chance >= doubts.hesitant_below and not results
    if not results and not later and sifted.name_chance < doubts.hesitant_below:
        calls = try_with(overlooked_tools(query, request.tools, calls)) or calls
    elif wants_a_call and later and not calls:
        calls = try_with(overlooked_tools(query, others, ()) or others)
        if sifted.call_chance > doubts.sure_above and not calls:
            return said
        later = [call for call in later if is_asked_for(call, request)]
    elif len(results) == 1 and results[0].status != "ok" and not calls and not later:
        # It can only repeat its one failure.
        calls, later = try_with(overlooked_tools(query, others, ())), list(said.calls)
    _announce_withdrawn([call for call in said.calls if call not in calls], emit)
    if not calls:  # What led up to a withdrawn call is no answer.
        return replace(said, calls=(), content="")
    if not later:
        return replace(said, calls=calls)
    note = "\n" * bool(said.content) + feedback.POSTPONED.format(later[0].name)
    emit(TextDelta(note))
    return replace(said, calls=calls, content=said.content + note)


def _announce_withdrawn(calls: Sequence[ToolCall], emit: Listener) -> None:
    for call in calls:
        emit(Notice(f"Withdrawn: {call.name} {to_json(call.arguments)}"))


def _emit_all(deltas: list[TextDelta], emit: Listener) -> None:
    for delta in deltas:
        emit(delta)
