"""Profiles: what differs from one family of models to the next, as data."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hermes_core.errors import UsageError
from hermes_core.files.yaml_files import YamlFile
from hermes_core.prompting.dialect import Dialect


class Profile(BaseModel):
    """Paths are relative to the profile's own file. Left out, they mean the shipped files."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    match: re.Pattern[str] | None = None
    prompt: Path | None = None
    fewshot_file: Path | None = None
    num_fewshot: int = Field(0, ge=0)
    fewshot_style: Literal["turns", "system"] = "turns"
    scratch_pad: bool = False
    tell_date: bool = True
    wrap_tools: bool = True  # in OpenAI's {"type": "function", "function": ...}
    dialect: Dialect = Dialect()


def find_profile(folder: Path, chosen: str | None, model_name: str) -> Profile:
    """The chosen profile, or else the one whose pattern is in the model's lower-case name."""
    if chosen:
        return _read(named_file(chosen, folder, ".yml", "--profile"))
    for profile in map(_read, sorted(folder.glob("*.yml"))):
        if profile.match and profile.match.search(model_name.lower()):
            return profile
    return Profile()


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
