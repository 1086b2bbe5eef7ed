"""Telling a reply that pretends to use a tool from one that only talks about it."""

import re
from collections.abc import Sequence

from hermes_core.messages import JsonObject

_ASKS_TO_SEE_A_CALL = re.compile(
    r"\b(?:show|print|write|give|return|generate|produce|draft|create|output|what|how)\b"
    r"[^.?!\n]{0,80}(?<![.\w])(?:json|payload|example|syntax|look like)\b(?! file)",
    re.I,
)
_DID = (
    "ran|run|executed|called|used|invoked|queried|searched|fetched|retrieved|pulled|checked"
    "|looked (?:\\w+ )?up|tested|typed|opened"
)
_DO = (
    "run|execute|call|use|invoke|query|search|fetch|retrieve|pull|check|look (?:\\w+ )?up|get|grab"
    "|open"
)
_DOING = (
    "running|executing|calling|using|invoking|querying|searching|fetching|retrieving|pulling"
    "|checking|looking (?:\\w+ )?up"
)
_ADVERBS = r"(?:(?:just|now|first|already|quickly|also|then|go ahead and|went ahead and) )*"
_PROMISE = re.compile(
    rf"\b(?:I'll|I will|I'm going to|I am going to|I need to|let me|let's|while I) "
    rf"{_ADVERBS}(?:{_DO})\b"
    rf"|\bI(?:'m| am) {_ADVERBS}(?:{_DOING})\b",
    re.I,
)
_PROMISE_OR_CLAIM = re.compile(
    rf"{_PROMISE.pattern}|\b(?:I|we)(?:'ve| have)? {_ADVERBS}(?:{_DID})\b"
    rf"|^(?:after |ok, |okay, )?(?:{_DOING})\b.*(?:\.\.\.|…|\bnow\b|\bI (?:got|found)\b|\bgave\b)"
    rf"|^(?:ran|executed|searched|fetched|checked)\b",
    re.I,
)
# These verbs mean a tool even when the sentence names none.
_TOOL_VERB = re.compile(
    r"\b(?:ran|run\w*|execut\w+|fetch\w*|search\w*|quer\w+|look\w* (?:\w+ )?up)\b(?! (?:through|into))",
    re.I,
)
_REPORTED_OUTPUT = re.compile(
    r"\b(?:returned|printed|showed|gave|reported|came back|(?:was|has been) (?:run|executed)"
    r"|ran successfully|according to|output (?:is|was)|here(?:'s| is) the (?:exact )?output"
    r"|output of .{1,80} (?:is|was)|results? shows?)\b",
    re.I,
)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|would|could|should|once you|when you|you can|want me|shall I|not|never|cannot"
    r"|unable|no tool|nothing)\b|n't\b|\?\s*$",
    re.I,
)
_WORDS_FOR_ANY_TOOL = {"tool", "function", "command", "script", "shell", "api", "output"}
_EMPTY_WORDS = {"get", "set", "and", "the", "for", "current", "list"}


def asks_to_see_json(query: str) -> bool:
    return bool(_ASKS_TO_SEE_A_CALL.search(query))


def claims_a_run(answer: str, tools: Sequence[JsonObject], *, ran_before: bool = False) -> bool:
    """Whether prose claims or promises a run of a listed tool. Ask only if no call ran."""
    names = [tool["function"]["name"].lower() for tool in tools]
    words = {word for name in names for word in re.findall("[a-z]{3,}", name)} - _EMPTY_WORDS
    subject = re.compile(rf"(?<![a-z])(?:{'|'.join(words | _WORDS_FOR_ANY_TOOL)})s?(?![a-z])", re.I)
    machinery = re.compile(
        rf"\b(?:{'|'.join([*map(re.escape, names), *_WORDS_FOR_ANY_TOOL])}|search)\b", re.I
    )
    for sentence in re.split(r"(?<=[.!?])\s+|\n", answer.replace("\u2019", "'")):
        sentence = sentence.strip(" *_[(")
        action = (_PROMISE if ran_before else _PROMISE_OR_CLAIM).search(sentence)
        if action and (subject.search(sentence) or _TOOL_VERB.search(sentence, action.start())):
            if not _HYPOTHETICAL.search(sentence[: action.end()]) and not sentence.endswith("?"):
                return True
            continue
        reports_output = _REPORTED_OUTPUT.search(sentence) and machinery.search(sentence)
        if reports_output and not ran_before and not _HYPOTHETICAL.search(sentence):
            return True
    return False
