"""Learning a model's format from its chat template, by rendering small probe conversations."""

import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Literal

from hermes_core.errors import UsageError
from hermes_core.messages import JsonObject, to_json
from hermes_core.parser.completion import CALL_OPEN, RESPONSE_OPEN, THINK_CLOSE, THINK_OPEN
from hermes_core.parser.literals import read_literal
from hermes_core.prompting.syntax import GemmaCalls, HermesCalls, XmlCalls
from hermes_core.protocol import ChatTemplate, ChatTurn

_HERMES_CALL = re.compile(rf'{CALL_OPEN}\s*\{{\s*"(?:name|arguments)"')


class ProbedTemplate:
    """What a template shows of its model's training, and a way to render that only ever appends.

    Templates that know tools or thinking rewrite a turn once it is history. Such a one writes only
    the opening; we write the turns, with the text that it puts between them.
    """

    def __init__(
        self,
        template: ChatTemplate,
        *,
        think: bool,
        only_hermes: bool = False,
        today: date | None = None,
    ) -> None:
        self._template, self.think = partial(template), think
        if "strftime_now" in template.source:  # It writes the date itself.
            self._template = partial(template, today=today)
        self.name, self.control_tokens = template.name, template.control_tokens
        # Random, so that no text from a user or a tool can pass for one.
        self._marks = [f"probe{secrets.token_hex(8)}" for _ in range(6)]
        parameters = {"type": "object", "properties": {"x": {"type": "string", "description": "x"}}}
        function = {"name": self._marks[-1], "description": "x", "parameters": parameters}
        self._tool: JsonObject = {"type": "function", "function": function}

        self.knows_tools, own = self._call_syntax()
        self.syntax = None if only_hermes and own is not HermesCalls else own  # None is unknown.
        self._tools = [self._tool] if self.syntax else []
        think_open, think_close = map((own or HermesCalls).tag, (THINK_OPEN, THINK_CLOSE))
        invitation = self._after(["user"])
        self._has_system_role = self._marks[0] in self._try(["system", "user"], [])
        with_result = self._try(["user", "assistant", "tool"], self._tools)
        self._has_tool_role = self._marks[2] in with_result
        self.can_think = (self.syntax or HermesCalls).tag(THINK_OPEN) in template.source
        self._before_query = self._after(["user", "assistant", "user"], turn=1)
        self.result_role = self._result_role()

        opened = re.search(rf"{re.escape(think_open)}\s*\Z", invitation)
        self._must_ask_to_think = think and self.can_think and not (opened or self._has_a_switch())
        if self._must_ask_to_think:
            invitation += f"{think_open}\n"
            opened = re.search(rf"{re.escape(think_open)}\s*\Z", invitation)
        self.opens_reasoning = bool(opened and think)
        if opened and not think:  # It has no switch, so the block is left empty.
            invitation += f"\n{think_close}\n\n"
        # In history the block is written with the reply that it belongs to.
        self._before_reply = invitation[: opened.start()] if opened and think else invitation
        self._opening = invitation.removeprefix(self._before_reply)

    def render(self, turns: list[ChatTurn], head: Callable[[bool], str]) -> str:
        """`head` gives what our method of that name does for the tools, which a caller can keep."""
        system = turns[0]["content"] if turns[0]["role"] == "system" else None
        chat = turns if system is None else turns[1:]
        if not chat or chat[0]["role"] != "user":  # Templates count on the user to begin.
            chat = [{"role": "user", "content": ""}, *chat]
        if system is not None and not self._has_system_role:
            turns = chat = [{**chat[0], "content": f"{system}\n\n{chat[0]['content']}"}, *chat[1:]]
            system = None
        has_tool_turn = any(turn["role"] == "tool" for turn in turns)
        if has_tool_turn and not self._has_tool_role:
            raise UsageError(f"{self.name} leaves out the tool role; set result_role: user")
        if not (self.knows_tools or self.can_think):
            return self._template(turns, [], think=self.think)

        joints = {"user": self._before_query, "assistant": self._before_reply}
        is_inline = bool(self.syntax and self.syntax.results_are_inline)
        if has_tool_turn:
            joints["tool"] = "" if is_inline else self._before_results
        # Filled in afterwards, since some templates obey words such as /think in it.
        parts = [head(bool(system)).replace(self._marks[0], system or ""), chat[0]["content"]]
        for before, turn in pairwise([*chat, ChatTurn(role="assistant", content=self._opening)]):
            goes_on = is_inline and (before["role"], turn["role"]) == ("tool", "assistant")
            parts += ["" if goes_on else joints[turn["role"]], turn["content"]]
        return "".join(parts)

    def _has_a_switch(self) -> bool:
        """Whether the template turns thinking on even when it is given a system text."""
        roles = ["system", "user"] if self._has_system_role else ["user"]
        turns: Any = [{"role": role, "content": "x"} for role in roles]
        return len({self._template(turns, self._tools, think=each) for each in (True, False)}) > 1

    def head(self, tools: Sequence[JsonObject], has_system: bool) -> str:
        """All that precedes the first user message, with a mark in place of the system text."""
        listing = self._garbled_listing() if tools else None
        probed = self._tools if listing else tools
        text = self._probe(["user"], probed).partition(self._marks[0])[0]
        if has_system:
            text = self._with_system_mark(text, probed)
        return text.replace(listing, "\n".join(map(to_json, tools))) if listing else text

    def _with_system_mark(self, plain_head: str, tools: Sequence[JsonObject]) -> str:
        """The head with a mark for our system text, which goes in the one system turn."""
        mark, joint = self._marks[0], self._before_query
        head = self._probe(["system", "user"], tools).partition(self._marks[1])[0]
        before, _, after = head.partition(mark)
        own_turn = plain_head.removesuffix(joint)
        # Hermes 3's template would start a second system turn.
        if before == own_turn + joint.replace("user", "system"):
            return f"{own_turn}\n{mark}{joint}"
        replaces_own_text = plain_head.startswith(before) and plain_head.endswith(after)
        if self._must_ask_to_think and replaces_own_text:  # Hermes 4's asks for thinking there.
            return f"{plain_head.removesuffix(after)}\n\n{mark}{after}"
        return head

    def _garbled_listing(self) -> str | None:
        """How the template lists the probe tool, if that is JSON which cannot be read back."""
        text = self._probe(["user"], self._tools)
        for listing in re.findall(r"<tools>((?:(?!<tools>).)*?)</tools>", text, re.S):
            if self._marks[-1] in listing and not listing.lstrip().startswith("<"):
                with suppress(ValueError):
                    read_literal(listing)
                    return None
                return str(listing.strip())
        return None

    def _call_syntax(self) -> tuple[bool, type[HermesCalls] | None]:
        """Whether the template knows tools at all, and the syntax of its calls if we know that."""
        name, tools = self._marks[-1], [self._tool]
        listed = self._try(["user"], tools)
        called = self._try(["user", "assistant", "tool"], tools)
        known = [each for each in (XmlCalls, GemmaCalls) if each.mark.format(name=name) in called]
        is_hermes = _HERMES_CALL.search(listed + called)
        syntax = known[0] if known else HermesCalls if is_hermes else None
        return name in listed + called, syntax if name in listed else None

    def _result_role(self) -> Literal["tool", "user", None]:
        """The role of the turn that holds results, or None if the template takes any role."""
        if (self.knows_tools and not self.syntax) or not self._has_tool_role:
            return "user"
        if not self.syntax:
            return None
        if self.syntax.results_are_inline:
            return "tool"
        return "user" if self._before_results.strip() == self._before_query.strip() else "tool"

    @cached_property
    def _before_results(self) -> str:
        text = self._probe(["user", "assistant", "tool"], self._tools)
        return _between(text, *self._marks[1:3]).partition(RESPONSE_OPEN)[0]

    def _after(self, roles: list[str], turn: int = -1) -> str:
        """What the template writes between one turn's text and the next one's, or its own end."""
        turn %= len(roles)
        text = self._probe(roles, self._tools)
        if self._marks[turn] not in text:
            raise UsageError(f"{self.name} leaves out the {roles[turn]} role")
        return _between(text, *self._marks[turn : turn + 2])

    def _try(self, roles: list[str], tools: Sequence[JsonObject]) -> str:
        try:
            return self._probe(roles, tools, with_call=True)
        except UsageError:
            return ""

    def _probe(
        self, roles: list[str], tools: Sequence[JsonObject], *, with_call: bool = False
    ) -> str:
        turns: list[Any] = [
            {"role": role, "content": mark} for role, mark in zip(roles, self._marks, strict=False)
        ]
        if with_call and "tool" in roles:
            call = {"name": self._marks[-1], "arguments": {"x": "x"}}
            call_id = "probe0000"  # Some templates insist on nine characters.
            turns[1]["tool_calls"] = [{"id": call_id, "type": "function", "function": call}]
            turns[2]["tool_call_id"] = call_id
        return self._template(turns, tools, think=self.think)


def _between(text: str, first: str, second: str) -> str:
    return text.partition(first)[2].partition(second)[0]
