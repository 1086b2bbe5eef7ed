"""One object that renders a conversation, builds its grammar and reads its reply."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from hermes_core.memo import Memo, once_per_object, shared_length
from hermes_core.messages import Assistant, JsonObject, Message, System, ToolResult, User
from hermes_core.parser.completion import (
    CALL_CLOSE,
    CALL_OPEN,
    PAD_OPEN,
    REASONING_CLOSERS,
    THINK_OPEN,
    StreamParser,
)
from hermes_core.prompting.escaping import Escaper
from hermes_core.prompting.grammar import GrammarWriter, Presence
from hermes_core.prompting.profiles import Profile
from hermes_core.prompting.syntax import HermesCalls
from hermes_core.prompting.template_probe import ProbedTemplate
from hermes_core.protocol import ChatTurn, Request
from hermes_core.tools.schemas import without_noise


class ChatFormat:
    """A model's format.

    `learned` is None for a remote model. With `lists_tools`, the template shows the tools.
    """

    def __init__(
        self,
        profile: Profile,
        learned: ProbedTemplate | None,
        *,
        lists_tools: bool,
        warn: Callable[[str], None],
    ) -> None:
        self._learned, self._lists_tools = learned, lists_tools
        syntax = (learned.syntax if learned else None) or HermesCalls
        if syntax is not HermesCalls:
            profile = profile.with_dialect(calls_in_array=False, may_decline=False)
        self.dialect = dialect = profile.dialect
        self._wraps_tools, self.help = profile.wrap_tools, profile.help
        self.escape = Escaper([*(learned.control_tokens if learned else ()), *syntax.structure])
        self._syntax = syntax(self.escape)
        thinks = bool(learned and learned.can_think and learned.think)
        may_think, self._reasoning_tag = dialect.may_reason, f"<{dialect.reasoning_tag}>"
        if learned and (learned.can_think or profile.scratch_pad):
            may_think, self._reasoning_tag = thinks, THINK_OPEN if thinks else PAD_OPEN
        self._opens_think = bool(learned and learned.opens_reasoning)
        self._needs_pad = bool(learned and profile.scratch_pad)
        self._blocks = [THINK_OPEN] if may_think else []
        if dialect.may_reason:
            self._blocks.append(PAD_OPEN)
        self._grammar = GrammarWriter(dialect, warn, syntax)
        self._heads, self._grammars = Memo[str](), Memo[str]()
        self._spelled = once_per_object(self._spell)

    def __str__(self) -> str:
        learned = self._learned
        calls = "calls in one array" if self.dialect.calls_in_array else self._syntax.name
        if learned is None:
            return f"format: {calls}, in the server's template"
        tools = "the template" if self._lists_tools else "the YAML prompt"
        text = f"format: {calls}, from {learned.name}, tools listed by {tools}"
        if learned.can_think:
            text += f", thinking {'on' if learned.think else 'off'}"
        return text

    def caveats(self, *, wants_calls: bool) -> Iterator[str]:
        learned = self._learned
        if learned and learned.knows_tools and wants_calls and not learned.syntax:
            yield (
                "this model was trained on another call format than Hermes's; "
                "it gets the YAML prompt, and may follow it badly"
            )
        if learned and learned.think and not learned.can_think:
            yield "--think does nothing, as the chat template has no <think>; try --scratch_pad"

    @property
    def call_opening(self) -> str:
        start = '[{"name": "' if self.dialect.calls_in_array else self._syntax.call_start
        return self._syntax.tag(CALL_OPEN) + start

    def render(self, request: Request) -> str:
        learned = self._learned
        assert learned is not None
        tools = request.tools if self._lists_tools else []

        def head(has_system: bool) -> str:
            key = tools, has_system, date.today()  # Some templates write the date.
            return self._heads.get(
                key, lambda: learned.head(self.escape.data(self.listed(tools)), has_system)
            )

        prompt = learned.render(self.turns(request.messages), head)
        if self._opened(request.callable_tools) == PAD_OPEN:
            return f"{prompt}{PAD_OPEN}\n"
        return prompt

    def listed(self, tools: Sequence[JsonObject]) -> list[JsonObject]:
        """The tools as the model is shown them."""
        functions = [tool["function"] for tool in tools]
        functions = [f | {"parameters": without_noise(f["parameters"])} for f in functions]
        return [{"type": "function", "function": f} if self._wraps_tools else f for f in functions]

    def static_text(self, request: Request) -> str:
        static = request.messages[: request.static_messages]
        one, other = (self.render(replace(request, messages=[*static, User(q)])) for q in "ab")
        return one[: shared_length(one, other)]

    def grammar(self, request: Request) -> str:
        tools, constraint = request.callable_tools, request.constraint
        blocks: dict[str, Presence] = dict.fromkeys(self._blocks, "optional")
        if self._needs_pad and tools:
            blocks[PAD_OPEN] = "required"
        elif constraint.json_schema is not None and (not tools or constraint.mode == "no_call"):
            blocks.pop(PAD_OPEN, None)
        if opened := self._opened(tools):
            blocks[opened] = "opened"
        key = tools, constraint
        return self._grammars.get(key, lambda: self._grammar.write(tools, constraint, blocks))

    def reader(self, tools: Sequence[JsonObject] = ()) -> StreamParser:
        return StreamParser(
            opened=self._opened(tools) if self._learned else None,
            own_tags=self._syntax.own_tags,
            read_block=partial(self._syntax.read, tools),
        )

    def turns(self, messages: Sequence[Message]) -> list[ChatTurn]:
        """The messages as turns whose roles alternate, with every filled-in value escaped."""
        turns: list[tuple[str, list[str]]] = []
        for index, message in enumerate(messages):
            role, text = self._spelled(message)
            follows_result = index > 0 and isinstance(messages[index - 1], ToolResult)
            joins_results = (
                follows_result and role == "user" and not self._syntax.results_are_inline
            )
            if turns and (turns[-1][0] == role or joins_results):
                turns[-1][1].extend(
                    [self._syntax.between_calls if follows_result else "\n\n", text]
                )
            else:
                turns.append((role, [text]))
        return [{"role": role, "content": "".join(parts)} for role, parts in turns]

    def escaped(self, message: Message) -> Message:
        if isinstance(message, ToolResult):
            return replace(message, content=self.escape.json(message.payload))
        if isinstance(message, System):
            return message
        return replace(message, content=self.escape.text(message.content))

    def _opened(self, tools: Sequence[JsonObject]) -> str:
        """The tag of the block in which the prompt ends, if any. With no tools, no pad opens."""
        if self._opens_think:
            return THINK_OPEN
        return PAD_OPEN if self._needs_pad and tools and THINK_OPEN not in self._blocks else ""

    def _spell(self, message: Message) -> tuple[str, str]:
        match message:
            case System():
                return "system", message.content
            case User(kind="advice"):  # Trusted, like the system prompt.
                return "user", message.content
            case User():
                return "user", self.escape.text(message.content)
            case Assistant():
                return "assistant", self._spelled_reply(message)
            case ToolResult():
                # Servers refuse a tool turn that follows no call of theirs.
                role = self.dialect.result_role if self._learned else "user"
                return role, self._syntax.result(message)

    def _spelled_reply(self, reply: Assistant) -> str:
        escape, syntax, parts = self.escape, self._syntax, []
        if reply.reasoning or self._opens_think:
            opener, closer = map(
                syntax.tag, (self._reasoning_tag, REASONING_CLOSERS[self._reasoning_tag])
            )
            parts.append(f"{opener}\n{escape.text(reply.reasoning)}\n{closer}")
        parts.append(escape.text(reply.content))
        if reply.calls and self.dialect.calls_in_array:
            parts.append(f"{CALL_OPEN}[{', '.join(map(syntax.body, reply.calls))}]{CALL_CLOSE}")
        else:
            parts.append(syntax.between_calls.join(map(syntax.call, reply.calls)))
        return "\n".join(filter(None, parts))
