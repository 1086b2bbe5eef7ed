"""Every setting of a run. Each is a keyword of `Agent` and `generate_json`, and a flag."""

import re
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hermes_core.errors import UsageError, describe_validation

Assist = Literal["none", "repair", "coach"]
Guard = Literal["ask", "warn", "off"]
Quant = Literal["nf4", "int4", "int8", "none"]
RETIRED = {"plan"}  # Stored configs, sessions and experiments may still name these.


def duration_in_seconds(text: str) -> float:
    if not (found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smh]?)", text.strip().lower())):
        raise ValueError(f"keep_alive must be a time such as 90s, 10m or 2h, not {text!r}")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)


class ModelSettings(BaseModel):
    """Which model runs, and where. Runs that agree on these can share one loaded model."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model_path: str | None = Field(
        None,
        description="name, folder or GGUF (default: Hermes 3 8B if a GPU fits it, else SmolLM3)",
    )
    revision: str | None = Field(
        None,
        min_length=1,
        coerce_numbers_to_str=True,
        description="the model's commit, tag or branch on the hub (default: its latest)",
    )
    adapter: Path | None = Field(None, description="the folder of a PEFT LoRA to put on the model")
    load_in_4bit: bool | None = Field(None, description="NF4 on CUDA, int4 on a CPU")
    quant: Quant | None = Field(
        None, description="the precision (default: nf4 on CUDA, int8 on x86, else int4)"
    )
    chat_template: str | None = Field(
        None, description="chatml, zephyr, vicuna or a Jinja file (default: the model's own)"
    )
    trust_remote_code: bool = Field(False, description="let the model's repository run its code")
    draft: bool = Field(True, description="draft tokens from the context")
    prefix_cache: bool = Field(True, description="keep the prompt's static prefix on disk")
    keep_alive: str | None = Field(
        None,
        coerce_numbers_to_str=True,
        description="leave the model loaded for later runs, such as 10m ($HERMES_FC_KEEP_ALIVE)",
    )
    base_url: str | None = Field(None, description="use the model behind this server")
    api_mode: Literal["hermes", "chat_completions", "responses", "anthropic"] = Field(
        "hermes", description="send the server our prompt, or use its own tool calling"
    )
    fallback: str | None = Field(
        None, description="MODEL, URL or MODEL@URL to use when the server fails"
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_a_model_folder(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("model_path"), Path):
            return values | {"model_path": str(values["model_path"])}
        return values

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.quant and self.load_in_4bit == (self.quant in ("none", "int8")):
            raise ValueError(f"quant {self.quant} contradicts load_in_4bit {self.load_in_4bit}")
        if self.keep_alive is not None:
            duration_in_seconds(self.keep_alive)
        if not self.base_url and (self.fallback or self.api_mode != "hermes"):
            raise ValueError("fallback and api_mode need base_url")
        if self.base_url and (self.adapter or self.revision):
            name = "adapter" if self.adapter else "revision"
            raise ValueError(f"{name} needs a local model; a server names its own by model_path")
        if self.base_url and not re.match(r"https?://[\w\[][\w.:\[\]-]*(/\S*)?$", self.base_url):
            raise ValueError("base_url must look like http://localhost:8080/v1")
        for url in filter(None, [self.base_url, self.fallback]):
            if re.search(r"://[^/]*@|://.*\?", url):  # It would end up in the record.
                raise ValueError(
                    "a URL must not hold a password or a query; keys go in the environment"
                )
        return self

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            raise UsageError(describe_validation(error).replace("Value error, ", "")) from error


class Settings(ModelSettings):
    """A setting left at None comes from the model's profile."""

    profile: str | None = Field(None, description="profile name or file (default: by the model)")
    call_format: Literal["own", "hermes"] | None = Field(
        None, description="how calls are written (default: own if local, else hermes)"
    )
    prompt: Path | None = Field(None, description="your own system prompt, a YAML file")
    instructions: str | None = Field(None, description="text to add to the system prompt")
    today: date | None = Field(None, description="the date that the model is told (default: today)")
    scratch_pad: bool | None = Field(None, description="ask for a plan in a scratch pad")
    think: bool | None = Field(None, description="let a model that can reason do so")
    think_tokens: int | None = Field(
        None, ge=0, description="tokens of reasoning in one reply (default: half of the reply)"
    )
    num_fewshot: int | None = Field(None, ge=0, description="how many examples to show")
    fewshot_style: Literal["turns", "system", "notes"] | None = Field(
        None, description="how examples are shown (default for your own: notes)"
    )
    fewshot_file: Path | None = Field(None, description="your own examples, tasks or chats")
    fewshot_select: Literal["first", "random", "similar", "embedding", "cover"] = Field(
        "first", description="which examples to show"
    )
    fewshot_order: Literal["given", "reversed", "random"] = Field(
        "given", description="the order of the chosen examples; reversed puts the closest last"
    )
    fewshot_seed: int | None = Field(
        None, ge=0, lt=2**63, description="for a random choice or order (default: --seed)"
    )
    only_tools: str | None = Field(None, description="names or patterns, such as 'git_*,terminal'")
    read_only: tuple[str, ...] = Field((), description="tools, or patterns, that change nothing")
    open_with: str | None = Field(
        None, description="read-only calls that start each session, such as 'list_tables'"
    )
    max_tools: int | None = Field(
        None, ge=1, description="the most tools to show (default: all that fit, or else 12)"
    )
    assist: Assist = Field(
        "coach", description="what the runner tells the model: nothing, retries, or advice too"
    )
    guard: Guard = Field(
        "ask", description="for a write with a value that has no source: ask you, warn, or nothing"
    )
    extract: bool | None = Field(
        None, description="in JSON mode, null what the text lacks (default: keep it and warn)"
    )
    grammar: bool = Field(True, description="allow only valid calls and valid JSON")
    temperature: float = Field(0.0, ge=0, description="0 is greedy")
    seed: int | None = Field(None, ge=0, lt=2**63, description="makes sampling repeatable")
    max_depth: int = Field(5, ge=0, description="rounds of calls, or retries of JSON")
    max_new_tokens: int = Field(1500, ge=1, description="tokens in one reply")
    max_context: int = Field(8192, ge=1, description="tokens in prompt and reply together")
    max_result_chars: int = Field(8000, ge=1, description="a longer tool result is cut")
    timeout: float | None = Field(None, gt=0, description="seconds for the whole turn")
    db: Path | None = Field(None, description="the SQLite record (default: under HERMES_FC_HOME)")

    @model_validator(mode="before")
    @classmethod
    def _leave_own_calls_to_the_server(cls, values: Any) -> Any:
        is_own = isinstance(values, dict) and values.get("call_format") == "own"
        if is_own and values.get("base_url") and values.get("api_mode", "hermes") == "hermes":
            return values | {"api_mode": "chat_completions"}
        return values

    @field_validator("only_tools", mode="before")
    @classmethod
    def _accept_a_list(cls, names: Any) -> Any:
        return ",".join(map(str, names)) if isinstance(names, list | tuple | set) else names

    @field_validator("read_only", mode="before")
    @classmethod
    def _accept_text(cls, names: Any) -> Any:
        names = [names] if isinstance(names, str) else names or []
        return " ".join(map(str, names)).replace(",", " ").split()

    @staticmethod
    def overridden(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        """Stored settings under given ones. Those that no longer exist are passed over."""
        precision = {"quant", "load_in_4bit"}
        dropped = RETIRED | precision if given.keys() & precision else RETIRED
        if any(given.get(n, stored.get(n)) != stored.get(n) for n in ("model_path", "base_url")):
            dropped = dropped | {"revision"}  # It was another model's.
        return {name: value for name, value in stored.items() if name not in dropped} | given

    @property
    def example_seed(self) -> int:
        """The seed that chooses and orders the examples."""
        return (self.seed or 0) if self.fewshot_seed is None else self.fewshot_seed

    def for_model(self) -> ModelSettings:
        return ModelSettings(**self.model_dump(include=set(ModelSettings.model_fields)))

    def for_record(self) -> dict[str, Any]:
        """As JSON data, with paths that still lead to the same files from another folder."""
        paths = {name: str(value.resolve()) for name, value in self if isinstance(value, Path)}
        return self.model_dump(mode="json", exclude={"keep_alive"}) | paths
