"""Which tools the model is shown, at first and later, when there are too many to show them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hermes_core.events import Notice
from hermes_core.files.wording import say
from hermes_core.loop.context import context_size, tokens_needed
from hermes_core.loop.turn import Turn
from hermes_core.messages import (
    JsonObject,
    Message,
    User,
    is_query,
    last_query,
    rounds_of_turn,
    to_json,
)
from hermes_core.prompting.chat_format import ChatFormat
from hermes_core.protocol import Backend, Request
from hermes_core.settings import Settings
from hermes_core.tools.ranking import ranked, shares_a_word

USUAL_COUNT = 12
_LEAST_ROOM_TOKENS = 256


def base_request(
    request_for: Callable[[str, Sequence[JsonObject]], Request],
    query: str,
    tools: Sequence[JsonObject],
    backend: Backend,
    settings: Settings,
) -> Request:
    """The request before any conversation: with all tools if they fit, or else the best suited."""
    context = context_size(backend, settings)

    def room_after(request: Request) -> int:
        return context - tokens_needed(backend, request.followed_by([User(query)]), context)

    least = min(_LEAST_ROOM_TOKENS, settings.max_new_tokens, context // 4)
    whole, is_too_many = request_for(query, tools), len(tools) > (settings.max_tools or len(tools))
    if len(tools) < 2 or (not is_too_many and room_after(whole) >= least):
        return whole
    best = ranked(tools, query)[: settings.max_tools or USUAL_COUNT]
    if (most := room_after(request_for(query, best[:1]))) < least and not is_too_many:
        return whole  # The tools are not what fills the context.
    # A long list is cut until it leaves room for a conversation, not just for one reply.
    wanted = max(least, most // 2)
    while room_after(request := request_for(query, best)) < wanted and len(best) > 1:
        best = best[: len(best) * 3 // 4]
    return replace(request, static_messages=0)  # This prefix is not worth caching.


class MoreTools:
    """Tells the model of tools that `base` leaves out, in messages, so the prompt only grows."""

    def __init__(self, tools: Sequence[JsonObject], base: Request, format: ChatFormat) -> None:
        self._tools = tools if len(base.tools) < len(tools) else []
        self._at_start, self._format = list(base.tools), format

    def still_shown(self, names: Sequence[str]) -> list[JsonObject]:
        """The left-out tools among `names`, which the model knows from earlier turns."""
        return [
            t for t in self._tools if t["function"]["name"] in names and t not in self._at_start
        ]

    def begin(self, turn: Turn) -> None:
        counts = f"{len(self._at_start)} of {len(self._tools)}"
        if self._tools and not shares_a_word(self._tools, last_query(turn.history)):
            turn.emit(
                Notice(f"No tool shares a word with the query. Only {counts} are shown in full.")
            )
            rest = [tool for tool in self._tools if tool not in turn.tools]
            if rest and turn.allows("more_tools"):
                turn.show(rest, say("more_names", names=_names(rest)))
            return
        if self._tools:
            names = _names(self._at_start)
            turn.emit(Notice(f"Showing the {counts} tools that suit the query: {names}"))
        if turn.allows("more_tools") and (new := self.for_later_query(turn.history)):
            turn.show(new, self.announcement(new))

    def after_results(self, turn: Turn) -> bool:
        """Show new tools that suit the latest results. Returns whether there were any."""
        latest = rounds_of_turn(turn.history)[-1]
        text = to_json([last_query(turn.history), *(result.content for result in latest)])
        best = ranked(self._tools, text)[: max(len(self._at_start) // 4, 1)]
        if new := [tool for tool in best if tool not in turn.tools and turn.allows("more_tools")]:
            turn.show(new, self.announcement(new) + "\n" + say("use_them_if_needed"))
        return bool(new)

    def for_later_query(self, history: Sequence[Message]) -> list[JsonObject]:
        """The tools that suit a later query, even if shown before: that turn may be dropped."""
        _, *later = [message.content for message in history if is_query(message)]
        best = ranked(self._tools, later[-1])[: max(len(self._at_start) // 2, 1)] if later else []
        return [tool for tool in best if tool not in self._at_start]

    def announcement(self, tools: list[JsonObject]) -> str:
        return say("more_tools", tools=to_json(self._format.listed(tools)))


def _names(tools: Sequence[JsonObject]) -> str:
    return ", ".join(tool["function"]["name"] for tool in tools)
