"""A request as the engine needs it: plain data, which can be sent to another process."""

from dataclasses import dataclass
from typing import Self

from hermes_core.messages import is_query
from hermes_core.protocol import Reader, Request, Sampling


@dataclass(frozen=True)
class Job:
    prompt: str
    static_text: str  # the start of the prompt, as far as it may be kept on disk
    grammar: str | None
    likely_opening: str
    sampling: Sampling
    reader: Reader  # tells when the model is reasoning

    @classmethod
    def of(cls, request: Request) -> Self:
        chat = request.format
        # A query most often gets a call, and a result gets an answer.
        may_call = request.tools and request.constraint.mode == "may_call"
        return cls(
            chat.render(request),
            chat.static_text(request) if request.static_messages else "",
            chat.grammar(request) if request.constraint.enforced else None,
            chat.call_opening if may_call and is_query(request.messages[-1]) else "",
            request.sampling,
            chat.reader(request.callable_tools),
        )
