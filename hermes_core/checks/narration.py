"""Telling a reply that pretends to use a tool from one that only talks about it. English only."""

import re
from collections.abc import Collection, Sequence

from hermes_core.messages import JsonObject

_ASKS_TO_SEE_A_CALL = re.compile(
    r"\b(?:show|print|write|give|return|generate|produce|draft|create|output|what|how)\b"
    r"[^.?!\n]{0,80}(?<![.\w])(?:json|payload|example|syntax|look like)\b(?! file)",
    re.I,
)
_ADVERBS = r"(?:(?:just|now|first|already|quickly|also|then|go ahead and|went ahead and) )*"
_PROMISE = re.compile(
    r"\b(?:I'll|I will|I'm going to|I am going to|I need to|let me|allow me to|let's|while I) "
    rf"{_ADVERBS}(?!(?:not|never|know|explain|describe|show|tell|answer|help|give|be|need|have)\b)"
    r"(?=\w)"
    rf"|\bI(?:'m| am) {_ADVERBS}(?=\w+ing\b)"
    r"|^(?:ok, |okay, )?(?=\w+ing\b.*(?:\.\.\.|\u2026|\bnow\W*$))",
    re.I,
)
_CLAIM = re.compile(
    rf"\b(?:I|we)(?:'ve| have)? {_ADVERBS}(?=(?:ran|did(?! not)|got|found|[\w-]+[^e\W]ed)\b)"
    r"|\bI(?:'ve| have) (?=run\b)"
    r"|^(?:just )?(?=ran|executed|searched|fetched|checked|(?:calls|runs|calling) \w+_)"
    r"|^(?:after (?=\w+ing\b(?!.*\byou\b))|having (?=\w+ed\b|run\b))",
    re.I,
)
# These verbs mean a tool even when the sentence names none.
_TOOL_VERB = re.compile(
    r"(?:ran|run\w*|execut\w+|fetch\w*|search\w*|scrap\w+|retriev\w+|quer\w+|tested"
    r"|look\w* (?:\w+ )?up)\b(?! (?:through|into|out))",
    re.I,
)
_ANY_CHECK = re.compile(r"(?:check|get|got|grab|pull|find|found|call|us[ei]|invok|see\b)", re.I)
_REPORTED_OUTPUT = re.compile(
    r"\b(?:returned|printed|showed|gave|reported|came back|turned up"
    r"|(?:was|has been) (?:run|executed)|ran successfully|according to|output (?:is|was)"
    r"|here(?:'s| is) the (?:exact )?output|output of .{1,80} (?:is|was)|(?:results?|output) shows?"
    r"|(?:shows|says|reports) (?=.{0,40}\d))\b",
    re.I,
)
_NEXT_STEP = re.compile(r"(?:now|next),? (?:I'll|I will|let me|let's)|(?:I'll|I will) now", re.I)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|would|could|should|once you|when you|you can|want me|shall I|not|never|cannot"
    r"|unable|no tool|nothing)\b|n't\b",
    re.I,
)
_REFUSAL = re.compile(
    r"[^.!?\n]{0,80}"
    r"\b(?:sorry|I(?:'m| am) (?:unable|not able)|I can(?:'t|not)|do(?:n't| not) have)\b",
    re.I,
)
_SOMEONE_ELSES_WORDS = re.compile(r'"I [^"\n]*"|^>.*|```.*?```', re.M)
_ANY_TOOL = {"tool", "function", "command", "script", "shell", "api", "search", "interpreter"}
_HANDS_OVER = re.compile(
    r"\byou (?:can|could|should|(?:will |would )?need to) (?:call|use)\b", re.I
)
_ABOUT_TOOLS = re.compile(r"\b(?:tools?|functions?|how (?:do|can|would|to)|what can)\b", re.I)
_DENIAL = re.compile(
    r"(?:\bnot|n't|\bno|\bnever|\bwithout) (?:need\w*|us\w+|call\w*|necessary|required|have to)\b",
    re.I,
)
_GAP = re.compile(
    r"(?:\bnot|n't|\bno \w+(?: \w+)? (?:is|are|was)) (?:\w+ly )?"
    r"(?:available|provided?|included?|specif\w+"
    r"|contain|listed as|mention\w*|given?|shown?|listed"
    r"|have (?:the|that|this|enough|access|information))\b"
    r"|\b(?:I|we|you)(?: would| will|'d|'ll)? need (?:to|the|more)\b|\bno information\b"
    r"|\b(?:cannot|can't|unable to) (?:determine|provide|find|tell)",
    re.I,
)
_USE = r"\b(?:us(?:e|ed|ing)|call\w*|invok\w+|ran|run\w*)"
_EMPTY_WORDS = {"get", "set", "and", "the", "for", "current", "list"}


