"""A backend that says what it is told to, for testing everything but the model."""

import json

from functioncall import Agent
from hermes_core.messages import ToolResult, is_query
from hermes_core.results import Usage


def call(name, /, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>\n"


def query_of(request):
    return next(m.content for m in reversed(request.messages) if is_query(m))


def results_at_end(request):
    results = []
    for message in reversed(request.messages):
        if isinstance(message, ToolResult):
            results.insert(0, message)
        elif results or not message.by_runner:  # The runner may have advice on them.
            break
    return results


class ChatML:
    name, source, own_source, control_tokens = "ChatML", "", "", ()

    def __call__(self, turns, tools, *, think):
        chat = "".join(f"<|im_start|>{t['role']}\n{t['content']}<|im_end|>\n" for t in turns)
        return chat + "<|im_start|>assistant\n"


class Scripted:
    """Each reply is text, a list of pieces, an exception, or a function of the request.

    The last reply is repeated for as long as the model is asked.
    """

    description, max_context = "a scripted model", None

    def __init__(self, *replies, model_name="scripted", template=None, identity=None):
        self.replies, self.model_name = list(replies), model_name
        self.template, self.identity = template or ChatML(), identity
        self.requests = []
        self.loads = 0

    def render(self, request):
        return request.format.render(request)

    def count_tokens(self, request):
        return len(self.render(request)) // 4

    def load(self):
        self.loads += 1

    def generate(self, request):
        self.requests = [*self.requests[-99:], request]
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        yield Usage(prompt_tokens=10)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, str):
            reply = [reply[start : start + 7] for start in range(0, len(reply), 7)]
        for piece in [reply] if isinstance(reply, BaseException) else reply:
            if isinstance(piece, BaseException):
                raise piece
            yield Usage(completion_tokens=1)
            yield piece


def outcomes(tools, calls, **options):
    options = {"read_only": "*"} | options  # The calls' values have no source in the query.
    result = Agent(tools=tools, backend=Scripted(calls, "Done."), **options).run("Go.")
    return [(each.status, each.result) for each in result.calls]
