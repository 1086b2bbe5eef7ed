"""Profiles: what a model's chat template cannot say, as data."""

import re
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hermes_core.errors import UsageError
from hermes_core.files.wording import PROMPTS
from hermes_core.files.yaml_files import YamlFile
from hermes_core.protocol import ChatTemplate

Help = Literal["second_look", "force_look_around", "call_again"]
_PROFILES = PROMPTS / "profiles"


class Dialect(BaseModel):
    """The part of a profile that shapes the text. The defaults are Hermes's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    result_role: Literal["tool", "user"] = "tool"
    reasoning_tag: Literal["scratch_pad", "think"] = "scratch_pad"
    calls_in_array: bool = False
    may_decline: bool = False
    may_reason: bool = True
    after_first_result: str = ""
    after_results: str = ""
    after_error: str = ""
    after_refusal: str = ""
    second_look: str = ""


class Profile(BaseModel):
    """Paths are relative to the profile's own file. Left out, they mean the shipped files."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    match: re.Pattern[str] | None = None
    match_template: re.Pattern[str] | None = None
    prompt: Path | None = None
    native_prompt: Path | None = None  # where the template shows the tools, if there is no `prompt`
    fewshot_file: Path | None = None
    num_fewshot: int = Field(0, ge=0)
    fewshot_style: Literal["turns", "system", "notes"] | None = None
    scratch_pad: bool = False
    tell_date: bool = True
    wrap_tools: bool = True  # in OpenAI's {"type": "function", "function": ...}
    help: tuple[Help, ...] = ()  # for a model that does not follow advice
    dialect: Dialect = Dialect()

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        """Profiles written before `help` asked for all of it by having a second look's question."""
        match stored:
            case {"dialect": {"second_look": question}} if question and "help" not in stored:
                return {**stored, "help": get_args(Help)}
        return stored

    def with_dialect(self, **changes: Any) -> "Profile":
        return self.model_copy(update={"dialect": self.dialect.model_copy(update=changes)})


def find_profile(
    chosen: str | None, model_name: str, template: ChatTemplate | None
) -> tuple[str, Profile]:
    """The chosen profile, or else the first that matches the model, with its name."""
    if chosen:
        return chosen, _read(named_file(chosen, _PROFILES, ".yml", "--profile"))
    for path in sorted(_PROFILES.glob("*.yml")):
        profile = _read(path)
        pattern, text = profile.match, model_name.lower()
        if profile.match_template and template and template.own_source:
            pattern, text = profile.match_template, template.own_source
        if pattern and pattern.search(text):
            return path.stem, profile
    return "default", _read(_PROFILES / "default.yml")


def named_file(name: str, folder: Path, suffix: str, flag: str) -> Path:
    """One of the folder's files by its short name, or any file by its path."""
    shipped = {path.stem: path for path in sorted(folder.glob(f"*{suffix}"))}
    if name not in shipped and not Path(name).is_file():
        raise UsageError(f"{flag} {name} is not a file, nor one of: {', '.join(shipped)}")
    return shipped.get(name, Path(name))


def _read(path: Path) -> Profile:
    profile = YamlFile(path, Profile).value
    files = {name: path.parent / value for name, value in profile if isinstance(value, Path)}
    return profile.model_copy(update=files)
