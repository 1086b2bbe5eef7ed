"""Between chat turns and token ids: the template, the tokenizer and the stop tokens."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2
from llguidance import LLTokenizer, TokenizerWrapper
from tokenizers.decoders import ByteLevel
from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

from hermes_core.engine.weights.checkpoint import Checkpoint
from hermes_core.engine.weights.hub import has_vocabulary
from hermes_core.errors import UsageError, first_line
from hermes_core.files.reading import parse_json, read_text
from hermes_core.files.wording import PROMPTS
from hermes_core.memo import Memo
from hermes_core.messages import JsonObject
from hermes_core.protocol import ChatTurn

CHATML_END = "<|im_end|>"
_SPECIAL = b"\xff"  # how llguidance marks a token that is no text
_REMEMBERED_CHARS = 2_000_000  # about 64 conversations of 8,000 tokens
_DATE_CALL = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_TAG = re.compile(r'</?\w+>|<\|(tool_call|channel)>|<(tool_call|channel)\|>|<\|"\|>')


class Tokenizer:
    """A `ChatTemplate`: the file given, or else the adapter's or the model's, or else ChatML."""

    def __init__(
        self, checkpoint: Checkpoint, template: Path | None, adapter: Path | None = None
    ) -> None:
        self._folder = folder = checkpoint.folder
        self._config = checkpoint.config().get_text_config()
        if not has_vocabulary(folder):  # transformers would make a tokenizer with no words.
            raise UsageError(f"{folder} has no tokenizer files: copy them from its base model")
        try:
            trust = checkpoint.trust_remote_code
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
        except Exception as error:  # The tokenizers library raises a bare Exception.
            cause = first_line(error)
            raise UsageError(f"cannot load the tokenizer in {folder}: {cause}") from error
        self._encode_whole("")  # This turns off padding and truncation, before threads share it.
        self._tokenizer.chat_template = (
            adapter and _template_in(adapter)
        ) or self._tokenizer.chat_template
        own = self._tokenizer.chat_template or ""
        self.own_source: str = "".join(own.values()) if isinstance(own, dict) else own
        if not (template or self.own_source):
            template = PROMPTS / "templates" / "chatml.j2"
        self._given_source = read_text(template) if template else None
        self.source = self.own_source if self._given_source is None else self._given_source
        self.name = template.name if template else "the model's chat template"
        self.control_ids: dict[str, int] = {
            token.content: token_id
            for token_id, token in self._tokenizer.added_tokens_decoder.items()
            if token.special or token.content[0] + token.content[-1] in ("<>", "[]")
        }
        self.control_tokens: Collection[str] = frozenset(self.control_ids)
        self._encoded = Memo[list[int]](_REMEMBERED_CHARS)

    def __call__(
        self,
        turns: Sequence[ChatTurn],
        tools: Sequence[JsonObject],
        *,
        think: bool,
        today: date | None = None,
    ) -> str:
        # Some templates take an empty list for a list of tools, and others cannot do without one.
        with suppress(UsageError):
            return self._render(turns, tools or None, think, today)
        return self._render(turns, tools, think, today)

    def _render(
        self,
        turns: Sequence[ChatTurn],
        tools: Sequence[JsonObject] | None,
        think: bool,
        today: date | None,
    ) -> str:
        try:
            source = self._tokenizer.get_chat_template(self._given_source, tools)
            if today:  # A template can be given no clock, so the date is written into it.
                source = _DATE_CALL.sub(lambda call: repr(today.strftime(call[2])), source)
            text: str = self._tokenizer.apply_chat_template(
                turns,
                tools=tools,
                chat_template=source,
                add_generation_prompt=True,
                tokenize=False,
                enable_thinking=think,
                thinking=think,  # the same switch, in Hermes 4 and others
                keep_cots=True,  # Otherwise Hermes 4's fails on a reply that has no </think>.
            )
        except jinja2.TemplateSyntaxError as error:
            raise UsageError(f"{self.name}, line {error.lineno}: {error}") from error
        except Exception as error:  # A template is a program, and can fail in any way.
            raise UsageError(f"{self.name} failed: {error}") from error
        return text

    @property
    def lacks_chatml_tokens(self) -> bool:
        return CHATML_END in self.source and CHATML_END not in self.control_ids

    @cached_property
    def stop_ids(self) -> list[int]:
        named = [self._tokenizer.eos_token_id, self.control_ids.get(CHATML_END)]
        if (generation := self._folder / "generation_config.json").exists():
            listed = json.loads(generation.read_bytes()).get("eos_token_id")
            named += listed if isinstance(listed, list) else [listed]
        named.append(self._end_of_turn())
        return list(dict.fromkeys(token for token in named if token is not None))

    @cached_property
    def vocabulary(self) -> LLTokenizer:
        """The grammar's vocabulary, in which a token such as <tool_call> counts as plain text."""
        width = max(self._config.vocab_size, len(self._tokenizer))
        words = self._byte_level_words(width) or self._any_words(width)
        marks = {*self.stop_ids, self._tokenizer.bos_token_id, self._tokenizer.unk_token_id}
        tags = {n for text, n in self.control_ids.items() if _TAG.fullmatch(text)} - marks
        words.special_token_ids = [n for n in words.special_token_ids if n not in tags]
        return LLTokenizer(TokenizerWrapper(words), eos_token=self.stop_ids)

    def _any_words(self, width: int) -> "_Words":
        source = self._tokenizer.backend_tokenizer.to_str()
        stock = LLTokenizer(source, width, self.stop_ids, slices=[])
        tokens = [stock.decode_bytes([token]) for token in range(width)]
        special = list(filter(stock.is_special_token, range(width)))
        return _Words(tokens, stock.tokenize_bytes, special, stock.eos_token)

    def _byte_level_words(self, width: int) -> "_Words | None":
        """The same for the usual kind of tokenizer, less the second that loading a copy takes."""
        own = self._tokenizer.backend_tokenizer
        if not isinstance(own.decoder, ByteLevel) or own.decode(self._encode_whole("a")) != "a":
            return None
        as_byte = {ord(letter): byte for byte, letter in bytes_to_unicode().items()}
        added, tokens, special = own.get_added_tokens_decoder(), [], []
        for number, text in enumerate(map(own.id_to_token, range(width))):
            if text is not None and number not in added:
                data = text.translate(as_byte).encode("latin-1", "replace")
            elif text and not (added[number].special or text[0] + text[-1] == "<>"):
                data = text.encode()
            else:
                data = _SPECIAL + (text or f"<[{number}]>").encode()
            tokens.append(data.removeprefix(_SPECIAL))
            if data.startswith(_SPECIAL):
                special.append(number)

        def tokenize(text: bytes) -> list[int]:
            return list(own.encode(text.decode(), add_special_tokens=False).ids)

        return _Words(tokens, tokenize, special, self.stop_ids[0])

    def encode(self, text: str) -> list[int]:
        """The tokens of a prompt. Only the turns that have not been seen before cost any time."""
        ids: list[int] = []
        cuts = [0, *(match.start() for match in self._turn_marks.finditer(text)), len(text)]
        for start, end in pairwise(cuts):
            ids += self._encoded.get(part := text[start:end], partial(self._encode_whole, part))
        return ids

    @cached_property
    def _turn_marks(self) -> re.Pattern[str]:
        """The template's control tokens before which a text can be cut with no change of tokens.

        The tokenizer cuts there itself, unless the match depends on the text around it, or another
        token can overlap it.
        """
        own, added = self._tokenizer, self._tokenizer.added_tokens_decoder.values()
        texts = {token.content for token in added}
        ends = {text[start:] for text in texts for start in range(1, len(text))}
        marks = [
            re.escape(text)
            for token in added
            if (text := token.content).startswith(("<", "["))
            and (text in self.source or text == own.eos_token)
            and not (token.lstrip or token.single_word or token.normalized)
            and not any(text in other for other in texts - {text})
            and not text.startswith(tuple(ends))
        ]
        return re.compile("|".join(marks) if marks and not own.split_special_tokens else r"\A")

    def _encode_whole(self, text: str) -> list[int]:
        # The template writes any BOS token itself.
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return ids

    def fragment(self, text: str) -> list[int]:
        """Text in the middle of a reply, which must not get the space that may start a prompt."""
        return self.vocabulary.tokenize_str(text)

    def _end_of_turn(self) -> int | None:
        """The control token with which the template ends a reply."""
        roles = ("user", "assistant", "user")
        turns: list[ChatTurn] = [{"role": role, "content": f"({role})"} for role in roles]
        after = self(turns, [], think=False).partition("(assistant)")[2].lstrip()
        return next((n for text, n in self.control_ids.items() if after.startswith(text)), None)


def _template_in(folder: Path) -> Any:
    """The chat template in an adapter's folder, if its trainer saved one."""
    files = {
        "default": "chat_template.jinja",
        "tool_use": "additional_chat_templates/tool_use.jinja",
    }
    found = {
        kind: read_text(folder / name) for kind, name in files.items() if (folder / name).exists()
    }
    if found or not (config := folder / "tokenizer_config.json").exists():
        return found
    saved = parse_json(read_text(config), config).get("chat_template")
    return {each["name"]: each["template"] for each in saved} if isinstance(saved, list) else saved


@dataclass
class _Words:
    """A vocabulary in the shape that llguidance wraps."""

    tokens: list[bytes]
    tokenize: Callable[[bytes], list[int]]
    special_token_ids: list[int]
    eos_token_id: int
    bos_token_id = None

    def __call__(self, text: bytes) -> list[int]:
        return self.tokenize(text)
