"""The words and codes in a text."""

import re
import unicodedata
from collections.abc import Iterator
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
        self.pattern = start + self._inside.pattern + end

    def search(self, text: str) -> re.Match[str] | None:
        return next(self._matches(text), None)

    def findall(self, text: str) -> list[str]:
        return [found[0] for found in self._matches(text)]

    def split(self, text: str) -> list[str]:
        edges = [0, *(edge for found in self._matches(text) for edge in found.span()), len(text)]
        return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        position = 0
        while found := self._inside.search(text, position):
            position = found.start() + 1
            if self._start.match(text, found.start()) and self._end.match(text, found.end()):
                position = found.end()
                yield found


whole = lru_cache(4096)(Whole)
