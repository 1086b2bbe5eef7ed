"""Whether an answer states a fact.

Both are read as tokens: words, numbers, dates, times and marks. The fact's tokens must stand in the
answer in a row, each with the same value, and not just after a negation.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from hermes_core.matching.moments import days_in, times_in
from hermes_core.matching.numbers import readings

# Scripts that put no space between words, or none before their endings.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
_PLAIN_MARKS = str.maketrans("\u2019\u2212\u2013\u2011", "'---")
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_TOKEN = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d(?!\d)|\d\d?/\d\d?/\d{2,4}(?!\d))(?:t(?=\d))?"
    r"|(?P<time>\d\d?:\d\d(?::\d\d)?(?!\d))(?=(?: ?(?P<half>[ap])\.?m\b)?)"
    rf"|(?P<minus>(?<![^\W{_UNSPACED}])(?<![%\u00b0])-)?"
    r"(?P<number>\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"|[^\W{_UNSPACED}]+(?:'t\b|\+\+|#)?|\S"
)
_MONEY = re.compile(r"[$\u20ac\u00a3\u00a5]|usd|eur|gbp|chf|dollars?|euros?|pounds?")
_NEGATED = re.compile(
    r"(?:^| )(?:not|no|never|cannot|\w+n't|no longer|non -)(?: (?:yet|currently|been|be|being))*$"
)


@dataclass(frozen=True)
class _Token:
    text: str
    values: frozenset[object]  # Two tokens are the same if they share one.


def lacking(facts: Sequence[str | list[str]], texts: Sequence[str]) -> list[str]:
    missed = [fact for fact in facts if not any(states(text, fact) for text in texts)]
    return [fact if isinstance(fact, str) else " or ".join(fact) for fact in missed]


def mentions(text: str, fact: str | list[str]) -> bool:
    return states(re.sub(r"(?i)\b(not|no|never)\b", ";", text), fact) or states(text, fact)


def states(answer: str, fact: str | list[str]) -> bool:
    """A list gives other wordings, of which one is enough."""
    if isinstance(fact, list):
        return any(states(answer, wording) for wording in fact)
    dates = [day for day, spelling in days_in(fact) if spelling == fact.strip()]
    if len(dates) == 1 and any(dates[0].agrees_with(day) for day, _ in days_in(answer)):
        return True
    said, wanted = _tokens(_without_markup(answer)), _tokens(_without_emphasis(fact) or fact)
    return any(_stands_at(start, wanted, said) for start in range(len(said) - len(wanted) + 1))


def _stands_at(start: int, wanted: Sequence[_Token], said: Sequence[_Token]) -> bool:
    end = start + len(wanted)
    pairs = list(zip(wanted, said[start:end], strict=True))
    if not all(one.values & other.values for one, other in pairs):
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


def _without_markup(answer: str) -> str:
    text = re.sub(r"(?m)^[ \t#]*\d\d?[.)][ \t]+(?=\S)", "; ", _without_emphasis(answer))
    numbers = [*re.finditer(r"(?<=\s)(\d)[.)] (?=\S)", text)]  # of a list within a line
    is_a_list = len(numbers) > 1 and all(
        int(m[1]) - n == int(numbers[0][1]) <= 2 for n, m in enumerate(numbers)
    )
    return re.sub(r"(?<=\s)\d[.)] (?=\S)", "; ", text) if is_a_list else text


def _tokens(text: str) -> list[_Token]:
    text = unicodedata.normalize("NFC", text.casefold().translate(_PLAIN_MARKS))
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub(r"(?<!\w)-([$\u20ac\u00a3\u00a5])(?=\d)", r"\1-", text)
    text = re.sub(r"(?<=\d) ?per ?cent\b", "%", text)
    return [_Token(found[0], frozenset(_values(found))) for found in _TOKEN.finditer(text)]


def _values(token: re.Match[str]) -> list[object]:
    if token["time"]:
        written = f"{token['time']} {token['half']}m" if token["half"] else token["time"]
        seconds = token["time"].split(":")[2:] or ["00"]
        times = [*times_in(token["time"]), *times_in(written)]
        return [(minutes, *seconds) for minutes, _ in times] or [token[0]]
    if not (digits := token["number"]):
        return [token["date"] or token[0]]
    values = [] if re.match(r"0\d", digits) else readings(digits)  # 007 is a code.
    if digits.count(",") < 2:  # It is no list, so take the one reading that English gives it.
        values = values[-1:] if "." in digits else values[:1]
    sign, scale = -1 if token["minus"] else 1, 10 ** _SCALES.get(token["scale"], 0)
    return [sign * scale * value for value in values] or [token[0]]
