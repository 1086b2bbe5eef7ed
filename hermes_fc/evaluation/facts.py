"""Whether an answer states a fact.

Both are read as tokens: words, numbers, dates, times and marks. The fact's tokens must stand in the
answer in a row, each with the same value, and not just after a negation.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from hermes_core.text import days_in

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
        hour, minute, second, *_ = map(int, [*token["time"].split(":"), "0"])
        hours = [hour, hour % 12 + 12 * (token["half"] == "p")] if token["half"] else [hour]
        return [(each, minute, second) for each in hours]
    if not (digits := token["number"]):
        return [token["date"] or token[0]]
    sign, scale = -1 if token["minus"] else 1, 10 ** _SCALES.get(token["scale"], 0)
    return [sign * scale * value for value in _readings(digits)] or [token[0]]


def _readings(digits: str) -> list[Decimal]:
    """None for a code such as 007, a version or an address."""
    if re.match(r"0\d", digits):
        return []
    if re.fullmatch(r"\d*(\.\d+)?", digits):
        return [Decimal(digits)]
    groups = re.split("[., ]", digits)
    if grouped := re.fullmatch(
        r"([1-9]\d{0,2}([., ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits
    ):
        whole = Decimal(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
        may_be_a_list = len(groups) > 2 and grouped[2] != "." and {*map(len, groups)} == {3}
        return [whole, *map(Decimal, groups * may_be_a_list)]
    if len(groups) == 2:
        return [Decimal(".".join(groups))]
    return [
        Decimal(item)
        for item in digits.split(",")
        if "," in digits and re.fullmatch(r"\d+(\.\d+)?", item)
    ]
