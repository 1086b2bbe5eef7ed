"""Whether an answer states a fact.

Both are read as tokens: words, codes, numbers, dates, times and marks. The fact's tokens must stand
in the answer in a row, each with the same value, and not just after a negation. A number in words
stays a word, since "the one" and "at first" count nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hermes_core.matching.moments import date_at, days_in, time_at
from hermes_core.matching.numbers import Number, number_at
from hermes_core.matching.text import CODE, SPACED, plain

_WORD = re.compile(rf"\d+(?::\d\d)+(?!\d)|{SPACED}+(?:'[tT]\b|\+\+|#)?|.")
_CODE = re.compile(rf"(?:{CODE.pattern})(?:\.\d+)*", CODE.flags)  # as in v2.10.1
_HALF_OF_DAY = re.compile(r"(?<=[:.]\d\d) ?(?:[ap]\.?m|uhr)$")
_MONEY = re.compile(r"[$\u20ac\u00a3\u00a5]|usd|eur|gbp|chf|dollars?|euros?|pounds?")
_NEGATED = re.compile(
    r"(?:^| )(?:not|no|never|cannot|\w+n't|no longer|non -)(?: (?:yet|currently|been|be|being))*$"
)


@dataclass(frozen=True)
class _Token:
    text: str  # in lower case
    values: tuple[object, ...] = ()  # for a number or a time

    def is_stated_by(self, said: "_Token") -> bool:
        if self.values and all(value in said.values for value in self.values):
            return True
        return self.text in (said.text, _HALF_OF_DAY.sub("", said.text))  # 6:45 in "6:45 pm"


def lacking(facts: Sequence[str | list[str]], texts: Sequence[str]) -> list[str]:
    """The facts that none of the texts states."""
    missed = [fact for fact in facts if not any(states(text, fact) for text in texts)]
    return [fact if isinstance(fact, str) else " or ".join(fact) for fact in missed]


def mentions(text: str, fact: str | list[str]) -> bool:
    """Whether the text states the fact or denies it."""
    return states(re.sub(r"(?i)\b(not|no|never)\b", ";", text), fact) or states(text, fact)


def states(answer: str, fact: str | list[str]) -> bool:
    """A list gives other wordings, of which one is enough."""
    if isinstance(fact, list):
        return any(states(answer, wording) for wording in fact)
    answer, fact = _without_emphasis(plain(answer)), plain(fact)
    dates = [day for day, spelling in days_in(fact) if spelling == fact.strip()]
    if len(dates) == 1 and any(dates[0].agrees_with(day) for day, _ in days_in(answer)):
        return True
    said, fact = list(_tokens(_without_list_numbers(answer))), _without_emphasis(fact) or fact
    # Also in the answer's own case, as seat 12B reads as a number and 12b does not.
    spellings = {fact, *re.findall(re.escape(fact), answer, re.I)}
    return any(
        _stands_at(start, wanted, said)
        for wanted in filter(None, (list(_tokens(each)) for each in spellings))
        for start in range(len(said) - len(wanted) + 1)
    )


def _stands_at(start: int, wanted: Sequence[_Token], said: Sequence[_Token]) -> bool:
    end = start + len(wanted)
    pairs = list(zip(wanted, said[start:end], strict=True))
    if not all(one.is_stated_by(other) for one, other in pairs):
        return False
    is_money = any(_MONEY.fullmatch(token.text) for token in said[max(start - 1, 0) : end + 1])
    lacks_a_zero = any(_last_zero_is_missing(one.text, other.text) for one, other in pairs)
    before = " ".join(token.text for token in said[max(start - 4, 0) : start])
    if re.search(r"\d", wanted[-1].text):  # as in "invoice no 4471"
        before = re.sub(r"\bno$", "number", before)
    return (is_money or not lacks_a_zero) and not _NEGATED.search(before)


def _last_zero_is_missing(fact: str, said: str) -> bool:
    """Whoever writes 3.10 may mean a version, which 3.1 is not."""
    return bool(re.fullmatch(r"\d+\.\d*[1-9]0+", fact)) and len(said) < len(fact)


def _without_emphasis(text: str) -> str:
    return re.sub(r"[*`]|~~|\b_+|_+\b", "", text)


def _without_list_numbers(answer: str) -> str:
    text = re.sub(r"(?m)^[ \t#]*\d\d?[.)][ \t]+(?=\S)", "; ", answer)
    numbers = [*re.finditer(r"(?<=\s)(\d)[.)] (?=\S)", text)]  # of a list within a line
    is_a_list = len(numbers) > 1 and all(
        int(m[1]) - n == int(numbers[0][1]) <= 2 for n, m in enumerate(numbers)
    )
    return re.sub(r"(?<=\s)\d[.)] (?=\S)", "; ", text) if is_a_list else text


def _tokens(text: str) -> Iterator[_Token]:
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub(r"(?i)(?<=\d) ?per ?cent\b", "%", text)
    text = re.sub(r"(?i)(?<=-\d\d)t(?=\d\d:)", " ", text)  # between a date and its time
    start = 0
    while start < len(text):
        spelling, tokens = _read_at(text, start)
        yield from tokens
        start += len(spelling)


def _read_at(text: str, start: int) -> tuple[str, list[_Token]]:
    """The piece of the text that starts there, and its tokens."""
    if text[start].isspace():
        return text[start], []
    # The day, month and year of a date in words may each be a fact.
    if re.fullmatch(r"[\d./-]+", date := date_at(text, start)):
        return date, [_Token(date)]
    if time := time_at(text, start):
        minutes, spelling = time
        seconds = re.findall(r":\d\d:(\d\d)", spelling) or ["00"]
        return spelling, [_Token(spelling.casefold(), ((minutes, *seconds),))]
    if code := _CODE.match(text, start):
        return code[0], [_Token(code[0].strip("-").casefold())]
    word = next(_WORD.finditer(text, start))[0]
    if ":" not in word and (number := number_at(text, start)):  # 45:30 is no number.
        return number.text, _number_tokens(number)
    return word, [_Token(word.casefold())]


def _number_tokens(number: Number) -> list[_Token]:
    """Its currency sign, if it has one, and then the number."""
    signs = [_Token(sign) for sign in _MONEY.findall(number.text)]
    figures = _MONEY.sub("", number.text).strip().casefold()
    values = () if re.match(r"-?0\d", figures) else number.readings  # 007 is a code.
    if figures.count(",") < 2:  # It is no list, so take the one reading that English gives it.
        values = values[-1:] if "." in figures else values[:1]
    return [*signs, _Token(figures, values)]