def asks_to_see_json(query: str) -> bool:
    return bool(_ASKS_TO_SEE_A_CALL.search(query))


def is_refusal(answer: str) -> bool:
    return bool(_REFUSAL.match(answer.replace("\u2019", "'")))


def ends_with_a_promise(answer: str, tools: Sequence[JsonObject]) -> bool:
    """As in "Next, I will look it up.", with nothing after it."""
    last = re.split(r"(?<=[.!?])\s+|\n", answer.replace("\u2019", "'").strip())[-1]
    is_next_step = _NEXT_STEP.match(last) and not (last.endswith("?") or _HYPOTHETICAL.search(last))
    return bool(is_next_step or claims_of_a_run(last, tools, ran_before=True))


def leaves_it_to_the_user(answer: str, query: str) -> bool:
    """As in "You can call get_news for that", when nobody asked how it is done."""
    return bool(_HANDS_OVER.search(answer)) and not _ABOUT_TOOLS.search(query)


def admits_a_gap(answer: str) -> bool:
    sentences = re.split(r"(?<=[.!?])\s+|\n", answer.replace("\u2019", "'"))
    return any(_GAP.search(each) for each in sentences if not each.lower().startswith("if "))


def without_denials(answer: str) -> str:
    """Without sentences such as "I did not need get_news"."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", answer.replace("\u2019", "'"))
    return " ".join(each for each in sentences if not _DENIAL.search(each))


def names_a_tool(sentence: str, names: Collection[str]) -> bool:
    """A name that is also a plain word, such as `add`, counts only when it is used as a name."""

    def pattern(name: str) -> str:
        word = rf"\b{re.escape(name)}\b"
        as_a_name = rf"{_USE} (?:the )?`?{word}|`{word}`|{word}(?:\(| (?:tool|function)\b)"
        is_plain_word = re.fullmatch("[A-Za-z][a-z]*", name)
        return as_a_name if is_plain_word else f"{word}|{as_a_name.replace('_', ' ')}"

    return any(re.search(pattern(name), sentence, re.I) for name in names)


def claims_of_a_run(
    answer: str, tools: Sequence[JsonObject], *, ran_before: bool = False
) -> list[str]:
    """The sentences that claim or promise a run of some tool."""
    names = {tool["function"]["name"].lower() for tool in tools}
    topics = {word for name in names for word in re.findall("[a-z]{3,}", name)} - _EMPTY_WORDS
    topic = _any_word(topics | {"output"})
    machinery = _any_word(names | {n.replace("_", " ") for n in names} | _ANY_TOOL)
    prose = _SOMEONE_ELSES_WORDS.sub("", answer.replace("\u2019", "'"))

    def is_a_claim(sentence: str) -> bool:
        has_machinery = machinery.search(sentence)
        found = _PROMISE.search(sentence) or (None if ran_before else _CLAIM.search(sentence))
        if found and not _HYPOTHETICAL.search(sentence, 0, found.end()):
            checks_a_topic = _ANY_CHECK.match(sentence, found.end()) and topic.search(sentence)
            if has_machinery or checks_a_topic or _TOOL_VERB.match(sentence, found.end()):
                return True
        report = None if ran_before else _REPORTED_OUTPUT.search(sentence)
        is_of_a_tool = has_machinery or "output" in sentence.lower()
        return bool(report and is_of_a_tool and not _HYPOTHETICAL.search(sentence, 0, report.end()))

    sentences = [s.strip(" *_[(") for s in re.split(r"(?<=[.!?])\s+|\n|, (?:so|but) ", prose)]
    return [s for s in sentences if not s.endswith("?") and is_a_claim(s)]


def _any_word(words: set[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(map(re.escape, sorted(words)))})s?(?![a-z])", re.I)
