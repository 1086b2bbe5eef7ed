"""Between chat turns and token ids: the template, the tokenizer and the stop tokens."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import llguidance.hf
from llguidance import LLTokenizer
from transformers import AutoConfig, AutoTokenizer

from hermes_core.errors import UsageError
from hermes_core.files.reading import read_text
from hermes_core.prompting.dialect import ChatTurn

CHATML_END = "<|im_end|>"


class Tokens:
    """With no template file, the tokenizer's own template is used."""

    def __init__(self, folder: Path, template: Path | None, trust_remote_code: bool) -> None:
        self._folder, self._template_name = folder, template or "the model's chat template"
        self._template = read_text(template) if template else None
        try:
            trust = {"trust_remote_code": trust_remote_code}
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, **trust)
            self._config = AutoConfig.from_pretrained(folder, **trust).get_text_config()
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot load {folder}: {str(error).splitlines()[0]}") from error
        if self._template is None and not self._tokenizer.chat_template:
            raise UsageError(
                "this model has no chat template of its own; use --chat_template chatml"
            )
        self.control_tokens = {
            token.content: token_id
            for token_id, token in self._tokenizer.added_tokens_decoder.items()
            if token.special or token.content[0] + token.content[-1] in ("<>", "[]")
        }

    @property
    def lacks_chatml_tokens(self) -> bool:
        return CHATML_END in (self._template or "") and CHATML_END not in self.control_tokens

    @cached_property
    def stop_ids(self) -> list[int]:
        named = [self._tokenizer.eos_token_id, self.control_tokens.get(CHATML_END)]
        if (generation := self._folder / "generation_config.json").exists():
            listed = json.loads(generation.read_bytes()).get("eos_token_id")
            named += listed if isinstance(listed, list) else [listed]
        return list(dict.fromkeys(token for token in named if token is not None))

    @cached_property
    def vocabulary(self) -> LLTokenizer:
        width = max(self._config.vocab_size, len(self._tokenizer))
        return llguidance.hf.from_tokenizer(self._tokenizer, width, eos_token=self.stop_ids)

    def render(self, turns: list[ChatTurn], *, invite_reply: bool = True) -> str:
        try:
            text: str = self._tokenizer.apply_chat_template(
                turns,
                chat_template=self._template,
                add_generation_prompt=invite_reply,
                tokenize=False,
            )
        except jinja2.TemplateSyntaxError as error:
            raise UsageError(f"{self._template_name}, line {error.lineno}: {error}") from error
        except jinja2.TemplateError as error:
            raise UsageError(f"{self._template_name} failed: {error}") from error
        for turn in turns:
            if turn["role"] in ("system", "tool") and turn["content"].strip() not in text:
                raise UsageError(
                    f"{self._template_name} leaves out the {turn['role']} role; use another "
                    "--chat_template, or for results a profile with result_role: user"
                )
        return text

    def encode(self, text: str) -> list[int]:
        # The template writes any BOS token itself.
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return ids
