"""The words and codes in a text."""

import re
import unicodedata
from functools import lru_cache

# Letters and digits of scripts that put spaces between words. In the others, a word ends anywhere.
SPACED = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff]"
CODE = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w-])(?!-?\d+e-?\d\d?\b)(?=[\w-]*?[A-Za-z][-_]?\d)[\w-]++",
    re.ASCII,
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u02bc\u2212\u2013\u2011", "'''---")
_SPACING = r"[\s()\u2010-\u2015-]"


def plain(text: str) -> str:
    """The text without what only changes its look: curly quotes, invisible marks, LaTeX's {,}."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).translate(_PLAIN_MARKS)
    text = re.sub(r"(?<=\d)\\(?=%)", "", text)
    return re.sub(r"(?<=\d)(?:\{([,.])\}|\\(,))(?=\d)", lambda mark: mark[1] or mark[2], text)


def codes_in(text: str) -> list[str]:
    """Email addresses, and words in which a digit follows a letter, such as PX-4471."""
    return CODE.findall(text)


class Whole:
    """Finds a value in any case and spacing, but not as a part of a longer word or code.

    Its edges are patterns of their own, since SPACED takes milliseconds to compile.
    """

    def __init__(self, value: str) -> None:
        characters = re.sub(_SPACING, "", plain(value).strip(" .!?"))
        self._inside = re.compile(f"{_SPACING}*".join(map(re.escape, characters)) or "(?!)", re.I)
        start = end = ""
        if re.match(SPACED, characters):
            start = rf"(?<!{SPACED})(?<!{SPACED}[-.@])"
        if re.match(SPACED, characters[-1:]):
            end = rf"(?!{SPACED})(?![-.@]{SPACED})"
        if re.search(r"\d{8}$", characters):  # An account number without its last group is another.
            end += r"(?! \d{2,4}\b)"
        self._start, self._end = re.compile(start), re.compile(end)

    def search(self, text: str, position: int = 0) -> re.Match[str] | None:
        while found := self._inside.search(text, position):
            if self._start.match(text, found.start()) and self._end.match(text, found.end()):
                break
            position = found.start() + 1
        return found

    def split(self, text: str) -> list[str]:
        parts, position = [], 0
        while found := self.search(text, position):
            parts.append(text[position : found.start()])
            position = found.end()
        return [*parts, text[position:]]


whole = lru_cache(4096)(Whole)
